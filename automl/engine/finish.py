"""From validated trials to a fitted calibration."""

import hashlib
import math
import queue
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from automl.data.dataset import Dataset
from automl.engine.blend import Blend
from automl.engine.budget import Budget
from automl.engine.executors import Events, Executor
from automl.engine.journal import Trial
from automl.engine.trial import Job, Result, Workload
from automl.model import metrics
from automl.model.calibration import Calibration, Member, spectrum_digests
from automl.model.domain import fit_domain
from automl.plugin.slots import model_of, uses_network
from automl.plugin.view import View
from automl.space.naming import label
from automl.space.nodes import Candidate
from automl.space.walk import identity

_FIRST_NUMBER = 10**9


@dataclass
class Refit:
    candidate: Candidate
    columns: list[int]
    seconds: float
    weights: np.ndarray
    described: bool = False
    """Whether the report looks inside it."""
    result: Result | None = None

    @property
    def fitted(self) -> dict[str, Any] | None:
        return self.result and self.result.fitted  # type: ignore[return-value]


class Refits:
    """The fits to all rows that a set of blends needs, each once."""

    def __init__(self, data: Dataset, workload: Workload, budget: Budget) -> None:
        self._data, self._patterns, self._budget = data, workload.patterns(), budget
        self.planned: dict[str, Refit] = {}

    def add(self, trial: Trial, setting: dict[str, Any], target: int, weight: float = 0.0) -> Refit:
        candidate, own = trial.candidate | setting, self._data.columns_of(target)
        columns = own if model_of(candidate).per_target else next(p for p in self._patterns if target in p)
        seconds = self._budget.refit_seconds(trial, candidate, len(columns) / self._data.y.shape[1])
        refit = self.planned.setdefault(
            identity([candidate, columns]), Refit(candidate, columns, seconds, np.zeros(len(columns)))
        )
        refit.weights[np.isin(columns, own)] += weight
        return refit

    def add_blends(self, blends: Sequence[Blend]) -> None:
        for target, blend in enumerate(blends):
            for trial, setting, weight in blend.shares:
                self.add(trial, trial.settings[setting], target, weight)

    def costs(self) -> list[tuple[float, bool]]:
        return [(refit.seconds, uses_network(refit.candidate)) for refit in self.planned.values()]

    def start(self, executor: Executor, workers: int) -> None:
        """Submit what has no result yet: members before mere views, and long jobs first."""
        waiting = [(n, r) for n, r in enumerate(self.planned.values(), _FIRST_NUMBER) if r.result is None]
        pace = self._budget.network_pace(self.costs(), workers)
        for number, refit in sorted(
            waiting, key=lambda pair: (not pair[1].weights.any(), -pair[1].seconds if self._budget.timed else 0)
        ):
            network = uses_network(refit.candidate)
            allowance = max(0.5, pace * refit.seconds) if network and self._budget.timed else math.inf
            limit = max(2 * self._budget.total, 60)
            executor.submit(
                [Job(number, refit.candidate, limit, allowance, math.inf, network, refit.columns, refit.described)]
            )

    def collect(self, events: Events, seconds_left: Callable[[], float]) -> None:
        """Until all are done, or time is up and every output has most of its blend."""
        refits = dict(enumerate(self.planned.values(), _FIRST_NUMBER))
        while any(refit.result is None for refit in refits.values()):
            if seconds_left() <= 0 and self.covered().min() >= 0.5:
                return
            try:
                kind, value = events.get(timeout=0.05)
            except queue.Empty:
                continue
            if kind == "result" and value.number in refits:
                refits[value.number].result = value
            elif kind == "done" and (refit := refits.get(value[0].number)) and refit.result is None:
                refit.result = Result(value[0].number, "failed", message="its worker died")

    def covered(self) -> np.ndarray:
        """The weight of the members fitted so far, per output."""
        total = np.zeros(self._data.y.shape[1])
        for refit in self.planned.values():
            total[refit.columns] += refit.weights * (refit.fitted is not None)
        return total

    def members(self) -> list[Member]:
        total = self.covered()
        return [
            Member(
                refit.candidate, refit.columns, refit.weights / np.maximum(total[refit.columns], 1e-300), refit.fitted
            )
            for refit in sorted(self.planned.values(), key=lambda refit: -refit.weights.sum())
            if refit.fitted and refit.weights.any()
        ]


def estimates(data: Dataset, blends: Sequence[Blend]) -> dict[str, dict[str, float]]:
    return {
        name: metrics.estimate(
            blend.errors,
            data.y[blend.rows][:, data.columns_of(target)],
            data.samples[blend.rows],
            data.classes is not None,
        )
        for target, (name, blend) in enumerate(zip(data.targets, blends, strict=True))
    }


def optimism(data: Dataset, rows: np.ndarray, blends: Sequence[Blend]) -> list[float]:
    """Per target, the honest error as a multiple of the one that the chosen blend shows."""
    apparent = [b.apparent_errors(~np.isnan(data.y[rows, t]), data.columns_of(t)) for t, b in enumerate(blends)]
    return [
        float(np.clip(np.linalg.norm(b.errors) / (np.linalg.norm(own) + 1e-30), 1, 3))
        for b, own in zip(blends, apparent, strict=True)
    ]


def limits(data: Dataset, workload: Workload, blends: Sequence[Blend]) -> tuple[np.ndarray | None, dict[str, Any]]:
    """The half-widths of the intervals, and the domain."""
    half_widths = y_range = None
    if data.classes is None:
        half_widths = np.array([metrics.half_width(blend.errors[:, 0], data.samples[blend.rows]) for blend in blends])
        low, high = np.nanmin(data.y, axis=0), np.nanmax(data.y, axis=0)
        margin = np.maximum(np.minimum(half_widths, 0.15 * (high - low)), 0.05 * (high - low))
        y_range = np.column_stack([low - margin, high + margin])
    whole = Workload(**vars(workload) | {"y": np.nan_to_num(data.y)})
    return half_widths, fit_domain(whole.training(View(data.x, data.layout), list(range(data.y.shape[1]))), y_range)


def calibration(
    data: Dataset,
    members: list[Member],
    half_widths: np.ndarray | None,
    domain: dict[str, Any],
    summary: dict[str, Any],
) -> Calibration:
    recipe = {
        "ordered": data.layout.ordered,
        "shape": data.layout.shape,
        "id": data.id_column,
        "group": data.group_column,
        "group_is_sample": bool((data.groups == data.samples).all()),
        "excluded": data.excluded,
        "zeros": data.zeros,
        "target_means": np.nanmean(data.y, axis=0),
    }
    blend: dict[str, list[dict[str, Any]]] = {name: [] for name in data.targets}
    for member in members:
        for name, column in zip(data.targets, range(len(data.targets)), strict=True):
            if column in member.columns and (weight := float(member.weights[member.columns.index(column)])):
                blend[name].append(
                    {"weight": round(weight, 4), "name": label(member.candidate), "candidate": member.candidate}
                )
    digest = hashlib.sha256((data.fingerprint() + identity(blend)).encode()).hexdigest()[:8]
    about = {
        "model": f"automl-{digest}",
        "task": data.task,
        "rows": len(data.x),
        "samples": int(data.samples.max()) + 1,
        "groups": int(data.groups.max()) + 1,
        "channels": len(data.inputs.axis),
        "targets": data.targets,
    }
    ranked = {name: sorted(own, key=lambda member: -member["weight"]) for name, own in blend.items()}
    summary = about | summary | {"notes": data.notes, "findings": data.findings, "blend": ranked}
    return Calibration(
        data.targets,
        data.classes,
        data.inputs,
        members,
        domain,
        half_widths,
        summary,
        recipe,
        np.unique(spectrum_digests(data.x)),
    )
