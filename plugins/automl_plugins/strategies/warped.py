"""A model of the target's square root, for skewed amounts whose error grows with their level."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from automl.plugin import (
    Candidate,
    Problem,
    Slot,
    State,
    Strategy,
    Sweep,
    Training,
    fit_slots,
    fold_cost,
    model_of,
    predict_slot,
    sweep_slot,
)

# The root is taken from this share of the target's spread below its lowest value, where it is not yet too steep.
_MARGIN = 0.1


def _rooted(trainings: Sequence[Training]) -> tuple[list[Training], list[np.ndarray]]:
    origins = [data.y.min(axis=0) - _MARGIN * data.y.std(axis=0) for data in trainings]
    return [replace(data, y=np.sqrt(data.y - origin)) for data, origin in zip(trainings, origins, strict=True)], origins


def _squared(root: np.ndarray, origin: np.ndarray) -> np.ndarray:
    return origin + root * np.abs(root)


def fit_many(trainings: Sequence[Training], inner: Candidate) -> list[State]:
    rooted, origins = _rooted(trainings)
    return [{"inner": own, "origin": origin} for own, origin in zip(fit_slots(inner, rooted), origins, strict=True)]


def predict(state: State, x: np.ndarray) -> np.ndarray:
    return _squared(predict_slot(state["inner"], x), state["origin"])


def projections(state: State) -> Sequence[State]:
    inner, model = state["inner"], model_of(state["inner"])
    return model.projections(inner["state"]) if model.projections and not inner["steps"] else []


def sweep(folds: Sequence[Training], inner: Candidate) -> Sweep:
    rooted, origins = _rooted(folds)
    found = sweep_slot(inner, rooted)
    origin_of_row = np.repeat(origins, [len(fold.test) for fold in folds], axis=0)
    return Sweep([{"inner": inner | setting} for setting in found.settings], _squared(found.outputs, origin_of_row))


def cost(problem: Problem, inner: Candidate) -> float:
    return fold_cost(inner, problem)


PLUGIN = Strategy(
    "warped",
    "Any base, fitted to the square root of the target",
    parameters={"inner": Slot("kernel")},
    fit_many=fit_many,
    predict=predict,
    sweep=sweep,
    cost=cost,
    projections=projections,
    applies=lambda problem: not problem.classes,
    per_target=True,
)
