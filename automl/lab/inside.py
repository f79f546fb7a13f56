"""Look inside the members that were delivered: linear models, residual hybrids and clusters."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from automl.fitting.describe import ChannelImportance, linear_slot, local_importances
from automl.fitting.slots import explain_slot, model_of, slot_inputs, tune_slot
from automl.fitting.training import Training
from automl.fitting.validation import Validate
from automl.fitting.view import chunks
from automl.fitting.workspace import Workload
from automl.model import metrics
from automl.model.calibration import Member
from automl.model.importance import band_effects
from automl.plugin.control import RunControl
from automl.plugin.records import Explanation, State
from automl.searching.assembly import Calibrated
from automl.selection.choice import TargetRows
from automl.space.nodes import AUTO, Candidate, Swept

_MOST_ROWS, _MOST_VALUES = 1500, 3_000_000


@dataclass(frozen=True, eq=False, kw_only=True)
class LinearInside:
    fitted: State
    columns: list[int]
    """The outputs that it was fitted to."""
    explanation: Explanation


@dataclass(frozen=True, eq=False, kw_only=True)
class WithAndWithout:
    """A hybrid's held-out errors beside those of its own linear part."""

    candidate: Candidate
    """The linear part."""
    y: np.ndarray
    alone: np.ndarray
    whole: np.ndarray
    by_components: dict[int, float]
    """The linear part's error with any number of components, if it has those."""


@dataclass(frozen=True, eq=False, kw_only=True)
class ResidualInside:
    linear: np.ndarray
    """Shape (the rows that are shown, the target's outputs)."""
    nonlinear: np.ndarray
    effects: State
    """By band, with a column for the linear part and one for the rest."""
    own_linear: LinearInside | None
    errors: WithAndWithout | None


@dataclass(frozen=True, eq=False, kw_only=True)
class ClusterInside:
    member: Member
    cluster_of_row: np.ndarray
    scores: np.ndarray | None
    """For the rows that are shown."""
    maps: list[ChannelImportance | None]


def error_of(errors: np.ndarray, y: np.ndarray, classes: bool) -> float:
    """Return the RMSE, or the share of wrong classes."""
    loss = float(metrics.losses(errors, y, classes).mean())
    return loss if classes else loss**0.5


class Inside:
    """A member is taken for what its explanation holds, so anyone's plugin gets the same pictures."""

    def __init__(self, calibrated: Calibrated) -> None:
        self._calibrated, self._data = calibrated, calibrated.data
        rows, channels = self._data.x.shape
        self.rows = np.arange(0, rows, math.ceil(max(rows / _MOST_ROWS, rows * channels / _MOST_VALUES)))
        """The rows that are shown."""
        self._x = self._data.x[self.rows].astype(float)
        workload = Workload.of(self._data, calibrated.plan, calibrated.model.summary["seed"])
        self._workspace = workload.open(self._data.x)

    def members_of(self, target: int) -> Iterator[Member]:
        """Yield a target's members, the heaviest first."""
        members = [own for own in self._calibrated.model.members if own.weight_for(target)]
        yield from sorted(members, key=lambda own: -own.weight_for(target))

    @cached_property
    def _strategies(self) -> dict[int, Explanation]:
        """By the member's `id`."""
        members = (own for own in self._calibrated.model.members if model_of(own.fitted).kind == "strategy")
        return {id(member): explain_slot(member.fitted, self._x) for member in members}

    def linear(self, target: int) -> tuple[Member, LinearInside] | None:
        """Return the heaviest linear member that has scores to show, or else the heaviest."""
        found = [
            (member, LinearInside(fitted=member.fitted, columns=member.columns, explanation=own))
            for member in self.members_of(target)
            if model_of(member.fitted).linear and _has_pictures(own := explain_slot(member.fitted, self._x))
        ]
        return min(found, key=lambda pair: pair[1].explanation.scores is None, default=None)

    def residual(self, target: int) -> tuple[Member, ResidualInside] | None:
        for member in self.members_of(target):
            split = self._strategies.get(id(member), Explanation())
            if split.linear is None or split.nonlinear is None:
                continue
            own, own_linear = np.isin(member.columns, self._data.columns_of(target)), None
            if split.linear_slot:
                explanation = explain_slot(split.linear_slot, slot_inputs(member.fitted, self._x))
                own_linear = LinearInside(fitted=split.linear_slot, columns=member.columns, explanation=explanation)
            return member, ResidualInside(
                linear=split.linear[:, own],
                nonlinear=split.nonlinear[:, own],
                effects=self._effects_of_parts(member, own),
                own_linear=own_linear,
                errors=self._with_and_without(member, target),
            )
        return None

    def clusters(self) -> ClusterInside | None:
        """These are the clusters of `predict --explain`."""
        for member in self._calibrated.model.members:
            found = self._strategies.get(id(member), Explanation())
            if found.cluster is None:
                continue
            blocks = (self._data.x[part].astype(float) for part in chunks(*self._data.x.shape))
            return ClusterInside(
                member=member,
                cluster_of_row=np.concatenate([np.asarray(explain_slot(member.fitted, x).cluster) for x in blocks]),
                scores=found.scores,
                maps=local_importances(member.fitted, self._training(member, self.rows)),
            )
        return None

    def _training(self, member: Member, rows: np.ndarray) -> Training:
        return self._workspace.training(member.columns, rows, RunControl())

    def _effects_of_parts(self, member: Member, own: np.ndarray) -> State:
        def parts(x: np.ndarray) -> np.ndarray:
            split = explain_slot(member.fitted, x)
            return np.hstack([np.asarray(part)[:, own] for part in (split.linear, split.nonlinear)])

        found = band_effects(parts, self._data.x, self._data.layout)
        return found | {"effects": np.linalg.norm(found["effects"].reshape(-1, 2, own.sum()), axis=2)}

    def _with_and_without(self, member: Member, target: int) -> WithAndWithout | None:
        """Both are on the search's own folds."""
        if (alone := linear_slot(member.candidate)) is None:
            return None
        data, rows = self._data, TargetRows(self._data, self._calibrated.plan, target)
        # The hybrid tunes its linear part before any class head, and so does this.
        alone = tune_slot(alone, self._training(member, np.arange(len(data.x))).as_regression())
        has_path = isinstance(model_of(alone).parameters.get("components"), Swept)

        def validated(candidate: Candidate) -> dict[int, np.ndarray]:
            found = Validate(candidate, nested=False, all_settings=True)(self._workspace, RunControl())
            errors = found.errors[:, rows.places, rows.outputs]
            pairs = zip(found.settings, errors, strict=True)
            return {setting.get("components", 0): own for setting, own in pairs if np.isfinite(own).all()}

        share = next(own for own in self._calibrated.selections[target].shares if own.candidate == member.candidate)
        y, path = rows.y(rows.rows), validated(alone | {"components": AUTO}) if has_path else {}
        return WithAndWithout(
            candidate=alone,
            y=y,
            alone=next(iter(validated(alone).values())),
            whole=rows.member_errors([share])[0],
            by_components={count: error_of(own, y, rows.classes) for count, own in path.items()},
        )


def _has_pictures(found: Explanation) -> bool:
    return any(own is not None for own in (found.scores, found.loadings, found.coefficients, found.vip))
