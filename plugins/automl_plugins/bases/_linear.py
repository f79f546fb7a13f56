"""What the linear bases share: one form of state, a class head, and paths over folds."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from automl.plugin import AUTO, Explanation, Problem, State, Sweep, Training, discriminant, in_time, project


def options(value: Any, usual: Sequence[Any]) -> list[Any]:
    return list(usual) if value == AUTO else [value]


def sweep_folds(
    folds: Sequence[Training],
    settings: list[dict[str, Any]],
    outputs: Callable[[Training], np.ndarray],
    apart: bool = False,
) -> Sweep:
    """`outputs` gives (settings, held-out rows, outputs) for a fold; with `apart`, for one target of it."""

    def of_fold(fold: Training) -> np.ndarray:
        return np.concatenate([outputs(data) for data in in_time(fold.targets() if apart else [fold])], axis=2)

    return Sweep(settings, np.concatenate([of_fold(fold) for fold in folds], axis=1))


def class_scores(train: np.ndarray, test: np.ndarray, y: np.ndarray) -> np.ndarray:
    weights, offsets = discriminant(train, y)
    return test @ weights + offsets


def path_outputs(data: Training, mixes: np.ndarray) -> np.ndarray:
    """Held-out outputs for coefficients on the principal components, shape (settings, components, outputs)."""
    count, rank, width = mixes.shape
    flat = mixes.transpose(1, 0, 2).reshape(rank, -1)

    def of(rows: np.ndarray) -> np.ndarray:
        return data.pca().project(rows, flat).reshape(len(rows), count, width).transpose(1, 0, 2)

    if data.classes:
        some = slice(None, None, 1 + len(data.rows) // 10_000)
        return class_scores(of(data.rows[some]), of(data.test), data.y[some])
    return of(data.test) + data.y.mean(axis=0)


def linear_state(data: Training, mix: np.ndarray) -> State:
    """The model with these coefficients on the principal components. For classes, LDA is folded in."""
    pca, intercept = data.pca(), data.y.mean(axis=0)
    if data.classes:
        weights, offsets = discriminant(pca.project(data.rows, mix), data.y)
        mix, intercept = mix @ weights, offsets[0]
    return {"mean": pca.mean, "coefficients": pca.directions(mix), "intercept": intercept}


def side_by_side(states: Sequence[State]) -> State:
    """One state from those of single targets."""
    return states[0] | {key: np.hstack([state[key] for state in states]) for key in ("coefficients", "intercept")}


def predict(state: State, x: np.ndarray) -> np.ndarray:
    return project(state, x) + state["intercept"]


def projections(state: State) -> list[State]:
    return [state]


def explain(state: State, x: np.ndarray) -> Explanation:
    coefficients = state["coefficients"]
    return Explanation(
        coefficients=coefficients, importance=np.linalg.norm(coefficients, axis=1), method="coefficients"
    )


def targets_of(problem: Problem) -> int:
    """Return how many targets are modelled by themselves."""
    return 1 if problem.classes else problem.outputs


def decomposition_cost(problem: Problem, **_: Any) -> float:
    small = min(problem.rows, problem.channels)
    return 0.001 + 2.5e-10 * small**3 + 4e-11 * problem.rows * problem.channels * small
