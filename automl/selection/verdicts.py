"""What a selection's held-out errors say about the worth of its model."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from automl.data.batches import confounded_classes, confounded_levels
from automl.data.dataset import Dataset
from automl.model import metrics
from automl.selection.records import HeldOut, Selection

SIGNIFICANCE = 0.05
# Under the first share of the variance a model is of no use; under the second, its skill is tested against chance.
LEAST_EXPLAINED, _DOUBTFUL_EXPLAINED = 0.1, 0.5


@dataclass(frozen=True)
class Comparison:
    """A paired t test of two sets of losses, over samples or batches."""

    better: bool
    p_value: float
    units: int

    @property
    def significant(self) -> bool:
        return self.p_value < SIGNIFICANCE


def compare_losses(ours: np.ndarray, theirs: np.ndarray, units: np.ndarray) -> Comparison:
    gain, count = theirs - ours, len(np.unique(units))
    p_value = metrics.p_value(gain.mean(), metrics.standard_error(gain, units), count - 1)
    return Comparison(bool(gain.mean() > 0), 1.0 if p_value is None else p_value, count)


def _y(data: Dataset, target: int, held_out: HeldOut) -> np.ndarray:
    return data.y[held_out.rows][:, data.columns_of(target)]


def compare(data: Dataset, target: int, ours: HeldOut, theirs: HeldOut) -> Comparison:
    """Compare two models that were held out on the same rows."""
    y, classes = _y(data, target, ours), data.classes is not None
    our_losses, their_losses = (metrics.losses(each.errors, y, classes) for each in (ours, theirs))
    return compare_losses(our_losses, their_losses, (data.batches.numbers if data.batches else data.samples)[ours.rows])


def explained(data: Dataset, target: int, held_out: HeldOut) -> float:
    """Return R², which for classes is the Brier skill score."""
    y = _y(data, target, held_out)
    return float(1 - (held_out.errors**2).sum() / (((y - y.mean(axis=0)) ** 2).sum() or np.inf))


def weakness(data: Dataset, target: int, held_out: HeldOut) -> str | None:
    """Return a warning if the model is too poor to use, or if its skill could be chance."""
    name, share, y = data.targets[target], explained(data, target, held_out), _y(data, target, held_out)
    across_batches = data.batches and np.ptp(data.batches.numbers[held_out.rows]) > 0
    subject = f"{name} in a new batch" if across_batches else name
    if share < LEAST_EXPLAINED:
        return f"The spectra tell next to nothing about {subject}: do not use this model for it."
    guessing = ((y - y.mean(axis=0)) ** 2).sum(axis=1)
    against_guessing = compare_losses((held_out.errors**2).sum(axis=1), guessing, data.samples[held_out.rows])
    if share < _DOUBTFUL_EXPLAINED and not against_guessing.significant:
        return f"The skill at {subject} could be chance: do not use this model for it before a test on new samples."
    return None


def warnings_about(data: Dataset, selections: Sequence[Selection]) -> list[str]:
    """Return what qualifies these results: batches that hide a target, and models that are too poor."""
    found = []
    for target, (name, selection) in enumerate(zip(data.targets, selections, strict=True)):
        if data.batches and data.classes:
            found += confounded_classes(data.batches, data.y, data.classes)
        elif data.batches:
            found += confounded_levels(data.batches, data.y[:, target], name)
        found += filter(None, [weakness(data, target, selection.held_out)])
    return found
