"""Residual shrinking (Helin et al., 2023): a linear model, and a non-linear one for what it leaves."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from automl.plugin import (
    Candidate,
    Choice,
    Explanation,
    Fixed,
    Problem,
    Slot,
    State,
    Strategy,
    Training,
    discriminant,
    fit_slots,
    fit_temperature,
    fold_cost,
    model_of,
    needs_tuning,
    predict_cost,
    predict_slot,
    softmax,
    sweep_slot,
    tune_slot,
)

_INNER_FOLDS = 4


def _linear_part(data: Training, linear: Candidate) -> tuple[State, np.ndarray]:
    """The base fitted to all rows, and its cross-validated outputs, before any class head."""
    plain = data.as_regression()
    linear = tune_slot(linear, plain)
    folds = plain.inner_folds(complete=True)
    outputs = np.empty_like(data.y)
    outputs[np.concatenate([held for _, held in folds])] = sweep_slot(linear, [fold for fold, _ in folds]).outputs[0]
    return fit_slots(linear, [plain])[0], outputs


def _shrinkage(found: np.ndarray, residuals: np.ndarray, samples: np.ndarray, joint: bool) -> np.ndarray:
    """The held-out slope of the residuals on their prediction, and zero where that could be chance."""
    products, squares = found * residuals, (found**2).sum(axis=0)
    if joint:
        products, squares = products.sum(axis=1, keepdims=True), squares.sum(keepdims=True)
    by_sample = np.array([np.bincount(samples, column) for column in products.T])
    gain = by_sample.sum(axis=1)
    trust = 1 - 2 * (by_sample**2).sum(axis=1) / np.maximum(gain**2, 1e-300)
    return np.clip(gain / np.maximum(squares, 1e-300), 0, 1.2) * np.clip(1.15 * trust, 0, 1)


def _combine(data: Training, base: np.ndarray, found: np.ndarray, held: np.ndarray, cross_entropy: bool) -> State:
    """The shrinkage and the class head, from outputs for rows that neither part saw."""
    y, base = data.y[held], base[held]
    if cross_entropy:
        factors = np.array([0.0, 0.25, 0.5, 1.0, 1.5, 2.0])
        sums = base + factors[:, None, None] * found
        temperatures = fit_temperature(sums, y)
        losses = ((softmax(sums / temperatures[:, None, None]) - y) ** 2).sum(axis=2)
        best = int(losses.mean(axis=1).argmin())
        gain = np.bincount(data.samples[held], losses[0] - losses[best])
        best *= bool(gain.sum() > np.linalg.norm(gain))
        return {"shrinkage": factors[[best]], "head": np.eye(y.shape[1]) / temperatures[best], "offsets": 0.0}
    shrinkage = _shrinkage(found, y - base, data.samples[held], data.classes)
    if not data.classes:
        return {"shrinkage": shrinkage}
    head, offsets = discriminant(base + shrinkage * found, y)
    return {"shrinkage": shrinkage, "head": head, "offsets": offsets}


def fit_many(
    trainings: Sequence[Training], linear: Candidate, nonlinear: Candidate, loss: str, penalty: float
) -> list[State]:
    cross_entropy = trainings[0].classes and loss == "ce" and model_of(nonlinear).network
    bases = [_linear_part(data, linear) for data in trainings]
    leftovers = [
        replace(data, offset=outputs, offset_penalty=penalty)
        if cross_entropy
        else replace(data.as_regression(), y=data.y - outputs, unit=data.y.std(axis=0))
        for data, (_, outputs) in zip(trainings, bases, strict=True)
    ]
    folds = [
        data.inner_folds(_INNER_FOLDS) if len(data.rows) < 2000 else data.inner_folds(10)[:1] for data in leftovers
    ]
    if needs_tuning(nonlinear):
        tuned = [tune_slot(nonlinear, data) for data in leftovers]
        members = [fit_slots(own, [fold for fold, _ in inner]) for own, inner in zip(tuned, folds, strict=True)]
    else:
        # All at once, so that networks train as one stack.
        fitted = iter(fit_slots(nonlinear, [fold for inner in folds for fold, _ in inner]))
        members = [list(islice(fitted, len(inner))) for inner in folds]
    states = []
    for data, (base, outputs), inner, own in zip(trainings, bases, folds, members, strict=True):
        found = np.vstack([predict_slot(member, fold.x_test) for member, (fold, _) in zip(own, inner, strict=True)])
        head = _combine(data, outputs, found, np.concatenate([held for _, held in inner]), cross_entropy)
        states.append({"linear": base, "members": own if head["shrinkage"].any() else [], **head})
    return states


def _parts(state: State, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    linear = predict_slot(state["linear"], x)
    found = [predict_slot(member, x) for member in state["members"]]
    return linear, state["shrinkage"] * sum(found) / len(found) if found else 0 * linear


def explain(state: State, x: np.ndarray) -> Explanation:
    linear, nonlinear = _parts(state, x)
    return Explanation(linear=linear, nonlinear=nonlinear, linear_slot=state["linear"])


def predict(state: State, x: np.ndarray) -> np.ndarray:
    linear, nonlinear = _parts(state, x)
    total = linear + nonlinear
    return total @ state["head"] + state["offsets"] if "head" in state else total


def settle(problem: Problem, nonlinear: Candidate, loss: str, **_: Any) -> dict[str, Any]:
    return {"loss": loss if problem.classes and model_of(nonlinear).network else "mse"}


def cost(problem: Problem, linear: Candidate, nonlinear: Candidate, **_: Any) -> float:
    members = _INNER_FOLDS if problem.rows < 2000 else 1
    return 7 * fold_cost(linear, problem) + (members + 1) * 0.8 * fold_cost(nonlinear, problem)


PLUGIN = Strategy(
    "residual",
    "A linear model plus a non-linear one trained on its cross-validated residuals",
    parameters={
        "linear": Slot("pls", linear=True),
        "nonlinear": Slot("kernel"),
        "loss": Choice(["mse", "ce"]),
        "penalty": Fixed(1.0),
    },
    fit_many=fit_many,
    predict=predict,
    explain=explain,
    settle=settle,
    cost=cost,
    predict_cost=lambda problem, linear, nonlinear, **_: (
        predict_cost(linear, problem) + _INNER_FOLDS * predict_cost(nonlinear, problem)
    ),
)
