"""Absorbance from transmittance or reflectance, which makes the spectrum linear in concentration."""

import numpy as np

from automl.plugin import State, Transform

# Noise can take a dark channel to 0 or below, where it has no logarithm.
_DARKEST_SHARE = 1e-4


def apply(state: State, x: np.ndarray) -> np.ndarray:
    darkest = _DARKEST_SHARE * np.abs(x).max(axis=1, keepdims=True) + np.finfo(float).tiny
    return -np.log10(np.maximum(x, darkest))


PLUGIN = Transform(
    "absorbance",
    "The negative logarithm of a transmittance or reflectance",
    apply=apply,
    formula=lambda _: (f"x = -log10(max(x, {_DARKEST_SHARE} * the spectrum's largest |x|))", {}),
)
