"""Take from a plugin's `explain` what is whole and of the right shape."""

from dataclasses import fields, replace
from typing import Any

import numpy as np

from automl.plugin.records import Explanation, Model, State

# The axes of each array. Only the first one's length is known beforehand.
_AXES = {
    "linear": ("rows", "outputs"),
    "nonlinear": ("rows", "outputs"),
    "cluster": ("rows",),
    "scores": ("rows", "components"),
    "loadings": ("channels", "components"),
    "explained": ("components",),
    "coefficients": ("channels", "outputs"),
    "vip": ("channels",),
    "importance": ("channels",),
}


def as_given(model: Model, state: State, x: np.ndarray) -> Explanation:
    found = model.explain(state, x) if model.explain else Explanation()
    if isinstance(found, Explanation):
        return found
    return Explanation(**{item.name: found[item.name] for item in fields(Explanation) if item.name in found})


def faults(found: Explanation, x: np.ndarray) -> dict[str, str]:
    """Return what is wrong, by the field."""
    lengths, wrong = {"rows": len(x), "channels": x.shape[1]}, {}
    for name, axes in _AXES.items():
        if (value := getattr(found, name)) is None:
            continue
        shape = np.shape(value)
        if len(shape) != len(axes) or 0 in shape or shape[0] != lengths.get(axes[0], shape[0]):
            wrong[name] = f"has the shape {shape}, not ({', '.join(axes)})"
    if (found.linear is None) != (found.nonlinear is None) or wrong.keys() & {"linear", "nonlinear"}:
        wrong = dict.fromkeys(("linear", "nonlinear"), "needs both linear and nonlinear") | wrong
    return wrong


def explained(model: Model, state: State, x: np.ndarray) -> Explanation:
    """Return the model's explanation without its faulty fields, which `check_plugin` names."""
    found = as_given(model, state, x)
    usable: dict[str, Any] = {name: np.asarray(own) for name in _AXES if (own := getattr(found, name)) is not None}
    usable |= dict.fromkeys(faults(found, x))
    return replace(found, **usable)
