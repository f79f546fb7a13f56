"""Split rows for validation without ever parting a group."""

import math
from dataclasses import dataclass

import numpy as np

Split = tuple[np.ndarray, np.ndarray]
"""Rows to train on and rows to predict."""

FEW_GROUPS = 10


def split_groups(groups: np.ndarray, count: int, seed: int, strata: np.ndarray | None = None) -> list[Split]:
    """Folds of about equal size. With `strata` (class numbers), each class is spread over the folds."""
    _, first, group, sizes = np.unique(groups, return_index=True, return_inverse=True, return_counts=True)
    count = min(count, len(sizes))
    kinds = np.zeros(len(sizes), dtype=int) if strata is None else strata[first]
    order = np.random.default_rng(seed).permutation(len(sizes))
    order = order[np.argsort(-sizes[order], kind="stable")]
    total, held = [0] * count, [[0] * count for _ in range(kinds.max() + 1)]
    fold_of = np.empty(len(sizes), dtype=int)
    for member, size, kind in zip(order.tolist(), sizes[order].tolist(), kinds[order].tolist(), strict=True):
        fold_of[member] = fold = min(zip(held[kind], total, range(count), strict=True))[2]
        total[fold] += size
        held[kind][fold] += size
    folds = fold_of[group]
    return [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in range(count)]


def folds_needed(rows: int, count: int) -> int:
    """Large data needs no full rotation: a few thousand held-out rows measure an error well."""
    return count if rows <= 2500 else min(count, math.ceil(1400 * count / rows))


@dataclass(frozen=True, eq=False)
class Folds:
    """The splits that every trial of a search uses."""

    splits: list[Split]
    description: str

    @property
    def rows(self) -> np.ndarray:
        """The row of each out-of-fold prediction. With repeats, a row comes more than once."""
        return np.concatenate([test for _, test in self.splits])


def plan_folds(groups: np.ndarray, samples: np.ndarray, strata: np.ndarray | None, seed: int) -> Folds:
    folds = _by_group(groups, strata, seed)
    return Folds([part for split in folds.splits for part in _unseen(split, samples, seed)], folds.description)


def _unseen(split: Split, samples: np.ndarray, seed: int) -> list[Split]:
    """Where samples recur across groups, train on none of those being scored, in thirds if that leaves too few."""
    train, test = split
    parts = [test]
    if np.isin(samples[train], samples[test]).mean() > 0.3:
        parts = [test[third] for _, third in split_groups(samples[test], 3, seed)]
    return [(train[~np.isin(samples[train], samples[part])], part) for part in parts]


def _by_group(groups: np.ndarray, strata: np.ndarray | None, seed: int) -> Folds:
    rows, units = len(groups), len(np.unique(groups))
    if units <= FEW_GROUPS:
        return Folds(split_groups(groups, units, seed), f"each of {units} groups left out in turn")
    count = 10 if rows <= 200 or rows > 30_000 else 5
    splits = split_groups(groups, count, seed, strata)[: folds_needed(rows, count)]
    if len(splits) < count:
        return Folds(
            splits, f"{sum(len(test) for _, test in splits):,} rows held out, in {len(splits)} of {count} folds"
        )
    if rows <= 64:
        return Folds(splits + split_groups(groups, count, seed + 1, strata), f"{count}-fold cross-validation, twice")
    return Folds(splits, f"{count}-fold cross-validation")
