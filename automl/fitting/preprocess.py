"""Fit and apply a candidate's transforms."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from automl.data.layout import Layout
from automl.fitting.training import Training
from automl.fitting.view import CACHE_BYTES, FleetingView, View, chunks
from automl.plugin.records import State, Transform
from automl.plugin.registry import registry
from automl.space.walk import identity

# A transform learns from evenly spaced rows that hold about this many values.
_LEARNING_VALUES = 10_000_000
# Whatever its unit, each extra feature gets this share of the spectra's variance.
_FEATURE_VARIANCE = 0.1
# Smaller views cost nothing to hold, and larger ones would leave the cache while they are still in use.
_LEAST_FLEETING_BYTES, _MOST_FLEETING_BYTES = 1_000_000, CACHE_BYTES / 3


def preprocess(data: Training, steps: Sequence[dict[str, Any]]) -> tuple[Training, list[State]]:
    """Transform all rows, learning only from the training ones. Trials and folds share what they can."""
    view, fitted = data.view, []
    for step in steps:
        record = registry().get("transform", step["transform"])
        learns = bool(record.fit and record.learns) or record.needs_targets or view.layout.extras > 0
        key = (identity(step), data.rows_key if learns else None, data.y_key if record.needs_targets else None)
        view, state = view.shared(key, partial(_fit_step, view, data, step, key))
        fitted.append(state)
    if not steps and view.layout.extras:
        key = ("features", data.rows_key, None)
        view, state = view.shared(key, partial(_fit_step, view, data, None, key))
        fitted.append(state)
    return replace(data, view=view), fitted


def _fit_step(view: View, data: Training, step: dict[str, Any] | None, key: Any) -> tuple[View, State]:
    layout = view.layout
    some = slice(None, None, 1 + len(data.rows) * view.x.shape[1] // _LEARNING_VALUES)
    sample = view.x[data.rows[some]].astype(float, copy=False)
    spectra, extras = sample[:, : layout.channels], sample[:, layout.channels :]
    fitted: State = {}
    if step is not None:
        record = registry().get("transform", step["transform"])
        parameters = {name: value for name, value in step.items() if name != "transform"}
        targets = {"y": data.y[some].copy()} if record.needs_targets else {}
        fitted, layout = _fit_transform(record, parameters | targets, spectra, layout)
    if layout.extras:
        spread = extras.std(axis=0)
        wanted = np.sqrt(apply_step(fitted, spectra).var(axis=0).sum() * _FEATURE_VARIANCE)
        fitted["extra_scales"] = wanted / np.where(spread > 0, spread, np.inf)
    of_one_fold, size = key[1] is not None, len(view.x) * (layout.channels + layout.extras) * view.x.itemsize
    if of_one_fold and _LEAST_FLEETING_BYTES < size < _MOST_FLEETING_BYTES:
        return FleetingView(lambda: _apply_all(fitted, view.x, layout), layout, (view.key, key), view.cache), fitted
    return View(_apply_all(fitted, view.x, layout), layout, (view.key, key), view.cache), fitted


def _fit_transform(
    record: Transform, parameters: dict[str, Any], spectra: np.ndarray, layout: Layout
) -> tuple[State, Layout]:
    """Return the fitted step and the layout after it. A transform that follows the axis gets one layer at a time."""
    if layout.layers > 1 and record.needs_order:
        single = replace(layout, layers=1)
        fits = [_fit_transform(record, parameters, layer, single) for layer in np.hsplit(spectra, layout.layers)]
        after = fits[0][1]
        return {"layers": [fitted for fitted, _ in fits]}, replace(after, layers=after.layers * layout.layers)
    state = record.fit(spectra, layout, **parameters) if record.fit else parameters
    return {"transform": record.name, "state": state}, record.layout(state, layout) if record.layout else layout


def _apply_all(fitted: State, x: np.ndarray, layout: Layout) -> np.ndarray:
    result = np.empty((len(x), layout.channels + layout.extras), dtype=x.dtype)
    for part in chunks(*x.shape):
        block = apply_step(fitted, x[part].astype(float))
        if block.shape != result[part].shape:
            raise ValueError(f"a transform gave the shape {block.shape}, but its layout says {result[part].shape}")
        result[part] = block
    result.flags.writeable = False
    return result


def apply_step(fitted: State, x: np.ndarray) -> np.ndarray:
    scales = fitted.get("extra_scales")
    spectra = x if scales is None else x[:, : -len(scales)]
    if "layers" in fitted:
        layers = zip(fitted["layers"], np.hsplit(spectra, len(fitted["layers"])), strict=True)
        spectra = np.hstack([apply_step(step, layer) for step, layer in layers])
    elif "transform" in fitted:
        spectra = registry().get("transform", fitted["transform"]).apply(fitted["state"], spectra)
    return spectra if scales is None else np.hstack([spectra, x[:, -len(scales) :] * scales])
