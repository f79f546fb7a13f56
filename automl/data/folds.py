"""Split rows for validation without ever parting a group."""

import itertools
import math
from dataclasses import dataclass, field

import numpy as np

Split = tuple[np.ndarray, np.ndarray]
"""Rows to train on and rows to predict."""

FEW_GROUPS = 10
"""Up to this many groups or batches are left out one at a time."""

NESTED_UNITS = 200
"""Up to this many samples or groups, a search can fit noise well enough that its choices need nested validation."""

_BLOCKS = 5
# The nesting runs on at most this many rows.
_NESTED_ROWS = 3000
# Leaving out a pair of blocks must leave at least two groups to learn from.
_FEWEST_NESTED_GROUPS = 4
_TINY_ROWS, _SMALL_ROWS, _LARGE_ROWS, _HUGE_ROWS = 64, 200, 2500, 30_000
_FEWEST_FOLDS = 3
# Large data needs no full rotation: this many held-out rows, of this many samples, measure an error well.
_ENOUGH_ROWS, _ENOUGH_SAMPLES = 1400, 200
# Where more of the training rows than this belong to the scored samples, those are scored a third at a time.
_MOST_WITHHELD = 0.3


@dataclass(frozen=True, eq=False)
class Folds:
    """Splits whose held-out predictions are laid end to end."""

    splits: list[Split]
    description: str
    rows: np.ndarray = field(init=False)
    """The row of each held-out prediction. With repeats, a row comes more than once."""

    def __post_init__(self) -> None:
        # Not on first use: other threads pickle the plan for the workers, so it must never change.
        object.__setattr__(self, "rows", np.concatenate([test for _, test in self.splits]))


@dataclass(frozen=True, eq=False)
class Nesting:
    """The rows in blocks, and a split that leaves out each pair of blocks.

    A row that is held out together with block b is predicted by a model that knows nothing of b. Choices made on such
    predictions can be scored on b.
    """

    block_of_row: np.ndarray
    pairs: Folds
    partner: np.ndarray
    """For each of the pairs' predictions, the other block that was left out with the row's own."""

    @property
    def blocks(self) -> range:
        return range(int(self.block_of_row.max()) + 1)


@dataclass(frozen=True, eq=False, kw_only=True)
class ValidationPlan:
    """All the splits of one search."""

    folds: Folds
    """What every trial is validated on, so that their predictions can be blended."""
    nesting: Nesting | None = None
    """For few samples: further splits that every trial is validated on."""
    across_batches: Folds | None = None
    """Where the folds mix batches: splits that leave whole batches out, for the members of the blend."""

    @property
    def description(self) -> str:
        """How the headline figure is validated."""
        return (self.across_batches or self.folds).description


def split_groups(groups: np.ndarray, count: int, seed: int, strata: np.ndarray | None = None) -> list[Split]:
    """Return folds of about equal size. With `strata` (class numbers), each class is spread over the folds."""
    _, first, group, sizes = np.unique(groups, return_index=True, return_inverse=True, return_counts=True)
    count = min(count, len(sizes))
    kinds = np.zeros(len(sizes), dtype=int) if strata is None else strata[first]
    order = np.random.default_rng(seed).permutation(len(sizes))
    order = order[np.argsort(-sizes[order], kind="stable")]
    total, held = [0] * count, [[0] * count for _ in range(kinds.max() + 1)]
    fold_of = np.empty(len(sizes), dtype=int)
    for member, size, kind in zip(order.tolist(), sizes[order].tolist(), kinds[order].tolist(), strict=True):
        # The fold with the least of this class, and of those the smallest.
        fold_of[member] = fold = min(zip(held[kind], total, range(count), strict=True))[2]
        total[fold] += size
        held[kind][fold] += size
    folds = fold_of[group]
    return [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in range(count)]


def folds_needed(rows: int, count: int) -> int:
    """Return how many of `count` folds hold out enough rows."""
    return count if rows <= _LARGE_ROWS else min(count, math.ceil(_ENOUGH_ROWS * count / rows))


def inner_units(groups: np.ndarray, samples: np.ndarray, fewest_groups: int) -> np.ndarray:
    """Return what an inner split keeps whole: the groups, unless they are too few or share samples."""
    pairs = samples * (groups.max() + 1) + groups
    samples_recur = len(np.unique(pairs)) > len(np.unique(samples))
    return samples if samples_recur or len(np.unique(groups)) < fewest_groups else groups


def plan_folds(groups: np.ndarray, samples: np.ndarray, strata: np.ndarray | None, seed: int) -> Folds:
    """Return the folds for groups that are samples, of which a part may stand for all."""
    rows, units = len(groups), len(np.unique(groups))
    if units <= FEW_GROUPS:
        return plan_batch_folds(groups, samples, strata, seed, "groups")
    count = 10 if rows <= _SMALL_ROWS or rows > _HUGE_ROWS else 5
    needed = max(folds_needed(rows, count), math.ceil(_ENOUGH_SAMPLES * count / units))
    if rows > _HUGE_ROWS and needed >= _FEWEST_FOLDS:
        count = needed = _FEWEST_FOLDS
    splits = split_groups(groups, count, seed, strata)[:needed]
    description = f"{count}-fold cross-validation"
    if needed < count:
        description = f"{sum(len(test) for _, test in splits):,} rows held out, in {len(splits)} of {count} folds"
    elif rows <= _TINY_ROWS:
        splits += split_groups(groups, count, seed + 1, strata)
        description += ", twice"
    return Folds(_without_scored_samples(splits, samples, seed), description)


def plan_batch_folds(
    batches: np.ndarray, samples: np.ndarray, strata: np.ndarray | None, seed: int, noun: str = "batches"
) -> Folds:
    """Return folds that score every batch, however many rows there are."""
    rows, units = len(batches), len(np.unique(batches))
    if units <= FEW_GROUPS:
        splits, description = split_groups(batches, units, seed), f"each of {units} {noun} left out in turn"
    else:
        count = 10 if rows <= _SMALL_ROWS else 5 if rows <= _HUGE_ROWS else _FEWEST_FOLDS
        splits, description = split_groups(batches, count, seed, strata), f"{units} {noun} left out in {count} folds"
    return Folds(_without_scored_samples(splits, samples, seed), description)


def _without_scored_samples(splits: list[Split], samples: np.ndarray, seed: int) -> list[Split]:
    """Where samples recur across groups, train on none of those being scored."""
    found = []
    for train, test in splits:
        parts = [test]
        if np.isin(samples[train], samples[test]).mean() > _MOST_WITHHELD:
            parts = [test[third] for _, third in split_groups(samples[test], 3, seed)]
        found += [(train[~np.isin(samples[train], samples[part])], part) for part in parts]
    return found


def plan_nesting(
    groups: np.ndarray, samples: np.ndarray, strata: np.ndarray | None, seed: int, *, known: np.ndarray
) -> Nesting | None:
    """Return the nesting, if any target rests on few samples or groups. `known` has shape (rows, targets)."""
    units = inner_units(groups, samples, _FEWEST_NESTED_GROUPS)
    # Among very many rows of separate samples, a part of them would choose other models than all of them do.
    counted = units if len(units) <= _NESTED_ROWS else samples
    if min(len(np.unique(counted[rows])) for rows in known.T) > NESTED_UNITS:
        return None
    used = np.random.default_rng(seed).permutation(len(units)) < _NESTED_ROWS
    block_of_row = np.empty(len(units), dtype=int)
    for block, (_, rows) in enumerate(split_groups(units, _BLOCKS, seed, strata)):
        block_of_row[rows] = block
    splits, partners = [], []
    for one, other in itertools.combinations(range(block_of_row.max() + 1), 2):
        held = np.isin(block_of_row, (one, other)) & used
        splits.append((np.flatnonzero(used & ~held), np.flatnonzero(held)))
        partners.append(np.where(block_of_row[held] == one, other, one))
    return Nesting(block_of_row, Folds(splits, "each pair of blocks left out"), np.concatenate(partners))


@dataclass(frozen=True, eq=False)
class QuickSplits:
    """The few of a plan's splits on which a candidate shows whether it is worth all of them."""

    folds: Folds
    places: np.ndarray
    """Where their predictions stand among those of the plan's folds or, with nesting, of its pairs."""
    partner: np.ndarray | None
    """With nesting: for each prediction, the block that it knows nothing of."""

    @classmethod
    def of(cls, plan: ValidationPlan) -> "QuickSplits":
        if plan.nesting is None:
            train, test = plan.folds.splits[0]
            places = np.arange(0, len(test), math.ceil(len(test) / _ENOUGH_ROWS))
            return cls(Folds([(train, test[places])], "one split"), places, None)
        pairs, partner = plan.nesting.pairs.splits, plan.nesting.partner
        own_places = np.split(np.arange(len(partner)), np.cumsum([len(test) for _, test in pairs])[:-1])
        chosen, unserved = [], set(partner.tolist())
        while unserved:
            gains = [len(unserved.intersection(partner[own].tolist())) for own in own_places]
            chosen.append(best := int(np.argmax(gains)))
            unserved -= set(partner[own_places[best]].tolist())
        places = np.concatenate([own_places[pair] for pair in chosen])
        return cls(Folds([pairs[pair] for pair in chosen], "each block left out once"), places, partner[places])
