"""A fitted state as plain JSON beside its arrays."""

import hashlib
import json
from typing import Any

import numpy as np


def pack(value: Any, arrays: dict[str, np.ndarray]) -> Any:
    """Return the value with a reference in place of each array, and add the arrays to `arrays`."""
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
