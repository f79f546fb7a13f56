"""Give a fitted calibration its intervals and its domain."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from automl.data.dataset import Dataset
from automl.fitting.preprocess import preprocess
from automl.fitting.slots import slot_inputs
from automl.fitting.view import View
from automl.model import intervals
from automl.model.calibration import Calibration
from automl.model.domain import check, tolerance
from automl.model.domain.membership import fit_membership
from automl.model.domain.spectral import FittedDomain
from automl.model.importance import probed_values
from automl.plugin.records import State
from automl.selection.records import Selection
from automl.selection.screening import training_of

# A disturbance is harmless to a classifier while it moves its probabilities by less than this.
_HARMLESS_PROBABILITY = 0.02
# A symptom is usual up to this quantile of the held-out spectra.
_USUAL = 0.95
# Members disagree once their spread is this multiple of its ninth decile, and this multiple of the error.
_SPREAD_FACTOR, _LEAST_SPREAD_IN_ERRORS = 3, 1.5
# The class check keeps this many spectra, or the second number if they have more channels than that.
_CLASS_ROWS, _WIDE_CLASS_ROWS = 3000, 1000
# Rough seconds for all of this, for each channel of the probes, and for each product in the class check.
_USUAL_SECONDS, _SECONDS_PER_CHANNEL, _SECONDS_PER_PRODUCT = 0.05, 1e-4, 5e-10
_SECONDS_PER_PROBED_VALUE = 2e-7


def trust_seconds(data: Dataset) -> float:
    """Return about how long `with_trust` and the measuring of the model's importances take."""
    rows, channels = min(len(data.x), _class_rows(data.x.shape[1])), data.x.shape[1]
    products = rows * min(rows, channels) ** 2 if data.classes else 0
    probes = _SECONDS_PER_CHANNEL * channels * data.layout.ordered + _SECONDS_PER_PROBED_VALUE * probed_values(
        data.layout
    )
    return _USUAL_SECONDS + probes + _SECONDS_PER_PRODUCT * products


def with_trust(model: Calibration, selections: Sequence[Selection], data: Dataset, domain: FittedDomain) -> Calibration:
    """`model` has its members, and the domain of the spectra alone."""
    errors = np.array([own.estimate.get("rmse", 0.0) for own in selections])
    state = _with_tolerances(model, data, domain, errors)
    if data.classes:
        return replace(model, domain=state | {"membership": _membership(model, data)})
    ratios = domain.held_out / state["limits"]
    state["usual_ratios"] = np.quantile(ratios, _USUAL, axis=0)
    widths, half_widths, spread_limits = [], [], []
    for target, selection in enumerate(selections):
        rows, own = selection.held_out.rows, selection.held_out.errors[:, 0]
        signs = check.signs(state, ratios[rows], target, level=data.y[rows, target] + own, spread=selection.spreads)
        shape, half_width = intervals.fit_widths(signs, own, data.samples[rows], selection.batches)
        widths.append(shape)
        half_widths.append(half_width)
        spread_limits.append(_SPREAD_FACTOR * np.quantile(selection.spreads, 0.9))
    state["spread_limits"] = np.maximum(spread_limits, _LEAST_SPREAD_IN_ERRORS * errors) + 1e-9 * np.nanstd(
        data.y, axis=0
    )
    state = check.with_target_range(state, data.y, np.array(half_widths))
    return replace(model, domain=state, widths=widths, half_widths=np.array(half_widths))


def _with_tolerances(model: Calibration, data: Dataset, domain: FittedDomain, errors: np.ndarray) -> State:
    ordinary = np.flatnonzero(domain.ratios.max(axis=1) <= np.median(domain.ratios.max(axis=1)))
    spectra = data.x[np.random.default_rng(0).choice(ordinary, tolerance.PROBES)].astype(float)
    before = model.blend(spectra).values
    harmless = _HARMLESS_PROBABILITY if data.classes else tolerance.HARMLESS_SHARE * errors + 1e-300

    @np.errstate(all="ignore")
    def harm(disturbed: np.ndarray) -> np.ndarray:
        try:
            moves = (model.blend(disturbed).values - before) / harmless
        except (ArithmeticError, ValueError):
            # A member that cannot even predict such spectra is not to be trusted with them.
            return np.full(before.shape[1], np.inf)
        return np.sqrt((moves**2).mean(axis=0))

    return dict(tolerance.with_tolerances(domain.state, spectra, harm))


def _class_rows(channels: int) -> int:
    return _CLASS_ROWS if channels <= _WIDE_CLASS_ROWS else _WIDE_CLASS_ROWS


def _membership(model: Calibration, data: Dataset) -> State | None:
    """The classes are compared as the heaviest member sees them."""
    leading, whole = model.members[0], training_of(data)
    order = np.random.default_rng(0).permutation(len(data.x))
    # Each class gives its rows in turn, so that a rare one keeps all of its own.
    turns = np.cumsum(data.y[order], axis=0)[data.y[order] > 0]
    width = slot_inputs(leading.fitted, data.x[:1].astype(float)).shape[1]
    some = whole.subset(np.sort(order[np.argsort(turns, kind="stable")[: _class_rows(width)]]))
    some = replace(some, view=View(some.x, data.layout), rows=np.arange(len(some.rows)))
    return fit_membership(*preprocess(some, leading.candidate["transforms"]))
