"""Which parts of the spectrum a model relies on, measured on the whole model and on raw spectra.

One band at a time is moved a little from one real spectrum towards another, and the outputs are watched. So a band
matters if the model is sensitive to it and the samples differ in it, whatever the preprocessing and the members are.
"""

import math
from collections.abc import Callable
from typing import NotRequired, TypedDict

import numpy as np

from automl.data.inputs import Inputs
from automl.data.layout import Layout
from automl.plugin.records import State
from automl.wording import in_a_row, span

_MOST_BANDS, _PATCHES_ALONG_A_SIDE = 64, 8
# The pairs of spectra hold about this many values once every band has been moved, within these numbers of pairs.
_PROBED_VALUES, _FEWEST_PAIRS, _MOST_PAIRS = 1_500_000, 4, 16
_STEP = 0.25
# A range is named if its bands have this share of the largest effect.
_NAMED_SHARE, _MOST_RANGES = 0.5, 4


class Region(TypedDict):
    """A part of the input that a model relies on."""

    where: str
    low: NotRequired[float]
    high: NotRequired[float]


def probed_values(layout: Layout) -> int:
    """Return about how many values `band_effects` has predicted."""
    values = _MOST_BANDS * (layout.channels + layout.extras)
    return values * int(np.clip(_PROBED_VALUES // values, _FEWEST_PAIRS, _MOST_PAIRS))


def band_effects(
    outputs: Callable[[np.ndarray], np.ndarray], x: np.ndarray, layout: Layout, strata: np.ndarray | None = None
) -> State:
    """Return `band`, each column's band, and `effects`, of shape (bands, outputs). `strata` has each row's class."""
    band = _band_of_column(layout)
    windows = _windows(band, layout)
    first, second = _pairs(len(x), probed_values(layout) // (_MOST_BANDS * len(band)), strata)
    one, other = x[first].astype(float), x[second].astype(float)
    # A classifier is too sure of a real spectrum to be moved, so it is probed between two classes.
    starts = one if strata is None else (one + other) / 2
    before, steps = outputs(starts), _STEP * _without_scatter(other - one, one.mean(axis=0), layout)
    moved = outputs((starts + windows[:, None] * steps).reshape(-1, len(band))).reshape(len(windows), *before.shape)
    return {"band": band, "effects": np.nan_to_num(np.sqrt(((moved - before) ** 2).mean(axis=1)) / _STEP)}


def _pairs(rows: int, count: int, strata: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """With classes, every class has a pair, and each pair spans two classes."""
    rng = np.random.default_rng(0)
    if strata is None:
        first = rng.integers(rows, size=count)
        return first, (first + rng.integers(1, rows, size=count)) % rows
    classes = np.unique(strata)
    turns = np.resize(classes, max(count, min(len(classes), 2 * _MOST_PAIRS)))
    pairs = [[rng.choice(np.flatnonzero(side)) for side in (strata == own, strata != own)] for own in turns]
    return np.array(pairs)[:, 0], np.array(pairs)[:, 1]


def _band_of_column(layout: Layout) -> np.ndarray:
    """An extra feature is a band of its own."""
    channels = np.arange(layout.channels)
    if layout.shape:
        down, across = (np.arange(side) * min(side, _PATCHES_ALONG_A_SIDE) // side for side in layout.shape)
        band = (down[:, None] * (across[-1] + 1) + across).ravel()
    else:
        band = channels * min(_MOST_BANDS, math.ceil(len(channels) / (1 + layout.ordered))) // len(channels)
    return np.append(band, band.max() + 1 + np.arange(layout.extras)).astype(np.int16)


def _windows(band: np.ndarray, layout: Layout) -> np.ndarray:
    """Along a spectrum the bands fade into each other, since a sharp edge would be a signal to a derivative."""
    windows = (band == np.arange(band.max() + 1)[:, None]).astype(float)
    if layout.ordered:
        count = band[: layout.channels].max() + 1
        away = (np.arange(layout.channels) + 0.5) * count / layout.channels - (np.arange(count)[:, None] + 0.5)
        windows[:count, : layout.channels] = np.cos(np.pi / 2 * np.clip(away, -1, 1)) ** 2
    return windows


def _without_scatter(differences: np.ndarray, typical: np.ndarray, layout: Layout) -> np.ndarray:
    """An offset, a slope or a gain does not happen to one band alone, and would drown what does."""
    if not layout.ordered:
        return differences
    own = slice(layout.channels)
    shapes = np.column_stack([np.ones(layout.channels), np.linspace(-1, 1, layout.channels), typical[own]])
    differences[:, own] -= (shapes @ np.linalg.lstsq(shapes, differences[:, own].T)[0]).T
    return differences


def regions(importance: State, output: int, inputs: Inputs, layout: Layout) -> list[Region]:
    """Return the parts of the input that matter most to one output, the most important first."""
    band, effects = importance["band"], importance["effects"][:, output]
    spectral_bands = band[: layout.channels].max() + 1
    runs: list[list[int]] = []
    for place in np.flatnonzero((effects >= _NAMED_SHARE * effects.max()) & (effects > 0)).tolist():
        continues = runs and runs[-1][-1] == place - 1 and layout.ordered and place < spectral_bands
        runs[-1].append(place) if continues else runs.append([place])
    runs.sort(key=lambda run: -(effects[run] ** 2).sum())
    return [_region(np.flatnonzero(np.isin(band, run)), inputs, layout) for run in runs[:_MOST_RANGES]]


def _region(columns: np.ndarray, inputs: Inputs, layout: Layout) -> Region:
    first, last = columns[[0, -1]].tolist()
    if first >= layout.channels:
        return Region(where=inputs.extra_names[first - layout.channels])
    if layout.shape:
        (top, left), (bottom, right) = divmod(first, layout.shape[1]), divmod(last, layout.shape[1])
        return Region(where=f"rows {span(top + 1, bottom + 1, '')} of columns {span(left + 1, right + 1, '')}")
    if inputs.names:
        return Region(where=" to ".join(dict.fromkeys([inputs.names[first], inputs.names[last]])))
    low, high = layout.axis[[first, last]].tolist()
    return Region(where=span(low, high, inputs.units.axis), low=low, high=high)


def regions_text(found: list[Region]) -> str:
    """Return "a, then b and c"."""
    first, *others = [region["where"] for region in found] or ["no part of the spectrum"]
    return f"{first}, then {in_a_row(others)}" if others else first
