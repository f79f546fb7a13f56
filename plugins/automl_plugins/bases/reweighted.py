"""Wavelength selection: ridge, repeated with each channel weighted by its last coefficient."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from automl.plugin import Base, Choice, Problem, State, Sweep, Swept, Training
from automl_plugins.bases import _linear, ridge


def _likeliest_penalty(data: Training) -> float:
    """By marginal likelihood, which needs no further folds."""
    pca = data.pca()
    squares = pca.singular**2
    ratios = 1 + squares / (np.array(ridge.PENALTIES)[:, None] * squares.sum())
    along = (pca.cross(data.y) ** 2).sum(axis=1) / squares
    total = ((data.y - data.y.mean(axis=0)) ** 2).sum()
    left = (along / ratios).sum(axis=1) + max(total - along.sum(), 1e-14 * total) + 1e-300
    return ridge.PENALTIES[int(np.argmin((len(data.y) - 1) * np.log(left) + np.log(ratios).sum(axis=1)))]


def _rounds(data: Training, count: int, smoothing: float) -> Iterator[tuple[Training, np.ndarray, float]]:
    """After each round: the weighted data, the channels' weights and the likeliest penalty."""
    from scipy.ndimage import gaussian_filter1d

    x, x_test, weighted = data.x, data.x_test, data
    weights, penalty = np.ones(x.shape[1]), _likeliest_penalty(data)
    for _ in range(count):
        coefficients = weighted.pca().directions(ridge.mixes(weighted, [penalty])[0])
        size = (coefficients**2).sum(axis=1) * weights**2
        if smoothing and data.layout.ordered:
            size = gaussian_filter1d(size, smoothing * len(data.layout.axis))
        weights = (size / max(size.max(), 1e-300)) ** 0.4
        weighted = data.with_inputs(x * weights, x_test * weights)
        penalty = _likeliest_penalty(weighted)
        yield weighted, weights, penalty


def _fit_one(data: Training, smoothing: float, rounds: int, caution: float) -> State:
    *_, (weighted, weights, penalty) = _rounds(data, rounds, smoothing)
    state = ridge.fit(weighted, penalty * caution)
    return state | {"mean": data.pca().mean, "coefficients": state["coefficients"] * weights[:, None]}


def fit(data: Training, **parameters: Any) -> State:
    return _linear.side_by_side([_fit_one(target, **parameters) for target in data.targets()])


def sweep(folds: Sequence[Training], smoothing: float, rounds: Any, caution: Any) -> Sweep:
    counts = _linear.options(rounds, [1, 2, 3, 5, 8] if len(folds[0].rows) < 200 else [1, 2, 4])
    cautions = _linear.options(caution, [0.2, 1.0, 5.0, 25.0])

    def outputs(data: Training) -> np.ndarray:
        return np.concatenate([
            _linear.path_outputs(weighted, ridge.mixes(weighted, [penalty * factor for factor in cautions]))
            for done, (weighted, _, penalty) in enumerate(_rounds(data, max(counts), smoothing), 1)
            if done in counts
        ])  # fmt: skip

    settings = [{"rounds": count, "caution": factor} for count in counts for factor in cautions]
    return _linear.sweep_folds(folds, settings, outputs, apart=True)


def cost(problem: Problem, **_: Any) -> float:
    return 6 * _linear.decomposition_cost(problem) * (1 if problem.classes else problem.outputs)


PLUGIN = Base(
    "reweighted",
    "Ridge that selects wavelengths by reweighting them with its own coefficients",
    parameters={"smoothing": Choice([0.003, 0.0, 0.015]), "rounds": Swept(whole=True), "caution": Swept()},
    fit=fit,
    predict=_linear.predict,
    sweep=sweep,
    explain=_linear.explain,
    cost=cost,
    applies=lambda problem: problem.rows * problem.channels < 20_000_000,
    linear=True,
    per_target=True,
)
