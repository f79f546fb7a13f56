"""Hierarchical cluster-based models (Gjelsvik and Tøndel, 2023): a local model per cluster of PLS scores."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from automl.plugin import (
    Candidate,
    Choice,
    Explanation,
    Int,
    Problem,
    Slot,
    State,
    Strategy,
    Swept,
    Training,
    explain_slot,
    fit_slots,
    fold_cost,
    in_time,
    is_traced,
    needs_tuning,
    predict_slot,
    softmax,
    tune_slot,
    zeros_for,
)
from automl_plugins.strategies._partition import SMALLEST, fit_assigner, membership, partition


def _fit_pls(candidate: Candidate, data: Training, least_share: float) -> State:
    """PLS, cut short at the first component that explains less than `least_share` of the targets' variance."""
    candidate = tune_slot(candidate, data)
    fitted = fit_slots(candidate, [data])[0]
    if not least_share:
        return fitted
    explained = explain_slot(fitted, data.view.x[data.rows[:1]].astype(float)).explained
    assert explained is not None
    weak = explained < least_share * len(data.y) * data.targets()[0].y.var(axis=0).sum()
    return fit_slots(candidate | {"components": max(1, int(weak.argmax()))}, [data])[0] if weak.any() else fitted


def _scores(state: State, x: np.ndarray) -> np.ndarray:
    return (x - state["mean"]) @ state["rotations"]


def _divide(
    data: Training, components: Any, clusters: int, method: str, assign: str, least_share: float
) -> tuple[State, np.ndarray]:
    y = data.y if data.classes or data.joint else data.y / np.maximum(data.y.std(axis=0), 1e-300)
    overall = replace(data, y=y, classes=False, joint=True)
    pls = _fit_pls({"model": "pls", "transforms": [], "components": components}, overall, least_share)["state"]
    # Scores keep their natural spread, so the leading components count most. Together they have unit variance.
    spread = np.linalg.norm(pls["loadings"], axis=0)
    state = {
        "mean": pls["mean"],
        "rotations": pls["rotations"] * spread * np.sqrt(len(y)) / max(np.linalg.norm(spread), 1e-300),
    }
    scores = np.vstack([block @ state["rotations"] for _, block in data.view.blocks(data.rows, state["mean"])])
    labels = partition(scores, data.samples, clusters, method, data.seed)
    return state | {"assigner": fit_assigner(scores, labels, assign)}, labels


def fit_many(trainings: Sequence[Training], local: Candidate, weighted: bool, **division: Any) -> list[State]:
    divided = [_divide(data, **division) for data in in_time(trainings)]
    clusters = [
        [data.subset(np.flatnonzero(labels == label)) for label in range(labels.max() + 1)]
        for data, (_, labels) in zip(trainings, divided, strict=True)
    ]
    varied = [part for parts in clusters for part in parts if np.ptp(part.y, axis=0).any()]
    if local["model"] == "pls":
        fitted = iter([_fit_pls(local, part, division["least_share"]) for part in in_time(varied)])
    else:
        # All at once, so that networks train as one stack.
        fitted = iter(fit_slots(local, varied) if varied else [])
    return [
        state
        | {
            "weighted": weighted,
            "classes": trainings[0].classes,
            "means": np.array([part.y.mean(axis=0) for part in parts]),
            "locals": [next(fitted) if np.ptp(part.y, axis=0).any() else None for part in parts],
        }
        for (state, _), parts in zip(divided, clusters, strict=True)
    ]


def predict(state: State, x: np.ndarray) -> np.ndarray:
    weights = membership(state["assigner"], _scores(state, x))
    if not state["weighted"]:
        weights = weights.argmax(axis=1, keepdims=True) == np.arange(weights.shape[1])
    total = zeros_for(x, state["means"].shape[1])
    for place, (local, mean) in enumerate(zip(state["locals"], state["means"], strict=True)):
        weight = weights[:, place, None]
        # An exported graph cannot skip rows, so there every local model predicts them all.
        rows: Any = slice(None) if is_traced(x) else np.flatnonzero(weight > 1e-9)
        if not (is_traced(x) or len(rows)):
            continue
        outputs = mean if local is None else predict_slot(local, x[rows])
        if state["classes"] and local is not None:
            outputs = softmax(np.where(mean > 0, outputs, -np.inf))
        total[rows] += weight[rows] * outputs
    return np.log(total + 1e-3) if state["classes"] else total


def explain(state: State, x: np.ndarray) -> Explanation:
    scores = _scores(state, x)
    cluster = membership(state["assigner"], scores).argmax(axis=1)
    return Explanation(cluster=cluster, scores=scores, locals=state["locals"])


def cost(problem: Problem, local: Candidate, clusters: int, **_: Any) -> float:
    overall = 3 * fold_cost({"model": "pls", "transforms": []}, problem) + 0.03
    part = replace(problem, rows=max(SMALLEST, int(1.3 * problem.rows / clusters)))
    return overall + clusters * (5 if needs_tuning(local) else 1) * fold_cost(local, part)


PLUGIN = Strategy(
    "cluster",
    "Cluster the scores of a global PLS, and fit a local model to each cluster",
    parameters={
        "local": Slot("pls"),
        "clusters": Int(2, 10, default=3, log=True),
        "method": Choice(["fcm", "agglomerative", "spectral"]),
        "assign": Choice(["fcm", "lda", "qda", "bayes"]),
        "weighted": Choice([False, True]),
        "least_share": Choice([0.0, 0.01]),
        "components": Swept(whole=True),
    },
    fit_many=fit_many,
    predict=predict,
    explain=explain,
    cost=cost,
    applies=lambda problem: problem.rows >= 2 * SMALLEST,
)
