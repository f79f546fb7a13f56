"""A linear model whose coefficients change smoothly with the predicted level and the largest principal components."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from automl.plugin import Base, Choice, Problem, State, Sweep, Swept, Training, by_rows, project
from automl_plugins.bases import _kernel_ridge, _kernels, _linear, _relevance

_COMPONENTS = 200
_MOST_ROWS = 3000
# The scores have a mean square size of 0.5. This is added to their products, so that the intercept varies too.
_INTERCEPT_VARIANCE = 0.05
_SHARES, _CAUTIONS, _FEWER_CAUTIONS = [0.05, 0.4], [0.1, 0.5, 2.5, 12.0], [0.8, 5.0]


def _mix(data: Training, context: int) -> tuple[np.ndarray, int]:
    """Return columns for the regression, then columns on which its coefficients depend; and the count of the former."""
    pca, regress = data.pca(), _kernels.score_mix(data, "spectra", _COMPONENTS, 0.0)
    level, largest = _relevance.likeliest_mix(data), np.eye(len(pca.singular), min(context, len(pca.singular)))
    columns = [np.pad(regress, ((0, len(level) - len(regress)), (0, 0)))]
    # Each of the two parts gets a quarter of a mean square distance of 1, spread evenly over its columns.
    for part in (level, largest):
        spreads = np.linalg.norm(part * pca.singular[:, None], axis=0) / np.sqrt(len(data.rows))
        columns.append(part / np.maximum(spreads * np.sqrt(8 * part.shape[1]), 1e-300))
    return np.hstack(columns), regress.shape[1]


def _kernel_parts(a: np.ndarray, b: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the kernel of constant coefficients, and what changes in it if all of their variance is local."""
    linear = a[:, :width] @ b[:, :width].T + _INTERCEPT_VARIANCE
    return linear, linear * (_kernels.kernel_matrix("matern52", a[:, width:], b[:, width:], 1.0) - 1)


def _usual_penalty(data: Training) -> float:
    return _relevance.likeliest_penalty(data) * len(data.rows) / 2


def _fit_one(data: Training, focus: int, context: int, share: float, caution: float) -> State:
    weighted, weights = next(_relevance.focus(data, [focus]))
    mix, width = _mix(weighted, context)
    points, intercept = weighted.pca().project(weighted.rows, mix), data.y.mean(axis=0)
    linear, change = _kernel_parts(points, points, width)
    return {
        "mean": data.pca().mean,
        "directions": weighted.pca().directions(mix) * weights[:, None],
        "points": points,
        "width": width,
        "share": share,
        "dual": _kernels.solve(linear + share * change, caution * _usual_penalty(weighted), data.y - intercept),
        "intercept": intercept,
    }


def fit(data: Training, **parameters: Any) -> State:
    return {"parts": [_fit_one(target, **parameters) for target in data.targets()]}


def _predict_one(part: State, x: np.ndarray) -> np.ndarray:
    def outputs(scores: np.ndarray) -> np.ndarray:
        linear, change = _kernel_parts(scores, part["points"], part["width"])
        return linear @ part["dual"] + part["share"] * (change @ part["dual"])

    return by_rows(outputs, project(part, x), _kernels.CACHE_FACTOR * len(part["points"])) + part["intercept"]


def _cautions(rows: int, caution: Any) -> list[float]:
    return _linear.options(caution, _CAUTIONS if rows <= _kernel_ridge.MEDIUM_ROWS else _FEWER_CAUTIONS)


def sweep(folds: Sequence[Training], focus: int, context: int, share: Any, caution: Any) -> Sweep:
    shares, cautions = _linear.options(share, _SHARES), _cautions(len(folds[0].rows), caution)

    def outputs(data: Training) -> np.ndarray:
        weighted = next(_relevance.focus(data, [focus])).data
        mix, width = _mix(weighted, context)
        train, test = (weighted.pca().project(rows, mix) for rows in (weighted.rows, weighted.test))
        (linear, change), (new_linear, new_change) = (_kernel_parts(rows, train, width) for rows in (train, test))
        intercept, penalty, found = data.y.mean(axis=0), _usual_penalty(weighted), []
        for each in shares:
            matrix, new = linear + each * change, new_linear + each * new_change
            found += [new @ _kernels.solve(matrix, factor * penalty, data.y - intercept) for factor in cautions]
        return np.array(found) + intercept

    settings = [{"share": each, "caution": factor} for each in shares for factor in cautions]
    return _linear.sweep_folds(folds, settings, outputs, apart=True)


def cost(problem: Problem, focus: int, share: Any, caution: Any, **_: Any) -> float:
    solves = len(_linear.options(share, _SHARES)) * len(_cautions(problem.rows, caution))
    each = 0.001 + problem.rows**2 * (4e-8 + solves * (3e-9 + 9e-12 * problem.rows))
    each += focus * _relevance.round_cost(problem)
    return _linear.decomposition_cost(problem) + each * _linear.targets_of(problem)


PLUGIN = Base(
    "varying",
    "A linear model whose coefficients change smoothly with the level and the largest components",
    parameters={"focus": Choice([2, 0, 4]), "context": Choice([3, 1, 6]), "share": Swept(), "caution": Swept()},
    fit=fit,
    predict=lambda state, x: np.hstack([_predict_one(part, x) for part in state["parts"]]),
    sweep=sweep,
    cost=cost,
    predict_cost=lambda problem, **_: _kernels.predict_cost(problem, _COMPONENTS) + 8e-9 * problem.rows,
    projections=_kernels.parts,
    applies=lambda problem: problem.rows <= _MOST_ROWS and problem.rows * problem.channels < _relevance.MOST_VALUES,
    per_target=True,
)
