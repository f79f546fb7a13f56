"""Raise the limit on each kind of disturbance for as long as it does not move this model's predictions."""

from collections.abc import Callable

import numpy as np

from automl.fitting.arrays import zeros_for
from automl.model.domain.spectral import BAND_EDGES, Symptom, baselines, derivative, statistics
from automl.plugin.records import State

Harm = Callable[[np.ndarray], np.ndarray]
"""How far some disturbed spectra move each output, as a multiple of what is harmless."""

PROBES = 16
"""The number of spectra that are disturbed."""

HARMLESS_SHARE = 0.4
"""A disturbance is harmless while it moves predictions by under this share of their error."""

_LARGEST_FACTOR, _TRIES = 1e6, 2
# Past its limit a spectrum is flagged, and its interval need not grow any further.
_LARGEST_RATIO = 1.0
# The next size is aimed at this share of the allowed harm.
_AIM = 0.8
# Where a spike or a fringe falls decides its harm, and the probes fall at random, so theirs counts this many times.
_LOCAL_HARM = 2
_BANDS = (Symptom.BROAD, Symptom.MEDIUM, Symptom.FINE)


def with_tolerances(domain: State, spectra: np.ndarray, harm: Harm) -> State:
    """`spectra` are some of the calibration's. The two limits on the components' scores are never raised.

    Where a symptom does harm even at its limit, the result's `harm` says how much, for each output.
    """
    if not domain["ordered_channels"]:
        return domain
    limits, at_limits = domain["limits"].copy(), {}
    for symptom, pattern in _patterns(domain, spectra).items():
        at_limit = pattern * _size_at_limit(domain, symptom, pattern)
        allowed = 1 / _LOCAL_HARM if symptom in (Symptom.SPIKE, Symptom.FRINGE) else 1
        at_limits[symptom] = first = harm(spectra + at_limit)
        if first.max() < allowed:
            limits[symptom] *= _tolerated_factor(harm, spectra, at_limit, allowed, float(first.max()) / allowed)
    harms = np.zeros((len(Symptom), len(first)))
    for symptom, own in at_limits.items():
        harms[symptom] = np.where(np.isfinite(own), own, 0)
    return domain | {"limits": limits, "harm": harms}


def _tolerated_factor(harm: Harm, spectra: np.ndarray, at_limit: np.ndarray, allowed: float, share: float) -> float:
    """Return the multiple of a limit that does the allowed harm, of which the limit itself does `share`."""
    harmless = 1.0
    for _ in range(_TRIES):
        if share > _AIM or harmless == _LARGEST_FACTOR:
            break
        # Harm grows about in proportion.
        factor = min(_AIM * harmless / (share + 1e-300), _LARGEST_FACTOR)
        share = float(harm(spectra + factor * at_limit).max()) / allowed
        if not share <= 1:
            # It may also have levelled off, so the step back is longer than proportion would have it.
            return max(harmless, factor / share**2) if np.isfinite(share) else harmless
        harmless = factor
    return harmless


def likely_harm(domain: State, ratios: np.ndarray, output: int) -> np.ndarray:
    """Return the error that each spectrum's symptoms add, as far as they pass what is usual, in multiples of RMSE."""
    if "harm" not in domain:
        return zeros_for(ratios)
    excess = np.maximum(np.minimum(ratios, _LARGEST_RATIO) ** 2 - domain["usual_ratios"] ** 2, 0)
    return HARMLESS_SHARE * np.sqrt(excess @ domain["harm"][:, output] ** 2)


def _patterns(domain: State, spectra: np.ndarray) -> dict[Symptom, np.ndarray]:
    """Return, for each symptom, a disturbance of each spectrum that shows it."""
    rng, (rows, width), channels = np.random.default_rng(0), spectra.shape, domain["ordered_channels"]
    signs = (-1.0) ** np.arange(rows)[:, None]
    offset, slope = baselines(domain)
    patterns = {Symptom.OFFSET: signs * offset, Symptom.SLOPE: signs * slope}
    patterns[Symptom.SHIFT] = signs * derivative(domain, spectra)
    patterns[Symptom.SPIKE] = (np.arange(width) == rng.integers(channels, size=(rows, 1))).astype(float)
    # Half a turn for each channel is the highest frequency. Slow fringes are as likely as quick ones.
    turns = np.pi * (4 / channels) ** rng.random((rows, 1))
    patterns[Symptom.FRINGE] = offset * np.sin(turns * np.arange(width) + rng.uniform(0, 2 * np.pi, (rows, 1)))
    white = np.fft.rfft(rng.normal(size=(rows, width)))
    frequencies = np.arange(white.shape[1]) / white.shape[1]
    for symptom, low, high in zip(_BANDS, BAND_EDGES, BAND_EDGES[1:], strict=False):
        patterns[symptom] = offset * np.fft.irfft(white * (frequencies >= low) * (frequencies < high), width)
    return patterns


def _size_at_limit(domain: State, symptom: Symptom, pattern: np.ndarray) -> float:
    """Return the multiple of a pattern at which its symptom typically reaches the limit."""
    limit = float(domain["limits"][symptom])
    if symptom in (Symptom.SHIFT, Symptom.OFFSET, Symptom.SLOPE):
        return limit
    # So small a disturbance leaves the spectrum's level under 1, where every statistic is proportional to it.
    small = 0.1 * float(np.median(domain["noise"])) / np.sqrt(pattern.shape[1])
    found = statistics(domain, domain["mean"] * domain["scale"] + small * pattern)[:, symptom]
    return small * limit / (float(np.median(found)) + 1e-300)
