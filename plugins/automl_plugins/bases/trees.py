"""Extremely randomised trees, stored as arrays."""

from typing import Any

import numpy as np

from automl.plugin import Base, Choice, Fixed, Problem, State, Training, by_rows, zeros_for
from automl_plugins.bases import _kernels


def fit(data: Training, inputs: str, share: float, leaf: int, trees: int) -> State:
    from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

    x = data.x
    state: State = {"mean": x.mean(axis=0), "classes": data.classes}
    x -= state["mean"]
    if inputs != "channels":
        state["directions"] = data.pca().directions(_kernels.score_mix(data, inputs, 20, 1.0))
        x = x @ state["directions"]
    # scikit-learn takes differences under 1e-7 for none, and derivatives can be that small.
    state["scale"] = np.where(x.std(axis=0) > 0, x.std(axis=0), np.inf)
    spread = 1.0 if data.classes else np.maximum(data.y.std(axis=0), 1e-300)
    tried = min(max(1, round(share * x.shape[1] ** 0.5)), x.shape[1])
    options = {"n_estimators": trees, "max_features": tried, "min_samples_leaf": leaf, "random_state": data.seed}
    forest = (ExtraTreesClassifier if data.classes else ExtraTreesRegressor)(**options)
    y = data.y.argmax(axis=1) if data.classes else (data.y / spread).squeeze()
    grown = [tree.tree_ for tree in forest.fit(x / state["scale"], y).estimators_]
    roots = np.cumsum([0, *(tree.node_count for tree in grown[:-1])])
    leaves = np.concatenate([tree.children_left < 0 for tree in grown])
    children = np.concatenate(
        [np.column_stack([t.children_left, t.children_right]) + r for t, r in zip(grown, roots, strict=True)]
    )
    children[leaves] = np.flatnonzero(leaves)[:, None]
    values = np.zeros((len(leaves), data.y.shape[1]), dtype=np.float32 if data.classes else float)
    found = np.concatenate([tree.value.reshape(tree.node_count, -1) for tree in grown]) * spread
    values[:, forest.classes_ if data.classes else slice(None)] = found
    return state | {
        "roots": roots,
        "children": children.astype(np.int32),
        "feature": np.concatenate([tree.feature for tree in grown]).clip(0).astype(np.int32),
        "threshold": np.concatenate([tree.threshold for tree in grown]),
        "values": values,
        "depth": int(max(tree.max_depth for tree in grown)),
    }


def predict(state: State, x: np.ndarray) -> np.ndarray:
    x = x - state["mean"]
    x = ((x @ state["directions"] if "directions" in state else x) / state["scale"]).astype(np.float32)

    def leaf_means(rows: np.ndarray) -> np.ndarray:
        nodes = state["roots"] + zeros_for(rows, 1).astype(int)
        for _ in range(state["depth"]):
            right = np.take_along_axis(rows, state["feature"][nodes], axis=1) > state["threshold"][nodes]
            nodes = state["children"].ravel()[2 * nodes + right]
        return state["values"][nodes].astype(float).mean(axis=1)

    means = by_rows(leaf_means, x, len(state["roots"]) * state["values"].shape[1])
    return np.log(means + 0.01) if state["classes"] else means


def cost(problem: Problem, inputs: str, share: float, trees: int, **_: Any) -> float:
    tried = share * (problem.channels if inputs == "channels" else 20) ** 0.5
    return trees * (4e-4 + problem.rows * np.log2(problem.rows) * (6e-8 + 6e-9 * tried))


PLUGIN = Base(
    "trees",
    "Extremely randomised trees, on channels or on scores",
    parameters={
        "inputs": Choice(["channels", "pls", "spectra"]),
        "share": Choice([2.0, 1.0, 4.0]),
        "leaf": Choice([1, 3]),
        "trees": Fixed(150),
    },
    fit=fit,
    predict=predict,
    cost=cost,
    predict_cost=lambda problem, trees, **_: 5e-9 * problem.channels + 4e-8 * trees * np.log2(problem.rows),
    applies=lambda problem: problem.rows <= 20_000,
)
