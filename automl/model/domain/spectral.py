"""How unlike the calibration's spectra a spectrum is, in each of the ways that instruments go wrong.

Everything is measured on what the calibration's principal components cannot explain. That residual is the spectrum
times its inverse covariance, so matching it with a spike, a fringe or a shift is the most sensitive test for each.
"""

from dataclasses import dataclass, replace
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from automl.data.layout import Layout
from automl.fitting.arrays import zeros_for
from automl.fitting.state import in_single_precision
from automl.fitting.training import Training
from automl.fitting.view import View, chunks
from automl.plugin.records import State

_ROWS = 600
_MOST_COMPONENTS, _MOST_STORED_VALUES, _LEADING_COMPONENTS = 60, 600_000, 10
# A component counts half if its variance is this many times the residual's, so that the subspace has no hard edge.
_SOFTNESS = 5
# The edges of the broad, medium and fine bands, as shares of the highest frequency.
BAND_EDGES = (0, 1 / 16, 1 / 4, 1)
_FEWEST_ORDERED_CHANNELS = 32
# Fewer channels than this, in no order, are taken for separate measurements with units of their own.
_TABLE_CHANNELS = 200
# No channel's noise counts as less than this share of the median channel's. Channels in no order, such as masses
# that are seldom there, have no neighbours to show their noise, and count as at least the mean.
_LEAST_NOISE = 0.3
# Differences under this share of the spectra's spread are rounding.
_ROUNDING = 1e-6
# All limits are raised until this share of the held-out spectra pass, but by no more than the next factor.
_ACCEPTED, _MOST_RAISED = 0.97, 2.0
_MARGIN = 1.25
# The limit on a shift, as a multiple of its ninth decile: 3.3 standard deviations of a normal one.
_SHIFT_IN_DECILES = 2
# No residual under this many times its channel's noise is a spike, and none under the second figure a fringe.
_LEAST_SPIKE, _LEAST_FRINGE = 6, 4
# A residual with this share of its power in one channel or at one frequency is a spike or a fringe.
_CLEAR_SHARE = 0.2


class Symptom(IntEnum):
    """The columns of `statistics`."""

    EXTREME = 0
    UNUSUAL = 1
    BROAD = 2
    MEDIUM = 3
    FINE = 4
    FRINGE = 5
    SPIKE = 6
    SHIFT = 7
    OFFSET = 8
    SLOPE = 9


_UNFAMILIAR = "unfamiliar spectral features (Q)"
REASONS = (
    "extreme spectrum (T²)", _UNFAMILIAR, _UNFAMILIAR, _UNFAMILIAR, "noise", "fringes", "spike", "shifted axis",
    "offset", "sloping baseline",
)  # fmt: skip


@dataclass(frozen=True, eq=False)
class FittedDomain:
    state: State
    held_out: np.ndarray
    """`statistics` of every row, each from components that it had no part in."""

    @property
    def ratios(self) -> np.ndarray:
        return self.held_out / self.state["limits"]


class _Parts(NamedTuple):
    residuals: np.ndarray
    scores: np.ndarray
    """The two columns of extreme and unusual."""
    amounts: np.ndarray
    """The three columns of shift, offset and slope, with their signs."""


def fit_domain(data: Training) -> FittedDomain:
    """Limits come from held-out rows, because a row always lies close to components that it helped to make."""
    chosen = np.sort(np.random.default_rng(0).permutation(len(data.rows))[:_ROWS])
    some = data.subset(chosen)
    x, layout = some.x, data.layout
    scale = _channel_scales(x, layout)
    some = replace(some, view=View(x / scale, layout), rows=np.arange(len(x)))
    follows_axis = layout.ordered and layout.channels >= _FEWEST_ORDERED_CHANNELS
    state: State = {"scale": scale, "ordered_channels": layout.channels * follows_axis}
    most = min(_MOST_COMPONENTS, len(np.unique(some.samples)) // 2, x.shape[1] // 2, _MOST_STORED_VALUES // x.shape[1])
    folds = some.inner_folds()
    parts = [_split(state | _subspace(fold, most), fold.x_test) for fold, _ in folds]
    rounding = _ROUNDING * some.view.x.std(axis=0).max() + 1e-150
    # A row's own peak must not raise the noise that it is measured against.
    others = [_joined(parts[:place] + parts[place + 1 :]) for place in range(len(parts))]
    usual = [state | _usual_residuals(rest, rounding, follows_axis) for rest in others]
    own = np.vstack(list(map(_statistics, usual, parts)))
    state |= _subspace(some, most) | _usual_residuals(_joined(parts), rounding, follows_axis)
    state["limits"] = _limits(own, rounding)
    state["shape_limits"] = state["limits"]
    state["flat"] = bool(x.shape[1] > 4 and np.ptp(x, axis=1).min() > 0)

    held_out = np.empty((len(data.rows), len(Symptom)))
    held_out[chosen[np.concatenate([places for _, places in folds])]] = own
    further = np.setdiff1d(np.arange(len(data.rows)), chosen)
    for part in chunks(len(further), x.shape[1]) if len(further) else ():
        held_out[further[part]] = statistics(state, data.subset(further[part]).x)
    return FittedDomain(state, held_out)


def statistics(domain: State, x: np.ndarray) -> np.ndarray:
    """Return a column for each `Symptom`. Where channels have no order, those that need one are 0."""
    return _statistics(domain, _split(domain, x / domain["scale"]))


def with_causes(domain: State, ratios: np.ndarray) -> np.ndarray:
    """Return the ratios, with too large a residual also laid to a spike or a fringe that it has the shape of.

    Those two are measured against the residual's own size, so they stop growing.
    """
    found, channels = ratios.copy(), domain["ordered_channels"]
    size = ratios[:, [Symptom.BROAD, Symptom.MEDIUM, Symptom.FINE]].max(axis=1)
    for symptom, places in ((Symptom.SPIKE, channels), (Symptom.FRINGE, channels / 2)) if channels else ():
        # Noise alone peaks at about the root of twice the logarithm of the number of places.
        clear = max(np.sqrt(_CLEAR_SHARE * places), np.sqrt(2 * np.log(places)) + (symptom == Symptom.SPIKE))
        stands_out = ratios[:, symptom] * domain["limits"][symptom] > min(clear, domain["shape_limits"][symptom])
        found[:, symptom] = np.maximum(ratios[:, symptom], size * stands_out)
    return found


def widened(domain: State, x: np.ndarray) -> State:
    """Return the domain with room for these spectra."""
    found = statistics(domain, x)
    return domain | {"limits": np.maximum(domain["limits"], _MARGIN * np.maximum(found.max(axis=0), _far(found)))}


def baselines(domain: State) -> np.ndarray:
    """Return an offset of 1, and a slope from -1 to 1, as two rows."""
    shapes, channels = np.zeros((2, len(domain["scale"]))), domain["ordered_channels"]
    shapes[0, :channels], shapes[1, :channels] = 1, np.linspace(-1, 1, channels)
    return shapes


def derivative(domain: State, x: np.ndarray) -> np.ndarray:
    """Return what a shift of one channel adds to each spectrum."""
    own, extras = x[:, : domain["ordered_channels"]], x[:, domain["ordered_channels"] :]
    inner = 0.5 * (own[:, 2:] - own[:, :-2])
    return np.hstack([own[:, 1:2] - own[:, :1], inner, own[:, -1:] - own[:, -2:-1], 0 * extras])


def _channel_scales(x: np.ndarray, layout: Layout) -> np.ndarray:
    """Return a divisor for each column, which is 1 for the channels of a spectrum or an image."""
    spread, scale = x.std(axis=0), np.ones(x.shape[1])
    if not (layout.ordered or layout.shape) and x.shape[1] < _TABLE_CHANNELS:
        scale = spread
    elif layout.extras:
        scale[layout.channels :] = spread[layout.channels :] / max(spread[: layout.channels].mean(), 1e-300)
    return np.where(scale > 0, scale, 1.0)


def _subspace(data: Training, most: int) -> State:
    pca = data.pca()
    variances = pca.singular**2 / len(data.rows)
    count = max(1, min(most, len(variances) - 1))
    left_over = variances[count:].sum() / max(1, len(pca.mean) - count)
    return {
        "mean": pca.mean,
        "loadings": in_single_precision(pca.directions(np.eye(count))),
        "spread": np.sqrt(variances[:count]),
        "floor": float(_SOFTNESS * max(left_over, _ROUNDING**2 * variances[0])),
    }


def _split(domain: State, x: np.ndarray) -> _Parts:
    loadings, variances = domain["loadings"], domain["spread"] ** 2
    explained = variances / (variances + domain["floor"])

    def unexplained(rows: np.ndarray) -> np.ndarray:
        return rows - (rows @ loadings * explained) @ loadings.T

    centred, amounts = x - domain["mean"], zeros_for(x, 3)
    if domain["ordered_channels"]:
        # A baseline is measured by itself and taken out, so that a harmless one raises no other alarm.
        shapes = baselines(domain)
        filters = unexplained(shapes)
        amounts[:, 1:] = centred @ np.linalg.lstsq(filters @ shapes.T, filters)[0].T
        centred = centred - amounts[:, 1:] @ shapes
    scores = centred @ loadings
    residuals = centred - (scores * explained) @ loadings.T
    if domain["ordered_channels"]:
        slopes = derivative(domain, x)
        visible = np.vecdot(slopes, slopes) - (slopes @ loadings) ** 2 @ explained
        amounts[:, 0] = np.vecdot(residuals, slopes) / np.maximum(visible, domain["floor"])
    squares = scores**2 / (variances + domain["floor"])
    sizes = np.column_stack([squares[:, :_LEADING_COMPONENTS].mean(axis=1), squares.mean(axis=1)])
    return _Parts(residuals, np.sqrt(sizes), amounts)


def _joined(parts: list[_Parts]) -> _Parts:
    return _Parts(*map(np.concatenate, zip(*parts, strict=True)))


def _smoothed(values: np.ndarray, width: int) -> np.ndarray:
    return np.convolve(np.pad(values, width // 2, "edge"), np.ones(width) / width, "valid")


def _usual_residuals(held: _Parts, rounding: float, follows_axis: bool) -> State:
    """Return the residuals' usual size at each channel and frequency. A few wild spectra must not raise it."""
    sizes = np.sqrt((held.residuals**2).mean(axis=1, keepdims=True))
    tamed = held.residuals / np.maximum(sizes / (np.median(sizes) + rounding), 1)
    noise = np.sqrt(_smoothed((tamed**2).mean(axis=0), 3 if follows_axis else 1))
    least = _LEAST_NOISE * np.median(noise) if follows_axis else np.sqrt((noise**2).mean())
    noise = np.maximum(noise, max(least, rounding))
    usual: State = {"noise": noise, "usual_amounts": np.median(held.amounts, axis=0)}
    if follows_axis:
        power = _smoothed((np.abs(np.fft.rfft(tamed / noise)) ** 2).mean(axis=0), 5)
        usual["power"] = np.maximum(power, len(noise) * (rounding / np.median(noise)) ** 2)
    return usual


def _statistics(domain: State, parts: _Parts) -> np.ndarray:
    found = zeros_for(parts.residuals, len(Symptom))
    relative = parts.residuals / domain["noise"]
    found[:, [Symptom.EXTREME, Symptom.UNUSUAL]] = parts.scores
    found[:, [Symptom.SHIFT, Symptom.OFFSET, Symptom.SLOPE]] = np.abs(parts.amounts - domain["usual_amounts"])
    level = np.sqrt(np.vecdot(relative, relative) / relative.shape[1])
    if domain["ordered_channels"]:
        waves = np.fft.rfft(relative)
        power = (waves.real**2 + waves.imag**2) / domain["power"]
        bands = np.split(power, [round(edge * power.shape[1]) for edge in BAND_EDGES[1:-1]], axis=1)
        found[:, [Symptom.BROAD, Symptom.MEDIUM, Symptom.FINE]] = np.sqrt(
            np.column_stack([band.mean(axis=1) for band in bands])
        )
        # A peak counts against the spectrum's own level, or every noisy spectrum would have one.
        level = np.sqrt(power.mean(axis=1))
        found[:, Symptom.FRINGE] = np.sqrt(power.max(axis=1)) / np.maximum(level, 1)
    else:
        found[:, Symptom.BROAD] = level
    found[:, Symptom.SPIKE] = np.abs(relative).max(axis=1) / np.maximum(level, 1)
    return found


def _far(found: np.ndarray) -> np.ndarray:
    """Return a point in each column's tail: as many times the ninth decile as that is the median."""
    median, high = np.quantile(found, [0.5, 0.9], axis=0)
    return high * np.minimum(high / np.maximum(median, 1e-300), 2.5)


def _limits(found: np.ndarray, rounding: float) -> np.ndarray:
    least = np.full(len(Symptom), _ROUNDING)
    least[[Symptom.BROAD, Symptom.MEDIUM, Symptom.FINE]] = 1
    least[[Symptom.SPIKE, Symptom.FRINGE]] = np.array([_LEAST_SPIKE, _LEAST_FRINGE]) / _MARGIN
    least[[Symptom.OFFSET, Symptom.SLOPE]] = rounding
    limits = np.maximum(_far(found), least)
    limits *= _MARGIN * np.clip(np.quantile((found / limits).max(axis=1), _ACCEPTED), 1, _MOST_RAISED)
    # A shift looks much like a change in composition, so it does harm long before it stands out as the others do.
    shifts = np.quantile(found[:, Symptom.SHIFT], 0.9)
    limits[Symptom.SHIFT] = max(_SHIFT_IN_DECILES * shifts, _ROUNDING)
    return limits
