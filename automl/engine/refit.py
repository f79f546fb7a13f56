"""Fit a model's recipe, its members and their weights, to other data."""

import queue
import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from automl.data.prepare import Selection, prepare
from automl.data.table import Table
from automl.engine import finish
from automl.engine.blend import Blend
from automl.engine.budget import Budget
from automl.engine.executors import Events, Inline, Resources
from automl.engine.journal import Trial
from automl.engine.search import problem_of
from automl.engine.trial import Job, Workload
from automl.errors import UserError
from automl.model.calibration import Calibration, spectrum_digests
from automl.model.evaluation import evaluate
from automl.model.predictions import id_of
from automl.space.naming import label


def _merge(model: Calibration, tables: Sequence[Table], group: str | None) -> Table:
    """One table on the model's axis. A spectrum that an earlier file had already is taken once."""
    parts, seen = [], np.array([], dtype="<u8")
    for number, table in enumerate(tables, 1):
        try:
            x = model.inputs.matrix(table)
            numeric = [*(model.targets if model.classes is None else ()), *(model.inputs.names or ())]
            numeric += [name for name, levels in model.inputs.features.items() if levels is None]
            columns = {
                name: table.columns[table.column(name)]
                for name in (*model.targets, *model.inputs.features, *filter(None, [group]))
            }
            columns |= {name: [str(value) for value in table.numbers(table.column(name))] for name in numeric}
        except UserError as error:
            raise UserError(f"{table.name}: {error}") from error
        own_id = id_of(model, table)
        if model.recipe["id"] and model.recipe["id"] not in columns:
            columns[model.recipe["id"]] = (
                table.columns[own_id] if own_id else [f"{number}:{row + 1}" for row in range(len(x))]
            )
        digests = spectrum_digests(x)
        width = 0 if model.inputs.names else len(model.inputs.axis)
        parts.append(
            Table(x[:, :width], model.inputs.axis[:width], columns).take(np.flatnonzero(~np.isin(digests, seen)))
        )
        seen = np.union1d(seen, digests)
    columns = {name: [cell for part in parts for cell in part.columns[name]] for name in parts[0].columns}
    return Table(np.vstack([part.spectra for part in parts]), parts[0].axis, columns)


def refit(
    model: Calibration, tables: Sequence[Table], zeros: str | None = None, exclude: Sequence[str] = ()
) -> Calibration:
    if model.transfers:
        raise UserError("This model was transferred. Refit the model that it came from, then transfer that.")
    recipe, seed = model.recipe, model.summary["seed"]
    table = _merge(model, tables, recipe["group"])
    zeros = zeros or recipe["zeros"]
    exclude = [*exclude, *(name for name in recipe["excluded"] if name in table.columns[recipe["id"]])]
    shape = recipe["shape"] and "{}x{}".format(*recipe["shape"])
    selection = Selection(
        model.summary["task"],
        model.targets,
        recipe["group"],
        recipe["id"],
        shape=shape,
        ordered=recipe["ordered"],
        zeros=zeros,
        exclude=exclude,
    )
    data = prepare(table, selection, model.inputs)
    folds = data.folds(seed)
    digests = spectrum_digests(data.x)
    workload, old_rows = Workload.of(data, folds, seed), np.isin(digests, model.seen)
    events: Events = queue.SimpleQueue()
    executor = Inline(data.x, workload, Resources(1), events)
    shares: list[list[tuple[Trial, int, float]]] = [[] for _ in data.targets]
    for member in model.members:
        result = executor.evaluator.run(Job(0, member.candidate))
        if result.errors is None:
            raise UserError(f"The member {label(member.candidate)} cannot be fitted to this data: {result.message}")
        trial = Trial({"candidate": member.candidate, "seconds": result.seconds}, result.settings, result.errors)
        for target, weight in zip(member.columns[: len(data.targets)], member.weights.tolist(), strict=False):
            if weight:
                usable = np.isfinite(result.errors[:, :, target]).sum(axis=1).argmax()
                shares[target].append((trial, int(usable), weight))
    blends = []
    for target, own in enumerate(shares):
        known = ~np.isnan(data.y[folds.rows, target])
        blend = Blend(own, folds.rows[known], np.empty(0))
        # The recipe was chosen on the old rows, which flatters their errors by a factor that the search measured.
        flattery = np.where(old_rows[blend.rows], recipe["optimism"][target], 1.0)
        blends.append(replace(blend, errors=blend.apparent_errors(known, data.columns_of(target)) * flattery[:, None]))
    refits = finish.Refits(data, workload, Budget(None, time.monotonic(), problem_of(data, folds.splits), None))
    refits.add_blends(blends)
    refits.start(executor, 1)
    refits.collect(events, lambda: np.inf)
    if refits.covered().min() < 0.999:
        raise UserError("Some members could not be fitted to all rows.")
    about = {
        "from": model.name,
        "old_rows": int(old_rows.sum()),
        "old_rows_absent": len(np.setdiff1d(model.seen, digests)),
    }
    new_rows = np.flatnonzero(np.isin(spectrum_digests(model.inputs.matrix(table)), digests[~old_rows]))
    about["before"] = evaluate(model, table.take(new_rows), zeros) if len(new_rows) else None
    summary = {
        "seed": seed,
        "validation": folds.description,
        "estimate": finish.estimates(data, blends),
        "refit": about,
    }
    renewed = finish.calibration(data, refits.members(), *finish.limits(data, workload, blends), summary)
    renewed.recipe = recipe | renewed.recipe
    if data.classes != model.classes:
        renewed.recipe.pop("label_kind", None)
    return renewed
