"""A fitted state as plain JSON beside its arrays."""

import hashlib
import json
import math
from collections.abc import Callable
from typing import Any

import numpy as np

LARGE_ARRAY = 4096
"""Smaller arrays are not worth rounding."""

# The largest value is brought just under 2 to this power, which half precision can hold.
_SHORT_EXPONENT, _LEAST_EXPONENT = 15, -1000


def in_single_precision(array: np.ndarray) -> np.ndarray:
    """Return the array rounded, so that a model file can hold it in half the space."""
    return rounded(array, np.float32)


def rounded(array: np.ndarray, precision: type[np.floating]) -> np.ndarray:
    short, scale = shortened(array, precision)
    return short.astype(float) * scale


def shortened(array: np.ndarray, precision: type[np.floating]) -> tuple[np.ndarray, float]:
    """Return the array in a shorter type, and the power of two that it was divided by to fit."""
    largest = np.abs(array[np.isfinite(array)]).max(initial=0)
    scale = 2.0 ** (max(math.frexp(largest)[1], _LEAST_EXPONENT) - _SHORT_EXPONENT)
    return (array / scale).astype(precision), scale


def shortest(array: np.ndarray) -> tuple[np.ndarray, float] | None:
    """Return what `shortened` gives for the shortest type that loses nothing, if there is one."""
    for precision in (np.float16, np.float32) if array.dtype == float and array.size >= LARGE_ARRAY else ():
        short, scale = shortened(array, precision)
        if np.array_equal(short.astype(float) * scale, array):
            return short, scale
    return None


def with_arrays(value: Any, change: Callable[[np.ndarray, str], np.ndarray], key: str = "") -> Any:
    """Return a copy of a state with each array changed. `change` is told its key. Caches are left out."""
    if isinstance(value, dict):
        return {name: with_arrays(item, change, name) for name, item in value.items() if not name.startswith("_")}
    if isinstance(value, list | tuple):
        return [with_arrays(item, change, key) for item in value]
    return change(value, key) if isinstance(value, np.ndarray) else value


def pack(value: Any, arrays: dict[str, np.ndarray]) -> Any:
    """Return the value with a reference in place of each array, and add the arrays to `arrays`."""
    value = value.as_saved_array() if hasattr(value, "as_saved_array") else value
    if isinstance(value, np.ndarray):
        if value.dtype.hasobject:
            raise TypeError("a state cannot hold an array of Python objects")
        # Named by content, so that what members share is stored once.
        content = hashlib.sha256(repr((value.dtype.str, value.shape)).encode() + value.tobytes())
        name = f"arrays/{content.hexdigest()[:24]}.npy"
        arrays[name] = value
        return {"_array": name}
    if isinstance(value, dict):
        if not all(isinstance(key, str) for key in value):
            raise TypeError("a state's keys must be text")
        return {key: pack(item, arrays) for key, item in value.items() if not key.startswith("_")}
    if isinstance(value, list | tuple):
        return [pack(item, arrays) for item in value]
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    raise TypeError(f"a state holds arrays, numbers, text, lists and dicts, not {type(value).__name__}")


def unpack(value: Any, arrays: dict[str, np.ndarray]) -> Any:
    if isinstance(value, dict):
        return arrays[value["_array"]] if "_array" in value else {k: unpack(v, arrays) for k, v in value.items()}
    return [unpack(item, arrays) for item in value] if isinstance(value, list) else value


def digest(state: Any) -> str:
    return hashlib.sha256(json.dumps(pack(state, {})).encode()).hexdigest()


def as_saved(value: Any) -> Any:
    """What would be left of a state after saving and loading it."""
    arrays: dict[str, np.ndarray] = {}
    return unpack(pack(value, arrays), arrays)
