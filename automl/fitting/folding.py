"""Fold a fitted model's last preprocessing steps, where they are linear, into its own matrices."""

from typing import Any

import numpy as np

from automl.fitting.arrays import matrix_of
from automl.fitting.preprocess import apply_step
from automl.fitting.slots import model_of
from automl.plugin.records import State, Transform
from automl.plugin.registry import registry


def transform_of(step: State) -> Transform | None:
    """A step with extra features or with layers is more than its transform."""
    plain = "transform" in step and "extra_scales" not in step
    return registry().get("transform", step["transform"]) if plain else None


def folded(fitted: State, channels: int) -> State:
    """Return a model that predicts the same with fewer steps. It shares the arrays, and is never saved."""
    model, steps = model_of(fitted), list(fitted["steps"])
    state = _copied(fitted["state"])
    if not (model.projections and (parts := model.projections(state))):
        return fitted
    linear: list[State] = []
    while steps and (transform := transform_of(steps[-1])) and transform.transpose:
        linear.insert(0, steps.pop())
    probe = np.ones((1, channels))
    for step in steps:
        probe = apply_step(step, probe)
    # What the linear steps make of zeros is their constant part.
    constant, widths = np.zeros(probe.shape), []
    for step in linear:
        widths.append(constant.shape[1])
        constant = apply_step(step, constant)
    for part in parts:
        matrix = matrix_of(part)
        offset = (constant[0] - part["mean"]) @ matrix
        for step, width in zip(reversed(linear), reversed(widths), strict=True):
            matrix = registry().get("transform", step["transform"]).transpose(step["state"], matrix, width)
        part["_folded"] = np.ascontiguousarray(matrix), offset
    return fitted | {"steps": steps, "state": state}


def _copied(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _copied(item) for key, item in value.items()}
    return [_copied(item) for item in value] if isinstance(value, list) else value
