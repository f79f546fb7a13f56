"""Local PLS: for each new spectrum, a weighted PLS on its nearest neighbours."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from automl.plugin import AUTO, Base, Choice, Problem, State, Sweep, Swept, Training, by_rows, project
from automl_plugins.bases import _kernels, _linear
from automl_plugins.bases._pls_algebra import from_covariance

_WIDTH = 50
_MOST_COMPONENTS = 24


def _mix(data: Training, metric: str) -> tuple[np.ndarray, int]:
    """Columns for the regression, then columns for finding neighbours; and the count of the former."""
    regress = _kernels.score_mix(data, "spectra", _WIDTH, 0.0)
    find = _kernels.score_mix(data, metric, 15, 1.0 if metric == "spectra" else 0.7)
    mix = np.zeros((max(len(regress), len(find)), regress.shape[1] + find.shape[1]))
    mix[: len(regress), : regress.shape[1]], mix[: len(find), regress.shape[1] :] = regress, find
    return mix, regress.shape[1]


def _path(train: np.ndarray, y: np.ndarray, new: np.ndarray, width: int, neighbours: int, count: int) -> np.ndarray:
    """Predictions of shape (rows, components, outputs)."""
    neighbours, regressors = min(neighbours, len(train)), np.copy(train[:, :width], order="C", subok=True)

    def predictions(rows: np.ndarray) -> np.ndarray:
        squares = _kernels.square_distances(rows[:, width:], train[:, width:])
        near = np.argpartition(squares, neighbours - 1, axis=1)[:, :neighbours]
        squares = np.take_along_axis(squares, near, axis=1)
        shares = squares / (1.05 * squares.max(axis=1, keepdims=True) + 1e-300)
        weights = 1 - shares * np.sqrt(shares)
        weights = weights * weights * weights
        weights = (weights / weights.sum(axis=1, keepdims=True))[:, None]
        local, targets, roots = regressors[near], y[near], np.sqrt(weights).mT
        centre, level = weights @ local, weights @ targets
        local -= centre
        local *= roots
        square = local.mT @ local
        cross = local.mT @ ((targets - level) * roots)
        factors = from_covariance(lambda vectors: (square @ vectors[..., None])[..., 0], cross, count)
        scores = factors.rotations @ (rows[:, None, :width] - centre).mT
        return np.cumsum(scores * factors.y_loadings, axis=1) + level

    return by_rows(predictions, new, 4 * max(len(train), neighbours * width))


def fit(data: Training, metric: str, neighbours: int, components: int) -> State:
    parts = []
    for target in data.targets():
        mix, width = _mix(target, metric)
        parts.append(
            _kernels.kernel_state(target, mix, points=target.pca().project(target.rows, mix), y=target.y, width=width)
        )
    return {"parts": parts, "neighbours": neighbours, "components": components}


def predict(state: State, x: np.ndarray) -> np.ndarray:
    def of(part: State) -> np.ndarray:
        new = project(part, x)
        return _path(part["points"], part["y"], new, part["width"], state["neighbours"], state["components"])[:, -1]

    return np.hstack([of(part) for part in state["parts"]])


def sweep(folds: Sequence[Training], metric: str, neighbours: int, components: Any) -> Sweep:
    counts = list(range(1, min(_MOST_COMPONENTS, neighbours // 2 + 1) + 1)) if components == AUTO else [components]

    def outputs(data: Training) -> np.ndarray:
        mix, width = _mix(data, metric)
        train, test = data.pca().project(data.rows, mix), data.pca().project(data.test, mix)
        return _path(train, data.y, test, width, neighbours, counts[-1]).transpose(1, 0, 2)[counts[0] - 1 :]

    return _linear.sweep_folds(folds, [{"components": count} for count in counts], outputs, apart=True)


def cost(problem: Problem, neighbours: int, **_: Any) -> float:
    each = problem.rows / 4 * (8e-5 + 4e-7 * neighbours + 1e-8 * problem.rows) + 0.002
    return _linear.decomposition_cost(problem) + each * problem.outputs


def predict_cost(problem: Problem, neighbours: int, components: Any, **_: Any) -> float:
    count = _MOST_COMPONENTS if components == AUTO else components
    each = 2.5e-7 * min(neighbours, problem.rows) + count * (2.2e-6 + 2e-6 * problem.classes)
    return _kernels.predict_cost(problem, _WIDTH) + each


PLUGIN = Base(
    "local",
    "PLS on each spectrum's nearest neighbours, weighted by distance",
    parameters={
        "metric": Choice(["pls", "spectra"]),
        "neighbours": Choice([100, 30, 50, 200, 400]),
        "components": Swept(whole=True),
    },
    fit=fit,
    predict=predict,
    sweep=sweep,
    cost=cost,
    predict_cost=predict_cost,
    projections=_kernels.parts,
    per_target=True,
)
