"""Kernel ridge regression on principal components or PLS scores."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from automl.fitting.view import chunks
from automl.plugin import Base, Choice, Problem, State, Sweep, Swept, Training
from automl_plugins.bases import _kernels, _linear

EXACT_ROWS = 8000
LANDMARKS = 2500


def _grid(rows: int, length: Any, penalty: Any) -> list[tuple[float, list[float]]]:
    """Lengths, each with its penalties. A longer kernel varies less, so it needs smaller ones."""
    if rows > 1500:
        usual = {0.7: [0.1, 0.003]} if rows > 4000 else {0.8: [0.1, 0.003], 3.0: [0.003, 1e-4]}
    else:
        usual = {0.7: [1, 0.3, 0.1, 0.01, 1e-3], 2.5: [0.3, 0.03, 0.01, 1e-3, 1e-4, 1e-5, 1e-6]}
        usual[10.0] = [0.01, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8]
    everything = sorted({value for values in usual.values() for value in values}, reverse=True)
    return [
        (value, _linear.options(penalty, usual.get(value, everything)))
        for value in _linear.options(length, list(usual))
    ]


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


def fit(data: Training, kernel: str, length: float, penalty: float, **space: Any) -> State:
    parts = []
    for target in data.targets() if space["inputs"] == "pls" else [data]:
        mix = _kernels.score_mix(target, **space)
        scores = target.pca().project(target.rows, mix)
        parts.append(_kernels.kernel_state(target, mix, **_duals(target, scores, kernel, length, [penalty])))
    return {"parts": parts}


def sweep(folds: Sequence[Training], kernel: str, length: Any, penalty: Any, **space: Any) -> Sweep:
    grid = _grid(len(folds[0].rows), length, penalty)

    def outputs(data: Training) -> np.ndarray:
        mix = _kernels.score_mix(data, **space)
        train, test = data.pca().project(data.rows, mix), data.pca().project(data.test, mix)
        found = [_kernels.expand(_duals(data, train, kernel, value, penalties), test) for value, penalties in grid]
        return np.hstack(found).reshape(len(test), -1, data.y.shape[1]).transpose(1, 0, 2)

    settings = [{"length": value, "penalty": each} for value, penalties in grid for each in penalties]
    return _linear.sweep_folds(folds, settings, outputs, apart=space["inputs"] == "pls")


def cost(problem: Problem, inputs: str, length: Any, penalty: Any, **_: Any) -> float:
    rows, grid = problem.rows, _grid(problem.rows, length, penalty)
    solves = sum(len(penalties) for _, penalties in grid)
    if rows <= EXACT_ROWS:
        own = solves * (3e-5 + 9e-12 * rows**3 + 3e-9 * rows**2) + len(grid) * 1.5e-8 * rows**2
    else:
        own = len(grid) * rows * LANDMARKS * (1.5e-8 + 2.5e-11 * LANDMARKS)
    return _linear.decomposition_cost(problem) + own * (
        problem.outputs if inputs == "pls" and not problem.classes else 1
    )


PLUGIN = Base(
    "kernel",
    "Kernel ridge (Matérn or RBF) on partly whitened principal components or PLS scores",
    parameters={
        **_kernels.SCORES,
        "kernel": Choice(["matern52", "matern32", "matern12", "rbf"]),
        "length": Swept(),
        "penalty": Swept(),
    },
    fit=fit,
    predict=_kernels.predict,
    sweep=sweep,
    cost=cost,
    per_target=True,
)
