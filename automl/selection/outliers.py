"""The calibration's own rows that look like mistakes, each with its likely cause."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from automl.data.dataset import Dataset
from automl.model.domain.spectral import REASONS, FittedDomain, Symptom, with_causes
from automl.model.summary import SetAsideEntry, Suspect
from automl.selection.records import Selection
from automl.selection.screening import LAB_VALUE

RESIDUAL_LIMIT = 4.0
"""In robust standard deviations."""

MOST_SUSPECTS = 100

# The standard deviation of normal errors, as a multiple of their median size.
_SPREAD_PER_MEDIAN = 1.48
# The length of the error of a row that is given a wrong class with 90% certainty.
_CLASS_LIMIT = 0.9 * 2**0.5
# Another scan of the sample counts as well predicted under this share of the limit.
_WELL_PREDICTED = 0.5


@dataclass(frozen=True, eq=False)
class SuspectRows:
    entry: Suspect
    rows: list[int]


def held_out_outputs(data: Dataset, selections: Sequence[Selection]) -> np.ndarray:
    """Return an array like `y`, with NaN where a row was not held out. Of repeated folds, the first counts."""
    outputs = np.full(data.y.shape, np.nan)
    for target, selection in enumerate(selections):
        rows, places = np.unique(selection.held_out.rows, return_index=True)
        cells = rows[:, None], data.columns_of(target)
        outputs[cells] = data.y[cells] + selection.held_out.errors[places]
    return outputs


def suspects(
    data: Dataset, domain: FittedDomain, selections: Sequence[Selection], set_aside: Sequence[SetAsideEntry]
) -> list[SuspectRows]:
    """Return the values that were set aside, then the worst predictions, then spectra that are only unusual."""
    y, outputs = data.y.copy(), held_out_outputs(data, selections)
    misses, ratios = _misses(data, outputs), with_causes(domain.state, domain.ratios)
    causes: dict[tuple[int, int], str] = {}
    for value, entry in zip(data.set_aside, set_aside, strict=True):
        y[value.row, value.target], outputs[value.row, value.target] = value.value, entry["predicted"]
        blamed = "wrong lab value or swapped sample" if value.cause == LAB_VALUE else f"bad scan ({value.cause})"
        causes[value.row, value.target] = f"{blamed}; given no weight"
    missed = np.argwhere(misses > 1)
    for row, target in missed[np.argsort(-misses[misses > 1], kind="stable")][:MOST_SUSPECTS].tolist():
        causes[row, target] = _cause_of_miss(data, ratios[row], misses[data.samples == data.samples[row], target])
    named, worst = {row for row, _ in causes}, ratios.max(axis=1)
    for row in np.argsort(-worst, kind="stable")[: min((worst > 1).sum(), MOST_SUSPECTS)].tolist():
        if row not in named:
            causes[row, int(misses[row].argmax())] = f"unusual spectrum: {_fault(ratios[row])}"

    together = defaultdict(list)
    for (row, target), cause in causes.items():
        together[data.ids[row], target, cause].append(row)
    scans, names, found = Counter(data.ids), data.scan_names(), []
    for (name, target, cause), rows in list(together.items())[:MOST_SUSPECTS]:
        given, predicted = (_worded(data, own[rows].mean(axis=0), target) for own in (y, outputs))
        shown = name if len(rows) == scans[name] else ",".join(names[row] for row in sorted(rows))
        suspect = Suspect(id=shown, target=data.targets[target], value=given, predicted=predicted, cause=cause)
        found.append(SuspectRows(suspect, rows))
    return found


def _misses(data: Dataset, outputs: np.ndarray) -> np.ndarray:
    """Return shape (rows, targets): each error as a multiple of its limit, or 0 where there is none."""
    errors = np.abs(outputs - data.y)
    if data.classes:
        return np.nan_to_num(np.linalg.norm(errors, axis=1, keepdims=True)) / _CLASS_LIMIT
    return np.nan_to_num(errors / (RESIDUAL_LIMIT * _SPREAD_PER_MEDIAN * np.nanmedian(errors, axis=0) + 1e-150))


def _cause_of_miss(data: Dataset, ratios: np.ndarray, misses_of_sample: np.ndarray) -> str:
    if ratios.max() > 1:
        return f"the spectrum: {_fault(ratios)}"
    if ((misses_of_sample > 0) & (misses_of_sample < _WELL_PREDICTED)).any():
        return "this scan: another of the sample is predicted well"
    return f"the {'label' if data.classes else 'lab value'}, or a swapped sample: the spectrum is ordinary"


def _fault(ratios: np.ndarray) -> str:
    """A spike or a fringe raises the other symptoms too, so it is named before them."""
    return REASONS[next((own for own in (Symptom.SPIKE, Symptom.FRINGE) if ratios[own] > 1), int(ratios.argmax()))]


def _worded(data: Dataset, values: np.ndarray, target: int) -> float | str | None:
    if np.isnan(values[target]):
        return None
    return data.classes[values.argmax()] if data.classes else float(f"{values[target]:.10g}")
