"""Before a search: find bad scans and wrong lab values, and set aside those that would spoil the model."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from automl.data.dataset import Dataset, SetAside
from automl.data.targets import far_value_warnings
from automl.errors import listing
from automl.fitting.training import Training
from automl.fitting.view import View
from automl.model.domain.spectral import REASONS, FittedDomain, Symptom, fit_domain, with_causes
from automl.selection.leave_one_out import Kernel, kernels
from automl.selection.wrong_values import Judge, Judgement

LAB_VALUE = "lab value"
# With fewer samples, the others cannot show that one is wrong.
_FEWEST_SAMPLES = 20
# The quick models are fitted to this many samples, and judge this many more at a time.
_FITTED_SAMPLES, _JUDGED_SAMPLES, _MOST_CHANNELS = 600, 2000, 4000
# A scan is bad from this multiple of a symptom's limit.
_BAD_SCAN = 1.3
_SCAN_SYMPTOMS = [Symptom.SPIKE, Symptom.FRINGE, Symptom.FINE]
_FEWEST_BATCHES = 3
_LISTED = 30


@dataclass(frozen=True, eq=False)
class Screened:
    data: Dataset
    domain: FittedDomain


def training_of(data: Dataset) -> Training:
    """Return all the spectra, whichever targets they have. Its inner folds leave out batches, if there are enough."""
    enough = data.batches is not None and len(data.batches.names) >= _FEWEST_BATCHES
    groups = data.batches.numbers if data.batches and enough else data.groups
    rows, y = np.arange(len(data.x)), np.nan_to_num(data.y)
    return Training(View(data.x, data.layout), rows, y, data.classes is not None, groups, data.samples)


def screen(data: Dataset, robust: bool = True) -> Screened:
    """Return the data with its findings and, if `robust`, without the values that would mislead a search."""
    domain = fit_domain(training_of(data))
    faults, findings, warnings, set_aside = (
        bad_scans(domain, data.samples),
        list(data.findings),
        list(data.warnings),
        [],
    )
    if faults:
        names = data.scan_names()
        named = (f"{names[row]} ({fault})" for row, fault in faults.items())
        findings.append(f"Bad scans, by their spectra alone: {listing(named, _LISTED)}.")
    if data.classes is None and (doubted := _doubted_values(data, faults)):
        set_aside = doubted if robust else []
        (warnings if robust else findings).extend(_describe(data, doubted, robust))
    y = data.y.copy()
    for value in set_aside:
        y[value.row, value.target] = np.nan
    if data.classes is None and data.odd_values != "real":
        warnings += far_value_warnings(data.ids, data.targets, y)
    return Screened(replace(data, y=y, set_aside=set_aside, findings=findings, warnings=warnings), domain)


def bad_scans(domain: FittedDomain, samples: np.ndarray) -> dict[int, str]:
    """Return what is wrong with each row that has a spike, fringes or noise."""
    if not domain.state["ordered_channels"] or len(np.unique(samples)) < _FEWEST_SAMPLES:
        return {}
    ratios = with_causes(domain.state, domain.ratios)
    own = ratios[:, _SCAN_SYMPTOMS]
    # Another material is unfamiliar in its broad features too, and more so than in its fine ones.
    own[:, -1] *= ratios[:, Symptom.FINE] > ratios[:, Symptom.BROAD]
    faults = {}
    for row in np.flatnonzero(own.max(axis=1) > _BAD_SCAN).tolist():
        # A spike or a fringe raises the noise too, so they are named first.
        faults[row] = REASONS[_SCAN_SYMPTOMS[int((own[row] > 1).argmax())]]
    return faults


def _doubted_values(data: Dataset, faults: dict[int, str]) -> list[SetAside]:
    # Sound scans with one sample and one set of lab values are judged together; a bad scan is judged alone.
    alone = np.zeros(len(data.x))
    alone[list(faults)] = np.arange(len(faults)) + 1
    keys = np.column_stack([data.samples, alone, np.nan_to_num(data.y, nan=np.inf)])
    _, first, unit = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    order = np.random.default_rng(0).permutation(len(first))
    is_bad = alone[first] > 0
    order = np.concatenate([order[~is_bad[order]], order[is_bad[order]]])
    # Each row's place in that order. The first places are fitted, and none of them is a bad scan.
    places, y = np.argsort(order)[unit], data.y[first[order]]
    count = min(_FITTED_SAMPLES, len(first) - len(faults))
    samples = data.samples[first[order]]
    targets = [target for target, own in enumerate(y[:count].T) if _enough(own, samples[:count])]
    if not targets:
        return []
    fitted = _mean_spectra(data.x, places, 0, count)
    models = [kernel for view in _views(data, fitted) for kernel in kernels(fitted, view)]
    judges = {target: Judge(models, y[:count, target]) for target in targets}
    for start in range(count, len(first), _JUDGED_SAMPLES):
        end = min(start + _JUDGED_SAMPLES, len(first))
        # Only the kernels that some target needs are computed, each once.
        extend = cache(partial(Kernel.extend, rows=_mean_spectra(data.x, places, start, end)))
        for target, judge in judges.items():
            judge.add(extend, y[start:end, target])
    found = (_of_rows(data, target, judge.judgement(), places, faults) for target, judge in judges.items())
    return [value for own in found for value in own]


def _enough(y: np.ndarray, samples: np.ndarray) -> bool:
    return len(np.unique(samples[~np.isnan(y)])) >= _FEWEST_SAMPLES


def _mean_spectra(x: np.ndarray, places: np.ndarray, start: int, end: int) -> np.ndarray:
    """Return the mean spectrum at each of these places, with neighbouring channels summed if there are very many."""
    rows = np.flatnonzero((places >= start) & (places < end))
    in_order = np.argsort(places[rows])
    spectra, scans = x[rows[in_order]].astype(float, copy=False), np.bincount(places[rows] - start)
    if scans.max() > 1:
        spectra = np.add.reduceat(spectra, np.cumsum(scans) - scans) / scans[:, None]
    step = math.ceil(x.shape[1] / _MOST_CHANNELS)
    return np.add.reduceat(spectra, np.arange(0, x.shape[1], step), axis=1) if step > 1 else spectra


def _views(data: Dataset, fitted: np.ndarray) -> list[Callable[[np.ndarray], np.ndarray]]:
    """Return the spectra as they are, and standardised: along each row, or down each column if they have no order."""
    by_row, column_spread = data.layout.ordered and not data.layout.extras, fitted.std(axis=0)

    def standardised(x: np.ndarray) -> np.ndarray:
        x, spread = (x - x.mean(axis=1, keepdims=True), x.std(axis=1, keepdims=True)) if by_row else (x, column_spread)
        return x / np.where(spread > 0, spread, 1)

    return [lambda x: x, standardised]


def _of_rows(
    data: Dataset, target: int, judgement: Judgement, places: np.ndarray, faults: dict[int, str]
) -> list[SetAside]:
    """`places` has each row's place in the judgement."""
    bad_scan = np.isin(np.arange(len(places)), list(faults))
    doubted = judgement.wrong[places] | (judgement.missed[places] & bad_scan)
    return [
        SetAside(
            row=row,
            target=target,
            value=float(data.y[row, target]),
            expected=float(judgement.predicted[places[row]]),
            cause=faults.get(row, LAB_VALUE),
        )
        for row in np.flatnonzero(doubted).tolist()
    ]


def _describe(data: Dataset, values: list[SetAside], robust: bool) -> list[str]:
    sentences, names = [], data.scan_names()
    for target, name in enumerate(data.targets):
        own = [value for value in values if value.target == target]
        wrong = {
            f"{data.ids[value.row]} ({value.value:.10g}, expected about {value.expected:.3g})": None
            for value in own
            if value.cause == LAB_VALUE
        }
        spoilt = [f"{names[value.row]} ({value.cause})" for value in own if value.cause != LAB_VALUE]
        fate = "are given no weight" if robust else "are used all the same"
        if wrong:
            sentences.append(
                f"These lab values of '{name}' contradict their spectra, and {fate}: {listing(wrong, _LISTED)}."
            )
        if spoilt:
            sentences.append(
                f"These bad scans spoil their prediction of '{name}', and {fate}: {listing(spoilt, _LISTED)}."
            )
    return sentences
