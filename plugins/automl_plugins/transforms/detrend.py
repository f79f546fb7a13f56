"""Remove a polynomial trend."""

import numpy as np

from automl.plugin import Int, Layout, State, Transform
from automl_plugins.transforms._polynomials import polynomials, without


def fit(x: np.ndarray, layout: Layout, order: int) -> State:
    return {"basis": polynomials(layout.axis, order)}


PLUGIN = Transform(
    "detrend",
    "Subtract each spectrum's polynomial trend",
    parameters={"order": Int(0, 3, default=2)},
    fit=fit,
    apply=lambda state, x: without(state["basis"], x),
    learns=False,
    needs_order=True,
)
