"""Round a member's large arrays as far as its predictions do not notice, so that its file is small."""

import numpy as np

from automl.fitting.slots import predict_inputs, slot_inputs
from automl.fitting.state import LARGE_ARRAY, rounded, with_arrays
from automl.plugin.records import State

HARMLESS_SHARE = 0.01
"""A member may move by this share of the model's error, which adds a 20,000th to it; for classes, by this log-odds."""

# A member with fewer values in large arrays is left as it is.
_LEAST_VALUES = 10_000


def rounded_member(fitted: State, x: np.ndarray, harmless: np.ndarray) -> State:
    """`x` has some spectra, and `harmless` how far each output may move. Arrays with one key are rounded alike."""
    sizes: dict[str, int] = {}

    def count(array: np.ndarray, key: str) -> np.ndarray:
        if _is_large(array):
            sizes[key] = sizes.get(key, 0) + array.size
        return array

    with_arrays(fitted["state"], count)
    if sum(sizes.values()) < _LEAST_VALUES:
        return fitted
    inputs = slot_inputs(fitted, x)
    exact = predict_inputs(fitted, inputs)
    for key in sorted(sizes, key=sizes.__getitem__, reverse=True):
        for precision in (np.float16, np.float32):
            tried = fitted | {"state": _with_key_rounded(fitted["state"], key, precision)}
            if (np.sqrt(((predict_inputs(tried, inputs) - exact) ** 2).mean(axis=0)) <= harmless).all():
                fitted = tried
                break
    return fitted


def _is_large(array: np.ndarray) -> bool:
    return array.dtype == float and array.size >= LARGE_ARRAY


def _with_key_rounded(state: State, wanted: str, precision: type[np.floating]) -> State:
    return with_arrays(
        state, lambda array, key: rounded(array, precision) if key == wanted and _is_large(array) else array
    )
