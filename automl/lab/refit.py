"""Fit a model's recipe, its members and their weights, to other data; or search anew from those members."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from automl.data.batches import UnusableBatches
from automl.data.dataset import Dataset, spectrum_digests
from automl.data.prepare import DataOptions, prepare, row_ids
from automl.data.table import Table
from automl.data.targets import zeros_meaning
from automl.errors import UserError
from automl.execution.inline import InlineExecutor
from automl.execution.jobs import Executor, Job
from automl.fitting.slots import model_of
from automl.fitting.validation import Validate
from automl.fitting.workspace import Workload
from automl.lab.checked import Checked, check_rows
from automl.lab.evaluation import figures_of
from automl.lab.instruments import refit_transferred
from automl.lab.merge import Merged, merge
from automl.model.calibration import Calibration
from automl.model.summary import RefitSummary
from automl.searching.assembly import Calibrated, FinishedFits, assemble, plan_fits
from automl.selection.records import KeepWeights, Optimism
from automl.selection.screening import Screened, screen
from automl.selection.select import select
from automl.space.naming import label
from automl.space.nodes import AUTO, Candidate, Slot, Swept
from automl.space.walk import identity

Fitter = Callable[[Screened, DataOptions, Sequence[Candidate]], Calibrated]
"""Searches the data anew, starting with these candidates."""

# So many of the old members go ahead of a new search's own portfolio.
_EARLIER_MEMBERS = 8


@dataclass(frozen=True, eq=False, kw_only=True)
class Refitted:
    calibrated: Calibrated
    before: Checked | None
    """The old model on the new rows."""


def refit(
    model: Calibration,
    tables: Sequence[Table],
    *,
    zeros: str | None = None,
    exclude: Sequence[str] = (),
    resample: bool = False,
    search: Fitter | None = None,
) -> Refitted:
    """Return the model fitted to all the tables. Where two have one spectrum, the later one's lab values count."""
    recipe = model.recipe
    zeros = zeros_meaning(zeros or recipe.zeros)
    merged = merge(model, tables, zeros, resample)
    data, options = _prepare(model, merged, zeros, [name for name in exclude if name not in recipe.excluded])

    def fitted(data: Dataset, anew: bool) -> Calibrated:
        screened = screen(data, options.robust)
        return (
            search(screened, options, _reopened(model)) if search and anew else _same_recipe(model, screened, options)
        )

    how = None
    if model.transfers:
        calibrated, how = refit_transferred(model, data, fitted, searches=search is not None)
    else:
        calibrated = fitted(data, anew=True)
    renewed = calibrated.model
    renewed.recipe = replace(
        renewed.recipe,
        batch=renewed.recipe.batch or recipe.batch,
        excluded=[*recipe.excluded, *renewed.recipe.excluded],
        excluded_spectra=np.union1d(recipe.excluded_spectra, data.excluded_spectra),
        excluded_values=list(map(np.union1d, data.excluded_values, recipe.excluded_values or data.excluded_values)),
        blend=recipe.blend,
        array_axis=recipe.array_axis,
        label_kind=recipe.label_kind if data.classes == model.classes else None,
    )
    if excluded := [*model.summary.get("excluded", ()), *renewed.summary.get("excluded", ())]:
        renewed.summary["excluded"] = excluded
    renewed.summary["warnings"] += merged.warnings
    if "space" in model.summary:
        renewed.summary.setdefault("space", model.summary["space"])
    if not search and (stale := _why_stale(model, merged, calibrated.data)):
        renewed.summary["warnings"].append(
            f"The members were chosen on lab values that are now {stale}. A new search may find a better model: "
            "give --search."
        )
    old_rows = np.isin(data.digests, model.seen)
    new_rows = np.flatnonzero(np.isin(spectrum_digests(model.inputs.matrix(merged.table)), data.digests[~old_rows]))
    before = check_rows(model, merged.table.take(new_rows), zeros) if len(new_rows) else None
    renewed.summary["refit"] = _summary(model, merged, data, before)
    if how:
        renewed.summary["refit"]["instruments"] = how
    return Refitted(calibrated=calibrated, before=before)


def _same_recipe(model: Calibration, screened: Screened, options: DataOptions) -> Calibrated:
    data, recipe, seed = screened.data, model.recipe, model.summary["seed"]
    plan = replace(data.plan_validation(seed), nesting=None)
    workload = Workload.of(data, plan, seed)
    executor = InlineExecutor(data.x, workload.open)
    trials = [_run(executor, Job(Validate(member.candidate)), member.candidate) for member in model.members]
    rule = KeepWeights(
        weights=_weights(model),
        optimism=[Optimism(factor, recipe.hidden_mistakes) for factor in recipe.optimism],
        chosen_on=np.isin(data.digests, model.seen),
    )
    tasks = [fit.task for fit in plan_fits(select(trials, data, plan, rule), data, workload)]
    fits = FinishedFits(data, [(task, _run(executor, Job(task), task.candidate)) for task in tasks])
    selections = select(trials, data, plan, rule, fits.for_selection())
    return assemble(selections, fits, data=data, options=options, plan=plan, domain=screened.domain, seed=seed)


def _reopened(model: Calibration) -> list[Candidate]:
    """Return the heaviest members, with the settings that their trials chose open again."""

    def reopen(candidate: Candidate) -> Candidate:
        record, own = model_of(candidate), {name: value for name, value in candidate.items() if name != "temperature"}
        for name, node in record.parameters.items() if record.sweep else ():
            if isinstance(node, Swept | Slot):
                own[name] = AUTO if isinstance(node, Swept) else reopen(own[name])
        return own

    candidates = (reopen(member.candidate) for member in model.members)
    return list({identity(candidate): candidate for candidate in candidates}.values())[:_EARLIER_MEMBERS]


def _why_stale(model: Calibration, merged: Merged, data: Dataset) -> str | None:
    unused = {(own["id"].partition("#")[0], own["target"]) for own in model.summary.get("set_aside", ())}
    if any(change["old"] and (change["id"], change["target"]) not in unused for change in merged.corrections):
        return "corrected"
    unused_ids = {name for name, _ in unused}
    excluded = np.concatenate([data.excluded_spectra, *data.excluded_values])
    if np.isin(excluded, model.seen).any() and any(own.id not in unused_ids for own in data.exclusions):
        return "excluded"
    return None


def _prepare(
    model: Calibration, merged: Merged, zeros: str | None, exclude: Sequence[str]
) -> tuple[Dataset, DataOptions]:
    """Read the merged table as the search read its own."""
    recipe = model.recipe
    options = DataOptions(
        task=model.summary["task"],
        targets=model.targets,
        group=recipe.group,
        batch=recipe.batch,
        id=recipe.id,
        id_is_guess=not recipe.id_is_named,
        features=list(model.inputs.features),
        shape="{}x{}".format(*recipe.shape) if recipe.shape else None,
        ordered=recipe.ordered,
        zeros=zeros,
        exclude=exclude,
        robust=recipe.robust,
        classes=model.classes or (),
    )
    trouble = "the files lack that column"
    if not isinstance(recipe.batch, str) or recipe.batch.casefold() in map(str.casefold, merged.table.columns):
        try:
            return prepare(merged.table, options, model.inputs, recipe.scans), options
        except UnusableBatches as error:
            trouble = error.reason
    merged.warnings.append(
        f"Unlike the old model's, the estimate is not for a new batch of '{recipe.batch}': {trouble}."
    )
    options = replace(options, batch=False)
    return prepare(merged.table, options, model.inputs, recipe.scans), options


def _weights(model: Calibration) -> np.ndarray:
    """Return shape (members, targets). The columns of one target's classes all have its weight."""
    weights = np.zeros((len(model.members), len(model.classes or model.targets)))
    for own, member in zip(weights, model.members, strict=True):
        own[member.columns] = member.weights
    return weights[:, : len(model.targets)]


def _run[Value](executor: Executor, job: Job[Value], candidate: Candidate) -> Value:
    result = executor.submit(job).result()
    if result.value is None:
        raise UserError(f"The member {label(candidate)} cannot be fitted to this data: {result.message}")
    return result.value


def _summary(model: Calibration, merged: Merged, data: Dataset, before: Checked | None) -> RefitSummary:
    table, digests = merged.table, data.digests
    standards = (model.recipe.first_instrument or {}).get("standards", digests[:0])
    names = dict(zip(row_ids(table, data.id_column), merged.names, strict=True))
    left_out = {reason: [names[name] for name in ids] for reason, ids in data.left_out.items()}
    return {
        "from": model.name,
        "old_rows": int(np.isin(digests, model.seen).sum()),
        "old_rows_absent": len(np.setdiff1d(model.seen, np.concatenate([digests, data.excluded_spectra, standards]))),
        "corrections": merged.corrections,
        "dropped": merged.dropped | left_out,
        "before": figures_of(before) if before else None,
    }
