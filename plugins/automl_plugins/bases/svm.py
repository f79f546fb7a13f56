"""Support vector regression and classification."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from automl.plugin import Base, Choice, Float, Problem, State, Sweep, Swept, Training
from automl_plugins.bases import _kernels, _linear


def _machines(data: Training, matrix: np.ndarray, c: float, epsilon: float) -> State:
    """A machine per output: each target by itself, or each class against the rest."""
    import warnings

    from sklearn.exceptions import ConvergenceWarning
    from sklearn.svm import SVC, SVR

    dual, intercept = np.zeros(data.y.shape), np.zeros(data.y.shape[1])
    common = {"kernel": "precomputed", "C": c, "max_iter": 20_000 + 30 * len(matrix)}
    for column, y in enumerate(data.y.T):
        data.run.check()
        if np.ptp(y) == 0:
            intercept[column] = 4 * y[0] - 2 if data.classes else y[0]
            continue
        centre, spread = (0.0, 1.0) if data.classes else (y.mean(), y.std())
        machine = SVC(**common) if data.classes else SVR(epsilon=epsilon, **common)
        # Both draw libsvm's seed from numpy's global generator unless this is set, and SVR takes no such argument.
        machine.random_state = data.seed
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            machine.fit(matrix, (y - centre) / spread)
        dual[machine.support_, column] = machine.dual_coef_[0] * spread
        intercept[column] = machine.intercept_[0] * spread + centre
    return {"dual": dual, "intercept": intercept}


def fit(data: Training, kernel: str, length: float, epsilon: float, c: float, **space: Any) -> State:
    parts = []
    for target in data.targets():
        mix = _kernels.score_mix(target, **space)
        points = target.pca().project(target.rows, mix)
        machines = _machines(target, _kernels.kernel_matrix(kernel, points, points, length), c, epsilon)
        parts.append(_kernels.kernel_state(target, mix, kernel=kernel, length=length, points=points, **machines))
    return {"parts": parts}


def sweep(folds: Sequence[Training], kernel: str, length: float, epsilon: float, c: Any, **space: Any) -> Sweep:
    values = _linear.options(c, [1.0, 10.0, 100.0, 1000.0] if len(folds[0].rows) < 1500 else [10.0, 100.0])

    def outputs(data: Training) -> np.ndarray:
        mix = _kernels.score_mix(data, **space)
        train, test = data.pca().project(data.rows, mix), data.pca().project(data.test, mix)
        matrix, across = (_kernels.kernel_matrix(kernel, rows, train, length) for rows in (train, test))
        machines = [_machines(data, matrix, value, epsilon) for value in values]
        return np.array([across @ machine["dual"] + machine["intercept"] for machine in machines])

    return _linear.sweep_folds(folds, [{"c": value} for value in values], outputs, apart=True)


def cost(problem: Problem, **_: Any) -> float:
    return _linear.decomposition_cost(problem) + problem.outputs * (
        0.004 + (4e-8 if problem.classes else 4e-7) * problem.rows**2
    )


PLUGIN = Base(
    "svm",
    "Support vector regression (SVR) or classification (SVC)",
    parameters={
        **_kernels.SCORES,
        "kernel": Choice(["rbf", "linear", "sigmoid"]),
        "length": Float(0.3, 8, default=1.5, log=True),
        "epsilon": Float(0.005, 0.3, default=0.05, log=True),
        "c": Swept(),
    },
    fit=fit,
    predict=_kernels.predict,
    sweep=sweep,
    cost=cost,
    predict_cost=_kernels.predict_cost,
    projections=_kernels.parts,
    applies=lambda problem: problem.rows <= 8000,
    per_target=True,
)
