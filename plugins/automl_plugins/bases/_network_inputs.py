"""What a network is shown of a spectrum: a compressed form, and the output of a linear model that bypasses it."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from automl.plugin import Layout, State, Training, View, chunks, discriminant, fit_temperature, plugin_named
from automl_plugins.bases import _kernels, _relevance, ridge
from automl_plugins.bases._leave_out import left_out_errors

POINTS_PER_COMPONENT = 4
"""A convolution needs neighbouring points, so it gets this many for each component that a dense layer would."""

_CAUTIONS = [0.3, 2.0, 15.0]
# With more rows, one row hardly moves its own prediction.
_MOST_LEFT_OUT = 5000


def prepare(data: Training, blocks: list[Any], components: int, whiten: float, bypass: bool) -> tuple[Training, State]:
    """Return what the network learns from, and the state with which `inputs` does the same for new spectra."""
    front, layout = _compression(data, blocks[0]["block"] if blocks else None, components, whiten)
    # In a hybrid, a linear model has been there already.
    bypass = bypass and data.offset is None and data.unit is None
    if not (front or bypass):
        return data, {}
    parts = chunks(len(data.rows), data.view.x.shape[1])
    x = np.vstack([_compressed(front, data.view.x[data.rows[part]]) for part in parts], dtype=np.float32)
    if bypass:
        front["bypass"], outputs = _bypass(data)
        x, layout = np.hstack([x, outputs], dtype=np.float32), replace(layout, extras=layout.extras + outputs.shape[1])
        data = replace(data, offset=outputs) if data.classes else replace(data, y=data.y - outputs, unit=data.y.std(0))
    return replace(data, view=View(x, layout), rows=np.arange(len(x)), test=np.arange(0)), front


def inputs(front: State, x: np.ndarray) -> tuple[np.ndarray, np.ndarray | float]:
    """Return the network's inputs, and what is added to its outputs."""
    if "bypass" not in front:
        return _compressed(front, x), 0.0
    outputs = x @ front["bypass"]["coefficients"] + front["bypass"]["intercept"]
    return np.hstack([_compressed(front, x), outputs]), outputs


def _compression(data: Training, first_block: str | None, components: int, whiten: float) -> tuple[State, Layout]:
    layout = data.layout
    form = "image" if layout.shape else "sequence" if layout.ordered else "flat"
    form = plugin_named("block", first_block).gives(form) if first_block else "flat"
    if components and form == "flat":
        directions = data.pca().directions(_kernels.score_mix(data, "spectra", components, whiten))
        # Folds differ in their rank, and a stack of networks needs one width.
        directions = np.pad(directions, ((0, 0), (0, min(components, len(directions)) - directions.shape[1])))
        scores = Layout(np.arange(directions.shape[1], dtype=float), ordered=False)
        return {"mean": data.pca().mean, "directions": directions}, scores
    length = len(layout.axis)
    if form != "sequence" or not 0 < POINTS_PER_COMPONENT * components < length:
        return {}, layout
    within = np.arange(0, length, math.ceil(length / (POINTS_PER_COMPONENT * components)))
    starts = (within + length * np.arange(layout.layers)[:, None]).ravel()
    bins = np.concatenate([starts, layout.channels + np.arange(layout.extras)])
    return {"bins": bins}, replace(layout, axis=layout.axis[within])


def _compressed(front: State, x: np.ndarray) -> np.ndarray:
    if "directions" in front:
        return (x - front["mean"]) @ front["directions"]
    if "bins" in front:
        return np.add.reduceat(x, front["bins"], axis=1) / np.diff(front["bins"], append=x.shape[1])
    return x


def _bypass(data: Training) -> tuple[State, np.ndarray]:
    """Return a ridge model, and its outputs for the training rows as if each sample were new."""
    mix, outputs = (np.hstack(parts) for parts in zip(*map(_ridge, data.targets()), strict=True))
    coefficients = data.pca().directions(mix)
    intercept = data.y.mean(axis=0) - data.pca().mean @ coefficients
    if data.classes:
        weights, offsets = discriminant(outputs, data.y)
        scale = 1 / fit_temperature((outputs @ weights + offsets)[None], data.y)[0]
        weights, offsets = scale * weights, scale * offsets[0]
        coefficients, intercept = coefficients @ weights, intercept @ weights + offsets
        outputs = outputs @ weights + offsets
    return {"coefficients": coefficients, "intercept": intercept}, outputs


def _ridge(data: Training) -> tuple[np.ndarray, np.ndarray]:
    pca, penalty = data.pca(), _relevance.likeliest_penalty(data)
    if len(data.rows) > _MOST_LEFT_OUT:
        mix = ridge.mixes(data, [penalty])[0]
        return mix, pca.project(data.rows, mix) + data.y.mean(axis=0)
    constant, squares = np.full((len(data.rows), 1), len(data.rows) ** -0.5), pca.singular**2
    basis = np.hstack([pca.project(data.rows, np.diag(1 / pca.singular)), constant])
    errors = {
        each: left_out_errors(basis, np.append(squares / (squares + each * squares.sum()), 1), data.y, data.samples)
        for each in (penalty * caution for caution in _CAUTIONS)
    }
    best = min(errors, key=lambda each: (errors[each] ** 2).sum())
    return ridge.mixes(data, [best])[0], data.y - errors[best]
