"""Kernel ridge with a learned metric: directions along which the fit changes are stretched, and it is fitted again.

This is the recursive feature machine of Radhakrishnan et al. (2024), with the root of its metric.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from automl.plugin import Base, Choice, Problem, State, Sweep, Swept, Training
from automl_plugins.bases import _kernel_ridge, _kernels, _linear, _relevance
from automl_plugins.bases._leave_out import left_out_errors

_KERNEL, _LEARNING_LENGTH = "matern32", 3.0
_LEARNING_PENALTIES = [0.1, 0.01, 1e-3, 1e-4, 1e-5, 1e-6]
# The metric is learned from at most this many rows, and from this many where the final fit costs more anyway.
_LEARNING_ROWS, _LEARNING_ROWS_OF_MANY, _MANY_ROWS = 500, 1000, 3000
_FEW_ROWS = 300
# Beyond this, its fit for each target takes as long as a network that uses the rows far better.
_MOST_ROWS = 30_000


def _gradient_products(scores: np.ndarray, y: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """Fit a kernel model, and return the sum over the rows of its gradient's outer product with itself."""
    squares = _kernels.square_distances(scores, scores)
    values, vectors = np.linalg.eigh(_kernels.radial(_KERNEL, squares, _LEARNING_LENGTH))
    values = np.maximum(values, 0)

    def error(penalty: float) -> float:
        return float((left_out_errors(vectors, values / (values + penalty), y, samples) ** 2).sum())

    duals = vectors @ (vectors.T @ y / (values + min(_LEARNING_PENALTIES, key=error))[:, None])
    # The gradient of this kernel is the difference of two points, times the exponential kernel.
    slopes = _kernels.radial("matern12", squares, _LEARNING_LENGTH / np.sqrt(3))
    gradients = (slopes @ (dual * scores) - (slopes @ dual) * scores for dual in duals.T[:, :, None])
    return np.sum([gradient.T @ gradient for gradient in gradients], axis=0)


def _learning_rows(rows: int) -> int:
    return min(rows, _LEARNING_ROWS if rows <= _MANY_ROWS else _LEARNING_ROWS_OF_MANY)


def _mixes(data: Training, components: int, whiten: float, rounds: Sequence[int]) -> Iterator[np.ndarray]:
    """Yield the mix of principal components after each of these numbers of rounds."""
    start = _kernels.score_mix(data, "spectra", components, whiten)
    some = _kernels.whole_samples(data, _learning_rows(len(data.rows)))
    scores, y = data.pca().project(data.rows[some], start), data.y[some] - data.y[some].mean(axis=0)
    stretch = np.eye(start.shape[1])
    for done in range(1, max(rounds) + 1):
        data.run.check()
        values, vectors = np.linalg.eigh(
            stretch @ _gradient_products(scores @ stretch, y, data.samples[some]) @ stretch.T
        )
        if values[-1] > 0:
            stretch = vectors * np.maximum(values / values[-1], 0) ** 0.25
            stretch /= np.sqrt(2 * (scores @ stretch).var(axis=0).sum()) or 1.0
        if done in rounds:
            yield start @ stretch


def _fit_one(data: Training, components: int, whiten: float, focus: int, rounds: int, **ridge: float) -> State:
    weighted, weights = next(_relevance.focus(data, [focus]))
    part = _kernel_ridge.fit_part(weighted, next(_mixes(weighted, components, whiten, [rounds])), _KERNEL, **ridge)
    return part | {"mean": data.pca().mean, "directions": part["directions"] * weights[:, None]}


def fit(data: Training, **parameters: Any) -> State:
    return {"parts": [_fit_one(target, **parameters) for target in data.targets()]}


def _grid(rows: int, rounds: Any, length: Any, penalty: Any) -> tuple[list[int], _kernel_ridge.KernelGrid]:
    if rows > _kernel_ridge.MEDIUM_ROWS:
        return _linear.options(rounds, [2]), _kernel_ridge.grid(rows, length, penalty)
    usual = {1.0: [0.3, 0.03, 0.003], 4.0: [0.03, 0.003, 3e-4, 3e-5, 3e-6]}
    return _linear.options(rounds, [1, 3] if rows <= _FEW_ROWS else [1, 2]), _kernel_ridge.narrowed(
        usual, length, penalty
    )


def sweep(folds: Sequence[Training], components: int, whiten: float, focus: int, **swept: Any) -> Sweep:
    counts, grid = _grid(len(folds[0].rows), **swept)

    def outputs(data: Training) -> np.ndarray:
        weighted = next(_relevance.focus(data, [focus])).data
        mixes = _mixes(weighted, components, whiten, counts)
        return np.concatenate([_kernel_ridge.held_out(weighted, mix, _KERNEL, grid) for mix in mixes])

    settings = [{"rounds": count} | setting for count in counts for setting in _kernel_ridge.settings(grid)]
    return _linear.sweep_folds(folds, settings, outputs, apart=True)


def settle(problem: Problem, focus: int, **_: Any) -> dict[str, Any]:
    return {"focus": focus if problem.rows * problem.channels < _relevance.MOST_VALUES else 0}


def cost(problem: Problem, focus: int, rounds: Any, length: Any, penalty: Any, **_: Any) -> float:
    counts, grid = _grid(problem.rows, rounds, length, penalty)
    some, decomposition = _learning_rows(problem.rows), _linear.decomposition_cost(problem)
    learning = max(counts) * (0.002 + some**2 * (5e-8 + 2e-10 * some))
    each = focus * _relevance.round_cost(problem) + learning + len(counts) * _kernel_ridge.seconds(problem.rows, grid)
    return decomposition + each * _linear.targets_of(problem)


PLUGIN = Base(
    "metric",
    "Kernel ridge that learns which directions in the spectra count as distance",
    parameters={
        "components": Choice([100, 50, 20]),
        "whiten": Choice([0.0, 0.25, 0.5]),
        "focus": Choice([0, 2, 4]),
        "rounds": Swept(whole=True),
        "length": Swept(),
        "penalty": Swept(),
    },
    fit=fit,
    predict=_kernels.predict,
    sweep=sweep,
    settle=settle,
    cost=cost,
    predict_cost=_kernel_ridge.predict_cost,
    projections=_kernels.parts,
    applies=lambda problem: problem.rows <= _MOST_ROWS,
    per_target=True,
)
