"""What looks wrong in a table, in words."""

from collections import Counter

import numpy as np

from automl.data.cells import MISSING
from automl.data.dataset import Dataset
from automl.data.replicates import same_value
from automl.data.table import Table
from automl.errors import listing
from automl.wording import counted

_CODES_FOR_NO_CLASS = ("?", "-9", "-99", "-999", "-9999", "999", "9999")


def repeats_a_channel(table: Table, name: str) -> bool:
    """Whether a column is, row by row, almost one of the channels."""
    values = table.quantities(name).values[:200, None]
    values[~np.isfinite(values)] = np.nan
    gaps = np.where(np.isfinite(table.spectra[:200]), table.spectra[:200], np.nan) - values
    return bool(((gaps.std(axis=0) < 0.1 * values.std()) & (np.abs(gaps.mean(axis=0)) < values.std())).any())


def measured_range(spectra: np.ndarray) -> slice:
    """The channels left when zero padding that differs by row is cut from both ends."""

    def padding(block: np.ndarray) -> int:
        present = block != 0
        zeros = present.argmax(axis=1)[present.any(axis=1)]
        if not len(zeros) or zeros.min() == zeros.max() or zeros.max() > 0.4 * block.shape[1]:
            return 0
        # Counts, sparse spectra and images are zero inside too; there a zero is a measurement.
        inside = present[:, zeros.max() : block.shape[1] // 2]
        return int(zeros.max()) if inside.mean() > 0.999 and zeros.max() > 1 else 0

    return slice(padding(spectra), spectra.shape[1] - padding(spectra[:, ::-1]))


def spectrum_findings(x: np.ndarray, axis: np.ndarray, ids: list[str]) -> list[str]:
    found = []
    if x.shape[1] > 2 and len(flat := np.flatnonzero(np.ptp(x, axis=1) == 0)):
        found.append(f"Flat spectra: {listing(ids[row] for row in flat)}.")
    if len(x) > 2 and len(dead := np.flatnonzero(np.ptp(x, axis=0) == 0)):
        found.append(f"Dead channels, the same in every row: {listing((f'{axis[i]:g}' for i in dead), 5)}.")
    if len(twins := same_value([hash(row.tobytes()) for row in x])):
        pairs = listing((f"{ids[one]} = {ids[other]}" for one, other in twins), 4)
        found.append(f"{counted(len(twins), 'duplicate spectrum')}, each kept in one fold with its twin: {pairs}.")
    return found


def target_findings(data: Dataset) -> list[str]:
    found = []
    if (samples := data.samples.max() + 1) < 30:
        found.append(f"Only {samples} independent samples: the model and its error estimate are uncertain.")
    if data.classes is None:
        for name, missing in zip(data.targets, np.isnan(data.y).sum(axis=0), strict=True):
            if missing:
                found.append(f"{name} is missing in {counted(missing, 'row')}. The other targets there still count.")
        return found
    for name, member in zip(data.classes, data.y.T, strict=True):
        if (count := len(np.unique(data.groups[member > 0]))) < 5:
            found.append(f"Class '{name}' is in only {count} of the samples or groups: too few to learn or validate.")
    spellings = Counter(name.casefold() for name in data.classes)
    if alike := [name for name in data.classes if spellings[name.casefold()] > 1]:
        found.append(f"Labels that differ only in letter case count as different classes: {listing(alike)}.")
    if blanks := [f"'{name}'" for name in data.classes if name.casefold() in MISSING or name in _CODES_FOR_NO_CLASS]:
        found.append(f"Counted as a class: {listing(blanks)}. If that means unknown, leave those cells blank.")
    return found
