"""Whether a spectrum is like those that a model was calibrated on."""

from dataclasses import replace

import numpy as np

from automl.data.layout import Layout
from automl.fitting.training import Training
from automl.fitting.view import View
from automl.plugin.records import State

_ROWS = 600
_REASONS = ("extreme spectrum (T²)", "unfamiliar spectral features (Q)", "spike")
# How far past the calibration's own held-out extremes a distance may lie.
_MARGINS = np.array([1.5, 1.6, 2.0])
# How far past the calibrated range a prediction may lie, as shares of that range.
_LEAST_RANGE_MARGIN, _MOST_RANGE_MARGIN = 0.05, 0.15
# The subspace keeps this share of the variance, in at most this many components, with this many samples for each.
_KEPT_VARIANCE, _MOST_COMPONENTS, _SAMPLES_PER_COMPONENT = 0.9999, 20, 5
# The extreme is a high quantile, capped at a multiple of a lower one: a few wild spectra must not open the domain.
_HIGH_QUANTILE, _LOWER_QUANTILE, _CAP = 0.98, 0.85, 2.5
# No residual under this many times its channel's noise is a spike.
_LEAST_SPIKE = 6
# Fewer channels than this, in no order, are taken for separate measurements with units of their own.
_TABLE_CHANNELS = 200


def _subspace(data: Training) -> State:
    pca = data.pca()
    explained = np.cumsum(pca.singular**2) / (pca.singular**2).sum()
    supported = max(1, len(np.unique(data.samples)) // _SAMPLES_PER_COMPONENT)
    count = min(int(np.searchsorted(explained, _KEPT_VARIANCE)) + 1, supported, _MOST_COMPONENTS)
    return {
        "mean": pca.mean,
        "loadings": pca.directions(np.eye(count)),
        "spread": pca.singular[:count] / np.sqrt(len(data.rows)),
    }


def _split(state: State, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    centred = x - state["mean"]
    scores = centred @ state["loadings"]
    return np.linalg.norm(scores / state["spread"], axis=1), centred - scores @ state["loadings"].T


def _distances(inside: np.ndarray, residuals: np.ndarray, noise: np.ndarray) -> np.ndarray:
    return np.column_stack([inside, np.linalg.norm(residuals, axis=1), np.abs(residuals / noise).max(axis=1)])


def _channel_scales(x: np.ndarray, layout: Layout) -> np.ndarray:
    """Return a divisor for each column, which is 1 for the channels of a spectrum or an image."""
    spread, scale = x.std(axis=0), np.ones(x.shape[1])
    if not (layout.ordered or layout.shape) and x.shape[1] < _TABLE_CHANNELS:
        scale = spread
    elif layout.extras:
        scale[layout.channels :] = spread[layout.channels :] / max(spread[: layout.channels].mean(), 1e-300)
    return np.where(scale > 0, scale, 1.0)


def fit_domain(data: Training) -> State:
    """Limits come from held-out rows, because a row always lies close to components that it helped to make."""
    some = data.subset(np.sort(np.random.default_rng(0).permutation(len(data.rows))[:_ROWS]))
    x = some.x
    scale = _channel_scales(x, data.layout)
    some = replace(some, view=View(x / scale, data.layout), rows=np.arange(len(x)))
    held = [_split(_subspace(fold), fold.x_test) for fold, _ in some.inner_folds()]
    inside, residuals = (np.concatenate(parts) for parts in zip(*held, strict=True))
    rounding = 1e-6 * some.view.x.std(axis=0).max() + 1e-300
    noise = np.sqrt((residuals**2).mean(axis=0))
    noise = np.maximum(noise, max(0.5 * np.sqrt((noise**2).mean()), rounding))
    distances = _distances(inside, residuals, noise)
    high, lower = np.quantile(distances, [_HIGH_QUANTILE, _LOWER_QUANTILE], axis=0)
    usual = np.minimum(high, _CAP * lower)
    limits = np.maximum(_MARGINS * usual, [0, rounding * np.sqrt(x.shape[1]), _LEAST_SPIKE])
    flat_is_odd = bool(x.shape[1] > 4 and np.ptp(x, axis=1).min() > 0)
    return _subspace(some) | {"scale": scale, "noise": noise, "limits": limits, "y_range": None, "flat": flat_is_odd}


def with_target_range(domain: State, y: np.ndarray, half_widths: np.ndarray) -> State:
    """Return the domain with the range of each target, widened by its interval within limits."""
    low, high = np.nanmin(y, axis=0), np.nanmax(y, axis=0)
    margin = np.clip(half_widths, _LEAST_RANGE_MARGIN * (high - low), _MOST_RANGE_MARGIN * (high - low))
    return domain | {"y_range": np.column_stack([low - margin, high + margin])}


def relative_distances(domain: State, x: np.ndarray) -> np.ndarray:
    """Return the roots of T² and Q and the largest single residual, each as a multiple of its limit."""
    return _distances(*_split(domain, x / domain["scale"]), domain["noise"]) / domain["limits"]


def reasons(domain: State, x: np.ndarray, outputs: np.ndarray, targets: list[str]) -> list[str]:
    """Return why each row is outside the domain, or an empty string."""
    beyond = relative_distances(domain, x) > 1
    flags = dict(zip(_REASONS, beyond.T, strict=True))
    flags["flat spectrum"] = (np.ptp(x, axis=1) == 0) & domain["flat"]
    if domain["y_range"] is not None:
        for name, values, (low, high) in zip(targets, outputs.T, domain["y_range"], strict=True):
            flags[f"predicted {name} outside the calibrated range"] = (values < low) | (values > high)
    found = [""] * len(x)
    for row in np.flatnonzero(np.any(list(flags.values()), axis=0)):
        found[row] = "; ".join(reason for reason, raised in flags.items() if raised[row])
    return found


def move_domain(domain: State, new: np.ndarray, old: np.ndarray | None) -> State:
    """Return the domain on another instrument: shifted to its spectra, and wide enough for what still differs."""
    new = new / domain["scale"]
    shift = new.mean(axis=0) - (domain["mean"] if old is None else old.mean(axis=0) / domain["scale"])
    moved = domain | {"mean": domain["mean"] + shift}
    inside, residuals = _split(moved, new)
    moved["noise"] = np.maximum(domain["noise"], np.sqrt((residuals**2).mean(axis=0)))
    widest = _distances(inside, residuals, moved["noise"]).max(axis=0)
    return moved | {"limits": np.maximum(domain["limits"], _MARGINS * widest)}
