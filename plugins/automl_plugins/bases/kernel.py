"""Kernel ridge regression on principal components or PLS scores."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from automl.plugin import Base, Choice, Problem, State, Sweep, Swept, Training
from automl_plugins.bases import _kernel_ridge, _kernels, _linear


def fit(data: Training, kernel: str, length: float, penalty: float, **space: Any) -> State:
    targets = data.targets() if space["inputs"] == "pls" else [data]
    parts = [_kernel_ridge.fit_part(own, _kernels.score_mix(own, **space), kernel, length, penalty) for own in targets]
    return {"parts": parts}


def sweep(folds: Sequence[Training], kernel: str, length: Any, penalty: Any, **space: Any) -> Sweep:
    grid = _kernel_ridge.grid(len(folds[0].rows), length, penalty)

    def outputs(data: Training) -> np.ndarray:
        return _kernel_ridge.held_out(data, _kernels.score_mix(data, **space), kernel, grid)

    return _linear.sweep_folds(folds, _kernel_ridge.settings(grid), outputs, apart=space["inputs"] == "pls")


def cost(problem: Problem, inputs: str, length: Any, penalty: Any, **_: Any) -> float:
    each = _kernel_ridge.seconds(problem.rows, _kernel_ridge.grid(problem.rows, length, penalty))
    return _linear.decomposition_cost(problem) + each * (_linear.targets_of(problem) if inputs == "pls" else 1)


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
    predict_cost=_kernel_ridge.predict_cost,
    projections=_kernels.parts,
    per_target=True,
)
