"""Wavelength selection: ridge, repeated with each channel weighted by its last coefficient."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from automl.plugin import Base, Choice, Problem, State, Sweep, Swept, Training
from automl_plugins.bases import _linear, _relevance, ridge


def _fit_one(data: Training, smoothing: float, rounds: int, caution: float) -> State:
    weighted, weights = next(_relevance.focus(data, [rounds], smoothing))
    state = ridge.fit(weighted, _relevance.likeliest_penalty(weighted) * caution)
    return state | {"mean": data.pca().mean, "coefficients": state["coefficients"] * weights[:, None]}


def fit(data: Training, **parameters: Any) -> State:
    return _linear.side_by_side([_fit_one(target, **parameters) for target in data.targets()])


def sweep(folds: Sequence[Training], smoothing: float, rounds: Any, caution: Any) -> Sweep:
    counts = _linear.options(rounds, [1, 2, 3, 5, 8] if len(folds[0].rows) < 200 else [1, 2, 4])
    cautions = _linear.options(caution, [0.2, 1.0, 5.0, 25.0])

    def outputs(data: Training) -> np.ndarray:
        found = []
        for weighted, _ in _relevance.focus(data, counts, smoothing):
            penalty = _relevance.likeliest_penalty(weighted)
            found.append(_linear.path_outputs(weighted, ridge.mixes(weighted, [penalty * each for each in cautions])))
        return np.concatenate(found)

    settings = [{"rounds": count, "caution": factor} for count in counts for factor in cautions]
    return _linear.sweep_folds(folds, settings, outputs, apart=True)


def cost(problem: Problem, **_: Any) -> float:
    return 6 * _relevance.round_cost(problem) * _linear.targets_of(problem)


PLUGIN = Base(
    "reweighted",
    "Ridge that selects wavelengths by reweighting them with its own coefficients",
    parameters={
        "smoothing": Choice([_relevance.USUAL_SMOOTHING, 0.0, 0.015]),
        "rounds": Swept(whole=True),
        "caution": Swept(),
    },
    fit=fit,
    predict=_linear.predict,
    sweep=sweep,
    explain=_linear.explain,
    cost=cost,
    applies=lambda problem: problem.rows * problem.channels < _relevance.MOST_VALUES,
    projections=_linear.projections,
    linear=True,
    per_target=True,
)
