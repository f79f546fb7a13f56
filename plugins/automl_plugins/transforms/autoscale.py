"""Give every channel the same spread."""

import numpy as np

from automl.plugin import Choice, Layout, State, Transform


def fit(x: np.ndarray, layout: Layout, power: float) -> State:
    spread = x.std(axis=0)
    alive = spread > 1e-12 * np.abs(x).max(axis=0)
    if layout.ordered or layout.shape:
        # Channels share a unit here, so one that is almost dead holds only noise.
        spread = np.maximum(spread, 0.02 * np.median(spread[alive]) if alive.any() else 0)
    return {"mean": x.mean(axis=0), "factor": 1 / np.where(alive, spread, np.inf) ** power}


PLUGIN = Transform(
    "autoscale",
    "Centre each channel and divide by its spread (power 0.5 is Pareto scaling)",
    parameters={"power": Choice([1.0, 0.5])},
    fit=fit,
    apply=lambda state, x: (x - state["mean"]) * state["factor"],
    formula=lambda state: ("x = (x - mean) * factor", {"mean": state["mean"], "factor": state["factor"]}),
    transpose=lambda state, matrix, _: state["factor"][:, None] * matrix,
    seconds_per_value=3e-9,
)
