"""From selections to the fits that they need, and from both to a calibration. A search and a refit share this."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from automl.data import replicates
from automl.data.bounds import target_bounds
from automl.data.dataset import Dataset
from automl.data.folds import ValidationPlan
from automl.data.prepare import DataOptions
from automl.fitting.final import FinalFit, FitAllRows
from automl.fitting.labels import label_on
from automl.fitting.slots import fits_targets_apart
from automl.fitting.workspace import Workload
from automl.model.calibration import Calibration, Member
from automl.model.domain.spectral import FittedDomain
from automl.model.importance import band_effects, regions
from automl.model.recipe import Recipe
from automl.model.rounding import HARMLESS_SHARE, rounded_member
from automl.model.summary import BlendEntry, SetAsideEntry, Summary
from automl.model.uncertainty import estimate
from automl.plugin.records import State
from automl.searching.trust import with_trust
from automl.selection.outliers import SuspectRows, suspects
from automl.selection.records import FittedMembers, HeldOut, MemberKey, Selection, Share
from automl.selection.verdicts import warnings_about
from automl.space.nodes import Candidate
from automl.space.walk import identity

# A model keeps about this many held-out errors for each target.
_KEPT_ERRORS, _ROUNDING_PROBES = 2000, 24
_LEAST_PROBABILITY = 1e-6


@dataclass(frozen=True)
class PlannedFit:
    task: FitAllRows
    trial_candidate: Candidate
    """The candidate as it was validated, with its settings still open."""

    @classmethod
    def of(cls, share: Share, target: int, data: Dataset, workload: Workload) -> "PlannedFit":
        """A model whose targets depend on each other is fitted to all that it was validated with."""
        columns = data.columns_of(target)
        if not fits_targets_apart(share.candidate):
            columns = next(together for together in workload.column_sets() if target in together)
        return cls(FitAllRows(share.candidate, columns), share.trial.candidate)

    @property
    def key(self) -> str:
        return identity([self.task.candidate, self.task.columns])


def plan_fits(selections: Sequence[Selection], data: Dataset, workload: Workload) -> list[PlannedFit]:
    """Return the fits that these blends need, each once."""
    fits = (
        PlannedFit.of(share, target, data, workload) for target, own in enumerate(selections) for share in own.shares
    )
    return list({fit.key: fit for fit in fits}.values())


class FinishedFits:
    """Final fits, found by the candidate and the target."""

    def __init__(self, data: Dataset, fits: Iterable[tuple[FitAllRows, FinalFit]]) -> None:
        self._data = data
        self.by_member: Mapping[MemberKey, tuple[FitAllRows, FinalFit]] = {
            MemberKey.of(task.candidate, target): (task, fit)
            for task, fit in fits
            for target in range(len(data.targets))
            if target in task.columns
        }

    def for_selection(self) -> FittedMembers:
        return {
            key: None if fit.batch_errors is None else fit.batch_errors[:, self._own_columns(task, key.target)]
            for key, (task, fit) in self.by_member.items()
        }

    def members(self, selections: Sequence[Selection]) -> list[Member]:
        """Return the blends as a model's members, the heaviest first."""
        members: dict[FinalFit, Member] = {}
        for target, selection in enumerate(selections):
            for share in selection.shares:
                task, fit = self.by_member[MemberKey.of(share.candidate, target)]
                blank = Member(task.candidate, task.columns, np.zeros(len(task.columns)), fit.state)
                members.setdefault(fit, blank).weights[self._own_columns(task, target)] += share.weight
        return sorted(members.values(), key=lambda member: -member.weights.sum())

    def _own_columns(self, task: FitAllRows, target: int) -> np.ndarray:
        return np.isin(task.columns, self._data.columns_of(target))


@dataclass(frozen=True, eq=False, kw_only=True)
class Calibrated:
    """A new model, with all that was learned of its data on the way."""

    model: Calibration
    data: Dataset
    plan: ValidationPlan
    domain: FittedDomain
    """As the spectra alone gave it, with every row's held-out statistics."""
    selections: list[Selection]
    suspects: list[SuspectRows]

    def outputs(self, rows: np.ndarray) -> np.ndarray:
        """The data's spectra are as the members see them, so no correction for an instrument applies."""
        return replace(self.model, transfers=[]).outputs(self.data.x[rows])


def assemble(
    selections: Sequence[Selection],
    fits: FinishedFits,
    *,
    data: Dataset,
    options: DataOptions,
    plan: ValidationPlan,
    domain: FittedDomain,
    seed: int,
) -> Calibrated:
    """Return the calibration. Its members, its estimate and its intervals all come from the same selections."""
    members, digests = fits.members(selections), data.digests
    _round(members, selections, data)
    model = Calibration(
        targets=data.targets,
        classes=data.classes,
        inputs=data.inputs,
        members=members,
        domain=domain.state,
        half_widths=None,
        bounds=None if data.classes else target_bounds(data.y, data.targets),
        summary=_summary(selections, members, data, plan, seed),
        recipe=_recipe(selections, data, options, digests),
        seen=np.unique(digests),
    )
    if data.set_aside:
        _add_set_aside(model, selections, data)
    model = with_trust(model, selections, data, domain)
    _add_importance(model, data)
    model.held_out = [
        evidence_of(own.held_out, target, data) | _members_evidence(own, target, members)
        for target, own in enumerate(selections)
    ]
    found = suspects(data, domain, selections, model.summary.get("set_aside", []))
    model.summary["suspects"] = [suspect.entry for suspect in found]
    return Calibrated(model=model, data=data, plan=plan, domain=domain, selections=list(selections), suspects=found)


def _round(members: Sequence[Member], selections: Sequence[Selection], data: Dataset) -> None:
    """The spectra that it is checked on lie between the training ones, where a member cannot know the answer."""
    one, other = data.x[np.random.default_rng(0).integers(len(data.x), size=(2, _ROUNDING_PROBES))].astype(float)
    errors = np.ones(data.y.shape[1]) if data.classes else np.array([own.estimate["rmse"] for own in selections])
    for member in members:
        member.fitted = rounded_member(member.fitted, 0.8 * one + 0.2 * other, HARMLESS_SHARE * errors[member.columns])


def _add_importance(model: Calibration, data: Dataset) -> None:
    @np.errstate(all="ignore")
    def outputs(x: np.ndarray) -> np.ndarray:
        values = model.blend(x).values
        return np.log((values + _LEAST_PROBABILITY) / (1 - values + _LEAST_PROBABILITY)) if data.classes else values

    model.importance = band_effects(outputs, data.x, data.layout, data.y.argmax(axis=1) if data.classes else None)
    model.summary["important"] = {
        name: regions(model.importance, output, data.inputs, data.layout)
        for output, name in enumerate(data.classes or data.targets)
    }


def evidence_of(held_out: HeldOut, target: int, data: Dataset) -> State:
    """Return what a model keeps of a target's held-out rows."""
    some = _kept_rows(held_out)
    rows = held_out.rows[some]
    return {
        "reference": data.y[rows][:, data.columns_of(target)],
        "errors": held_out.errors[some].astype(np.float32),
        "samples": data.samples[rows].astype(np.int32),
    }


def _kept_rows(held_out: HeldOut) -> slice:
    return slice(None, None, 1 + held_out.errors.size // _KEPT_ERRORS)


def _members_evidence(selection: Selection, target: int, members: Sequence[Member]) -> State:
    """With this, an export can choose the blend again."""
    places = {identity(member.candidate): place for place, member in enumerate(members) if member.weight_for(target)}
    return {
        "members": np.array([places[identity(share.candidate)] for share in selection.shares]),
        "weights": np.array([share.weight for share in selection.shares]),
        "member_errors": selection.member_errors[:, _kept_rows(selection.held_out)].astype(np.float32),
    }


def _add_set_aside(model: Calibration, selections: Sequence[Selection], data: Dataset) -> None:
    """The model never saw these values, so its errors on them join the held-out ones."""
    rows, targets = (np.array([getattr(value, key) for value in data.set_aside]) for key in ("row", "target"))
    values = np.array([value.value for value in data.set_aside])
    names = data.scan_names()
    predicted = model.outputs(data.x[rows])[np.arange(len(rows)), targets]
    model.summary["set_aside"] = [
        SetAsideEntry(
            id=names[own.row],
            target=data.targets[own.target],
            value=own.value,
            predicted=guess,
            cause=own.cause,
        )
        for own, guess in zip(data.set_aside, predicted.tolist(), strict=True)
    ]
    with_all = model.summary["estimate_with_set_aside"] = {}
    for target in np.unique(targets).tolist():
        held_out = selections[target].held_out
        # Where the folds are run twice, or on a part of the rows, these rows keep their share.
        times = len(held_out.rows) / data.known(target).sum()
        own = np.flatnonzero(targets == target)
        own = np.resize(own, max(1, round(times * len(own))))
        errors = np.append(held_out.errors[:, 0], (predicted - values)[own])
        y, all_rows = np.append(data.y[held_out.rows, target], values[own]), np.append(held_out.rows, rows[own])
        with_all[data.targets[target]] = estimate(errors[:, None], y[:, None], data.samples[all_rows], classes=False)


def _blend_entries(members: Sequence[Member], target: int, data: Dataset) -> list[BlendEntry]:
    entries = [
        BlendEntry(weight=round(weight, 4), name=label_on(data, member.candidate), candidate=member.candidate)
        for member in members
        if (weight := member.weight_for(target))
    ]
    return sorted(entries, key=lambda entry: -entry["weight"])


def _summary(
    selections: Sequence[Selection], members: Sequence[Member], data: Dataset, plan: ValidationPlan, seed: int
) -> Summary:
    by_name = dict(zip(data.targets, selections, strict=True))
    blend = {name: _blend_entries(members, target, data) for target, name in enumerate(data.targets)}
    digest = hashlib.sha256((data.fingerprint(data.groups) + identity(blend)).encode()).hexdigest()
    summary = Summary(
        model=f"automl-{digest[:8]}",
        task=data.task,
        rows=len(data.x),
        samples=int(data.samples.max()) + 1,
        groups=int(data.groups.max()) + 1,
        channels=len(data.inputs.axis),
        targets=data.targets,
        seed=seed,
        validation=plan.description,
        estimate={name: own.estimate for name, own in by_name.items()},
        warnings=data.warnings + warnings_about(data, selections),
        notes=data.notes,
        findings=data.findings,
        blend=blend,
    )
    if data.exclusions:
        summary["excluded"] = [vars(exclusion) for exclusion in data.exclusions]
    if data.batches:
        summary["batch"] = data.batches.column
    if within := {name: own.within_batch for name, own in by_name.items() if own.within_batch}:
        summary["within_batch"] = within
    return summary


def _recipe(selections: Sequence[Selection], data: Dataset, options: DataOptions, digests: np.ndarray) -> Recipe:
    batch = options.batch
    if data.batches and data.batches.column != data.group_column:
        batch = data.batches.column
    return Recipe(
        ordered=data.layout.ordered,
        shape=data.layout.shape,
        zeros=options.zeros,
        odd_values=data.odd_values,
        id=data.id_column,
        id_is_named=options.id is not None and not options.id_is_guess,
        group=data.group_column,
        group_is_sample=bool((data.groups == data.samples).all()),
        scans=digests[replicates.same_value(data.samples.tolist())],
        batch=batch,
        excluded=[own.id for own in data.exclusions if data.id_column and not (own.scan or own.target)],
        excluded_values=data.excluded_values,
        robust=options.robust,
        excluded_spectra=data.excluded_spectra,
        target_means=np.nanmean(data.y, axis=0),
        optimism=[selection.optimism.factor for selection in selections],
        hidden_mistakes=selections[0].optimism.hidden_mistakes,
    )
