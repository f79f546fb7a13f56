"""Extended multiplicative signal correction."""

import numpy as np

from automl.plugin import Int, Layout, State, Transform, named_columns
from automl_plugins.transforms._polynomials import WITHOUT_FORMULA, polynomials, without


def fit(x: np.ndarray, layout: Layout, order: int) -> State:
    basis = polynomials(layout.axis, order)
    reference = x.mean(axis=0)
    return {"basis": basis, "reference": reference, "shape": without(basis, reference)}


def apply(state: State, x: np.ndarray) -> np.ndarray:
    shape = state["shape"]
    scale = (x @ shape / max(shape @ shape, 1e-300))[:, None]
    # A spectrum with no trace of the reference, such as a flat one, has no scale to divide by.
    corrected = without(state["basis"], x) / np.where(np.abs(scale) > 1e-6, scale, 1.0)
    return corrected + (state["reference"] - shape)


def formula(state: State) -> tuple[str, dict[str, np.ndarray]]:
    shape = state["shape"]
    vectors = {"probe": shape / max(shape @ shape, 1e-300), "level": state["reference"] - shape}
    words = f"scale = sum(x * probe). {WITHOUT_FORMULA}. Then x = x / scale + level."
    return words, vectors | named_columns("basis", state["basis"])


PLUGIN = Transform(
    "emsc",
    "Correct scale and a polynomial baseline against the mean spectrum",
    parameters={"order": Int(0, 6, default=2)},
    fit=fit,
    apply=apply,
    formula=formula,
    needs_order=True,
)
