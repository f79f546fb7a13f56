"""Interval PLS: PLS on the stretches of the axis that predict best by themselves."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from automl.plugin import AUTO, Base, Choice, Problem, State, Sweep, Swept, Training
from automl_plugins.bases import _linear, pls

_COMPONENTS = [2, 3, 4, 6, 8, 11, 15, 20]


def _ranked(data: Training, intervals: int) -> list[np.ndarray]:
    """The channels of each interval, the best on inner folds first."""
    x, y = data.x, data.y
    errors, stretches = [], np.array_split(np.arange(x.shape[1]), min(intervals, x.shape[1]))
    splits = [(np.setdiff1d(np.arange(len(y)), held), held) for _, held in data.inner_folds()]
    for channels in stretches:
        narrow = data.with_inputs(x[:, channels], x[:0, channels]).as_regression()
        outputs = pls.path([narrow.subset(*split) for split in splits], range(1, 11))
        errors.append(((outputs - y[np.concatenate([held for _, held in splits])]) ** 2).sum(axis=(1, 2)).min())
    return [stretches[place] for place in np.argsort(errors, kind="stable")]


def _fit_one(data: Training, intervals: int, kept: int, components: int) -> State:
    x, channels = data.x, np.concatenate(_ranked(data, intervals)[:kept])
    state = pls.fit(data.with_inputs(x[:, channels], x[:0, channels]), components)
    coefficients = np.zeros((x.shape[1], data.y.shape[1]))
    coefficients[channels] = state["coefficients"]
    return {"mean": x.mean(axis=0), "coefficients": coefficients, "intercept": state["intercept"]}


def fit(data: Training, **parameters: Any) -> State:
    return _linear.side_by_side([_fit_one(target, **parameters) for target in data.targets()])


def sweep(folds: Sequence[Training], intervals: int, kept: Any, components: Any) -> Sweep:
    sizes, counts = _linear.options(kept, [1, 2, 4, 7]), _COMPONENTS if components == AUTO else [components]

    def outputs(data: Training) -> np.ndarray:
        x, x_test, ranked = data.x, data.x_test, _ranked(data, intervals)
        chosen = (np.concatenate(ranked[:size]) for size in sizes)
        return np.concatenate([pls.path([data.with_inputs(x[:, some], x_test[:, some])], counts) for some in chosen])

    settings = [{"kept": size, "components": count} for size in sizes for count in counts]
    return _linear.sweep_folds(folds, settings, outputs, apart=True)


def cost(problem: Problem, intervals: int, **_: Any) -> float:
    each = intervals * (8e-4 + 4e-6 * problem.rows) + 2 * _linear.decomposition_cost(problem)
    return each * (2 if problem.classes else problem.outputs)


PLUGIN = Base(
    "intervals",
    "Interval PLS: PLS on the stretches of the axis that predict best",
    parameters={"intervals": Choice([12, 8, 24]), "kept": Swept(whole=True), "components": Swept(whole=True)},
    fit=fit,
    predict=_linear.predict,
    sweep=sweep,
    explain=_linear.explain,
    cost=cost,
    applies=lambda problem: problem.form == "sequence" and problem.rows * problem.channels < 20_000_000,
    projections=_linear.projections,
    linear=True,
    per_target=True,
)
