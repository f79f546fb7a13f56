"""Orthogonal signal correction, in Fearn's (2000) direct form."""

import numpy as np

from automl.plugin import Int, Layout, State, Transform, named_columns


def fit(x: np.ndarray, layout: Layout, y: np.ndarray, components: int) -> State:
    """Find the directions of most variance among those whose scores are uncorrelated with every target."""
    mean = x.mean(axis=0)
    centred = x - mean
    related = centred.T @ (y - y.mean(axis=0))
    unrelated = centred - centred @ related @ np.linalg.pinv(related, rcond=1e-8)
    _, sizes, directions = np.linalg.svd(unrelated, full_matrices=False)
    present = sizes[:components] > 1e-8 * np.linalg.norm(centred)
    weights = directions[:components][present].T
    return {"mean": mean, "weights": weights, "loadings": np.linalg.pinv(centred @ weights) @ centred}


def apply(state: State, x: np.ndarray) -> np.ndarray:
    return x - (x - state["mean"]) @ state["weights"] @ state["loadings"]


def formula(state: State) -> tuple[str, dict[str, np.ndarray]]:
    vectors = named_columns("weights", state["weights"]) | named_columns("loadings", state["loadings"].T)
    words = "For each k, t_k = sum((x - mean) * weights_k). Then x = x - the sum of t_k * loadings_k."
    return words, {"mean": state["mean"]} | vectors


PLUGIN = Transform(
    "osc",
    "Remove the largest variation that is unrelated to the targets",
    parameters={"components": Int(1, 4, default=1)},
    fit=fit,
    apply=apply,
    formula=formula,
    transpose=lambda state, matrix, _: matrix - state["weights"] @ (state["loadings"] @ matrix),
    needs_targets=True,
    seconds_per_value=2e-6,
)
