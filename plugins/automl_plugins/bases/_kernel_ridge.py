"""Kernel ridge on any scores, for a grid of lengths and penalties."""

from typing import Any

import numpy as np

from automl.plugin import Problem, State, Training, chunks
from automl_plugins.bases import _kernels, _linear

EXACT_ROWS = 8000
LANDMARKS = 2500
# Each solve costs the cube of the rows, so the grid thins out past each of these.
MEDIUM_ROWS, LARGE_ROWS, _HUGE_ROWS = 700, 1500, 4000

KernelGrid = list[tuple[float, list[float]]]
"""Lengths, each with its penalties."""


def grid(rows: int, length: Any, penalty: Any) -> KernelGrid:
    """A longer kernel varies less, so it needs smaller penalties."""
    if rows > _HUGE_ROWS:
        usual = {0.7: [0.1, 0.003]}
    elif rows > LARGE_ROWS:
        usual = {0.8: [0.1, 0.003], 3.0: [0.003, 1e-4]}
    elif rows > MEDIUM_ROWS:
        usual = {0.7: [0.3, 0.05, 0.005], 2.5: [0.01, 1e-3, 5e-5], 10.0: [1e-5, 1e-7]}
    else:
        usual = {0.7: [1, 0.3, 0.1, 0.01, 1e-3], 2.5: [0.3, 0.03, 0.01, 1e-3, 1e-4, 1e-5, 1e-6]}
        usual[10.0] = [0.01, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8]
    return narrowed(usual, length, penalty)


def narrowed(usual: dict[float, list[float]], length: Any, penalty: Any) -> KernelGrid:
    """Return the usual grid, with whichever of the two values are given."""
    everything = sorted({value for values in usual.values() for value in values}, reverse=True)
    return [
        (value, _linear.options(penalty, usual.get(value, everything)))
        for value in _linear.options(length, list(usual))
    ]


def settings(tried: KernelGrid) -> list[dict[str, Any]]:
    return [{"length": length, "penalty": penalty} for length, penalties in tried for penalty in penalties]


def held_out(data: Training, mix: np.ndarray, kernel: str, tried: KernelGrid) -> np.ndarray:
    """Return a fold's outputs on the scores that `mix` gives: shape (settings, held-out rows, outputs)."""
    train, test = data.pca().project(data.rows, mix), data.pca().project(data.test, mix)
    found = [_kernels.expand(_duals(data, train, kernel, length, penalties), test) for length, penalties in tried]
    return np.hstack(found).reshape(len(test), -1, data.y.shape[1]).transpose(1, 0, 2)


def fit_part(data: Training, mix: np.ndarray, kernel: str, length: float, penalty: float) -> State:
    scores = data.pca().project(data.rows, mix)
    return _kernels.kernel_state(data, mix, **_duals(data, scores, kernel, length, [penalty]))


def seconds(rows: int, tried: KernelGrid) -> float:
    if rows > EXACT_ROWS:
        return len(tried) * rows * LANDMARKS * (1.5e-8 + 2.5e-11 * LANDMARKS)
    return len(settings(tried)) * (3e-5 + 9e-12 * rows**3 + 3e-9 * rows**2) + len(tried) * 1.5e-8 * rows**2


def predict_cost(problem: Problem, components: int, **_: Any) -> float:
    return _kernels.predict_cost(problem, components, LANDMARKS if problem.rows > EXACT_ROWS else None)


def _duals(data: Training, scores: np.ndarray, kernel: str, length: float, penalties: list[float]) -> State:
    """Coefficients for all penalties side by side. With many rows, a random subset carries them (Nyström)."""
    mean = data.y.mean(axis=0)
    y, points = data.y - mean, scores
    if len(scores) <= EXACT_ROWS:
        matrix = _kernels.kernel_matrix(kernel, scores, scores, length)
        duals = [_kernels.solve(matrix, penalty, y) for penalty in penalties]
    else:
        points = scores[np.random.default_rng(data.seed).choice(len(scores), LANDMARKS, replace=False)]
        matrix = _kernels.kernel_matrix(kernel, points, points, length)
        square, cross = np.zeros_like(matrix), np.zeros((LANDMARKS, y.shape[1]))
        for part in chunks(len(scores), LANDMARKS):
            data.run.check()
            block = _kernels.kernel_matrix(kernel, scores[part], points, length)
            square += block.T @ block
            cross += block.T @ y[part]
        duals = [_kernels.solve(square + penalty * matrix, 1e-15 * square.trace(), cross) for penalty in penalties]
    intercept = np.tile(mean, len(penalties))
    return {"kernel": kernel, "length": length, "points": points, "dual": np.hstack(duals), "intercept": intercept}
