"""Remove a polynomial trend."""

import numpy as np

from automl.plugin import Int, Layout, State, Transform, named_columns
from automl_plugins.transforms._polynomials import WITHOUT_FORMULA, polynomials, without


def fit(x: np.ndarray, layout: Layout, order: int) -> State:
    return {"basis": polynomials(layout.axis, order)}


PLUGIN = Transform(
    "detrend",
    "Subtract each spectrum's polynomial trend",
    parameters={"order": Int(0, 3, default=2)},
    fit=fit,
    apply=lambda state, x: without(state["basis"], x),
    formula=lambda state: (f"{WITHOUT_FORMULA}.", named_columns("basis", state["basis"])),
    transpose=lambda state, matrix, _: without(state["basis"], matrix.T).T,
    learns=False,
    needs_order=True,
)
