"""Find the column that says in which batch, lot, season or instrument each row was measured."""

import re
from dataclasses import dataclass

import numpy as np

from automl.data.cells import MISSING
from automl.data.replicates import MIN_SAMPLES, MOST_SCANS, connect, same_value
from automl.data.table import Table
from automl.errors import UserError, listing

_BLANK = "(blank)"
_TIME_OF_DAY = re.compile(r"(^|[ T])\d{1,2}:\d\d.*")
# With more values than this per sample, a column names samples rather than batches.
_MOST_BATCHES_PER_SAMPLE = 0.8
# Leaving out the largest batch must leave this share of the samples, or the figure would only show their lack.
_LEAST_REMAINDER = 0.15
# Columns are compared on this many rows, channels and principal components.
_COMPARED_ROWS, _COMPARED_CHANNELS, _COMPARED_COMPONENTS = 2000, 200, 10
# A target with this share of its variance between batches has, in effect, one level per batch.
_CONFOUNDED_SHARE = 0.9


class UnusableBatches(UserError):
    def __init__(self, column: str, reason: str) -> None:
        super().__init__(f"--batch '{column}' cannot show the error on a new batch: {reason}.")
        self.reason = reason


@dataclass(frozen=True, eq=False)
class Batches:
    column: str
    names: list[str]
    numbers: np.ndarray
    """For each row, its batch's place in `names`."""

    @classmethod
    def of_groups(cls, column: str, cells: list[str], groups: np.ndarray) -> "Batches":
        """Name each group after its first row."""
        _, first_rows, numbers = np.unique(groups, return_index=True, return_inverse=True)
        return cls(column, [cells[row] for row in first_rows], numbers)


def _read(table: Table, column: str) -> Batches:
    """Return a column's batches. Letter case and the time of day play no part, and all blanks are one batch."""
    cells = [_TIME_OF_DAY.sub("", cell) for cell in table.columns[column]]
    cells = [_BLANK if cell.casefold() in MISSING else cell for cell in cells]
    return Batches.of_groups(column, cells, connect(len(cells), same_value([cell.casefold() for cell in cells])))


def _why_unusable(batches: Batches, samples: np.ndarray) -> str | None:
    count, sample_count = len(batches.names), len(np.unique(samples))
    if count < 2:
        return "it has one value"
    if count > _MOST_BATCHES_PER_SAMPLE * sample_count and len(samples) / count <= MOST_SCANS:
        return "nearly every sample has a value of its own"
    remainder = len(np.unique(samples[batches.numbers != np.bincount(batches.numbers).argmax()]))
    if remainder < max(MIN_SAMPLES, _LEAST_REMAINDER * sample_count):
        return f"only {remainder} samples lie outside its largest batch"
    return None


def _why_too_blank(batches: Batches) -> str | None:
    """As when only the newer of two files has dates. The rest are of many batches, and must not be left out as one."""
    blank = _BLANK in batches.names and np.mean(batches.numbers == batches.names.index(_BLANK)) > 0.5
    return "most of its cells are blank" if blank else None


def named_batches(table: Table, column: str, samples: np.ndarray) -> Batches:
    batches = _read(table, column)
    if reason := _why_unusable(batches, samples):
        raise UnusableBatches(column, reason)
    return batches


def guess_batches(
    table: Table, columns: list[str], x: np.ndarray, y: np.ndarray, samples: np.ndarray, notes: list[str]
) -> Batches | None:
    """Return the batches of the column, of those given, in which the spectra and targets differ most."""
    usable = []
    for batches in (_read(table, column) for column in columns):
        if reason := _why_unusable(batches, samples) or _why_too_blank(batches):
            notes.append(f"'{batches.column}' is not used as the batch: {reason}.")
        else:
            usable.append(batches)
    if len(usable) <= 1:
        return usable[0] if usable else None
    rows = np.random.default_rng(0).permutation(len(x))[:_COMPARED_ROWS]
    spectra = x[rows, :: 1 + x.shape[1] // _COMPARED_CHANNELS].astype(float)
    scores = np.linalg.svd(spectra - spectra.mean(axis=0), full_matrices=False)[0][:, :_COMPARED_COMPONENTS]
    traits = np.hstack([scores, y[rows]]).T
    return max(usable, key=lambda own: sum(_share_between(trait, own.numbers[rows]) for trait in traits))


def _share_between(values: np.ndarray, batches: np.ndarray) -> float:
    """Return the share of the variance that lies between batches, less what chance gives (adjusted R²)."""
    known = ~np.isnan(values)
    _, batch, sizes = np.unique(batches[known], return_inverse=True, return_counts=True)
    values = values[known]
    if len(values) <= len(sizes) or not values.var():
        return 0.0
    inside = values - (np.bincount(batch, values) / sizes)[batch]
    return float(1 - inside @ inside / (len(values) - len(sizes)) / values.var(ddof=1))


def confounded_classes(batches: Batches, y: np.ndarray, classes: list[str]) -> list[str]:
    """Return a sentence on the classes that live in one batch alone, if there are any."""
    homes = {name: np.unique(batches.numbers[member > 0]) for name, member in zip(classes, y.T, strict=True)}
    alone = [f"'{name}' (in {batches.names[home[0]]})" for name, home in homes.items() if len(home) == 1]
    if not alone:
        return []
    return [
        f"These classes are each in one batch of '{batches.column}' alone, so the class and the batch cannot be told "
        f"apart: {listing(alone)}. Their rows count as wrong for a new batch. Measure each class in several batches."
    ]


def confounded_levels(batches: Batches, values: np.ndarray, target: str) -> list[str]:
    """Return a sentence on the levels of a target that live in one batch alone, if there are any."""
    known = ~np.isnan(values)
    values, numbers = values[known], batches.numbers[known]
    present, sizes = np.unique(numbers, return_counts=True)
    if len(present) == 1:
        where = f"{target} is known in one batch of '{batches.column}' alone, so its figure is not for a new batch, and"
    elif (share := _share_between(values, numbers)) >= _CONFOUNDED_SHARE:
        where = f"Each batch of '{batches.column}' has its own level of {target} ({share:.0%} of its variance), so"
    elif apart := [batches.names[n] for n in present[sizes >= MIN_SAMPLES] if _alone(values, numbers == n)]:
        where = f"In {batches.column} {listing(apart)}, {target} has a level that no other batch has, so"
    else:
        return []
    return [f"{where} the level and the batch cannot be told apart. Measure each level in several batches."]


def _alone(values: np.ndarray, inside: np.ndarray) -> bool:
    """Return whether no other row has a value in the range of those inside."""
    others = values[~inside]
    return not ((others >= values[inside].min()) & (others <= values[inside].max())).any()
