"""Find the rows that are scans of one sample."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

type Links = np.ndarray
"""Pairs of rows, shape (pairs, 2)."""

MIN_SAMPLES = 5
MOST_SCANS = 6
"""Sets of up to this many rows look like the scans of a sample."""

# The share of the variance that may lie within samples, for their rows to count as the same, or as alike.
_SAME, _ALIKE = 0.02, 0.4
_NEIGHBOURS = 25
_GAP = 3.0
# Spectra with different lab values are more likely close by chance, so they need a wider gap.
_WIDE_GAP = 8.0
# With more rows, neighbours are sought in a random projection, by a tree on its leading components.
_ALL_PAIRS, _PROJECTED, _TREE_DIMENSIONS = 3000, 32, 6
_BLOCK_ROWS = 4096
# With fewer rows or channels, closeness says nothing.
_FEWEST_ROWS, _FEWEST_CHANNELS = 8, 5
# A target with fewer values is a design's levels, unless its runs are as short as a sample's scans.
_CONTINUOUS_VALUES = 10
# A file is sorted if this share of its steps go one way.
_SORTED_SHARE = 0.9
_FEWEST_SORTED_TIES = 10
# Neighbours with equal values are no more alike than others if their distance is this share of the others'.
_UNRELATED_DISTANCE = 0.75


def same_value(cells: Sequence[object]) -> Links:
    """Link rows with the same non-blank value."""
    first: dict[object, int] = {}
    pairs = [(first.setdefault(cell, row), row) for row, cell in enumerate(cells) if cell != ""]
    return np.array([pair for pair in pairs if pair[0] != pair[1]], dtype=int).reshape(-1, 2)


def links_between(keys: np.ndarray, pairs: np.ndarray) -> Links:
    """Link the rows whose keys are paired. The pairs of one set all start with the same key."""
    first_of = {other: first for first, other in pairs.tolist()}
    return same_value([first_of.get(key, key) for key in keys.tolist()])


def connect(rows: int, *links: Links) -> np.ndarray:
    """Return a number per row, from 0 in order of appearance, shared by linked rows."""
    parent = list(range(rows))

    def root(row: int) -> int:
        while parent[row] != row:
            parent[row] = row = parent[parent[row]]
        return row

    for one, other in (pair for pairs in links for pair in pairs.tolist()):
        low, high = sorted((root(one), root(other)))
        parent[high] = low
    return np.unique([root(row) for row in range(rows)], return_inverse=True)[1]


@dataclass(frozen=True, eq=False)
class Likeness:
    """Tells whether linked rows resemble each other as the scans of one sample do."""

    x: np.ndarray
    y: np.ndarray
    classes: bool

    def same_targets(self, links: Links) -> bool:
        return _share_within(self.y, links) <= _SAME

    def alike_targets(self, links: Links) -> bool:
        return _share_within(self.y, links) <= _ALIKE

    def alike_spectra(self, links: Links) -> bool:
        return min(_share_within(points, links) for points in self._points) <= _ALIKE

    @cached_property
    def _points(self) -> tuple[np.ndarray, np.ndarray]:
        return _sketch(self.x)


def _share_within(values: np.ndarray, links: Links) -> float:
    """Return 0 if linked rows are equal, and about 1 if they differ as much as any two rows or cannot be compared."""
    others, ratios = np.random.default_rng(0).permutation(len(values)), []
    for column in values.T:
        linked, usual = np.abs(column[links[:, 0]] - column[links[:, 1]]), np.abs(column - column[others])
        linked, usual = linked[~np.isnan(linked)], usual[~np.isnan(usual)]
        if len(linked) and usual.any():
            # Gaps are capped, so that one mistyped lab value decides nothing.
            cap = np.quantile(usual[usual > 0], 0.75)
            ratios.append(np.minimum(linked, cap).mean() / np.minimum(usual, cap).mean())
    return float(np.mean(np.square(ratios))) if ratios else 1.0


def joining(links: Links, sets: np.ndarray) -> Links:
    """Return the links whose two rows are in different sets so far."""
    one, other = sets[links].T
    return links[one != other]


def cut_across(links: Links, others: Links, rows: int) -> bool:
    """Return whether two kinds of link together would chain rows into sets far larger than either makes."""
    largest = [np.bincount(connect(rows, *kinds)).max() for kinds in ([links], [others], [links, others])]
    return bool(largest[2] > 2 * max(largest[:2]))


def unless_chance(runs: Links, rows: int, *named: Links) -> Links:
    """Where replicates are named, the few equal lab values between neighbouring samples are chance."""
    known = connect(rows, *named)
    inside = known[runs[:, 0]] == known[runs[:, 1]]
    return runs[inside] if inside.sum() > len(runs) / 2 else runs


def _look_sorted(directions: np.ndarray, lengths: np.ndarray) -> bool:
    """Return whether all the runs go one way, or those with ties do, as in a sorted file with more rows after it."""
    onward = (directions[1:] == directions[:-1])[lengths[1:-1] > 1]
    in_part = len(onward) >= _FEWEST_SORTED_TIES and onward.mean() >= _SORTED_SHARE
    return bool(in_part or abs(directions.sum()) >= _SORTED_SHARE * len(directions))


def _sorted_ties(x: np.ndarray, level: np.ndarray) -> bool:
    """Return whether equal values are neighbours only by sorting: in uneven runs, of spectra no more alike."""
    steps = np.diff(level)
    lengths = np.diff(np.flatnonzero(np.concatenate([[1], steps, [1]])))
    if not _look_sorted(np.sign(steps[steps != 0]), lengths) or np.bincount(lengths)[2:].max() > len(lengths) / 2:
        return False
    gaps = [np.linalg.norm(np.diff(points, axis=0), axis=1) for points in _sketch(x)]
    return all(np.median(gap[steps == 0]) > _UNRELATED_DISTANCE * np.median(gap[steps != 0]) for gap in gaps)


def same_target_runs(x: np.ndarray, y: np.ndarray) -> Links:
    """Link consecutive rows with equal lab values, where that is neither chance nor a design's few levels."""
    values, level, counts = np.unique(np.nan_to_num(y, nan=np.inf), axis=0, return_inverse=True, return_counts=True)
    repeats = np.flatnonzero(np.diff(level.ravel()) == 0)
    by_chance = (counts * (counts - 1)).sum() / len(y)
    short_runs = len(y) / (len(y) - len(repeats)) <= MOST_SCANS
    continuous = len(values) >= _CONTINUOUS_VALUES or (len(values) >= MIN_SAMPLES and short_runs)
    if not continuous or len(repeats) <= by_chance + 3 * np.sqrt(by_chance) or _sorted_ties(x, level.ravel()):
        repeats = repeats[:0]
    return np.column_stack([repeats, repeats + 1])


def close_spectra(x: np.ndarray, y: np.ndarray, classes: bool) -> Links:
    """Link spectra far closer to each other than to all others, as measured or without their scatter."""
    found = [same_value([hash(row.tobytes()) for row in x])]
    if len(x) >= _FEWEST_ROWS and x.shape[1] >= _FEWEST_CHANNELS:
        points = _sketch(x)
        found += [_isolated_sets(view, y, classes) for view in points]
    return np.vstack(found)


def _sketch(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows as measured and standardised, in few dimensions if there are many rows."""
    rng = np.random.default_rng(0)
    basis = rng.normal(size=(x.shape[1], _PROJECTED)) if len(x) > _ALL_PAIRS and x.shape[1] > _PROJECTED else None
    raw, standard = [], []
    for start in range(0, len(x), _BLOCK_ROWS):
        block = x[start : start + _BLOCK_ROWS].astype(float)
        centred = block - block.mean(axis=1, keepdims=True)
        centred /= np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-300)
        raw.append(block if basis is None else block @ basis)
        standard.append(centred if basis is None else centred @ basis)
    return np.vstack(raw), np.vstack(standard)


def _neighbours(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's nearest rows, itself first, and their distances."""
    points = points - points.mean(axis=0)
    count = min(_NEIGHBOURS, len(points) // 3) + 1
    if len(points) <= _ALL_PAIRS:
        gram = points @ points.T
        squares = gram.diagonal()[:, None] + gram.diagonal() - 2 * gram
        nearest = np.argpartition(squares, count - 1, axis=1)[:, :count]
        distances = np.sqrt(np.take_along_axis(squares, nearest, axis=1).clip(0))
    else:
        from scipy.spatial import KDTree

        leading = points @ np.linalg.eigh(points.T @ points)[1][:, -_TREE_DIMENSIONS:]
        nearest = KDTree(leading).query(leading, count, eps=1, workers=-1)[1]
        distances = np.column_stack([np.linalg.norm(points[rows] - points, axis=1) for rows in nearest.T])
    order = np.argsort(distances, axis=1, kind="stable")
    return np.take_along_axis(nearest, order, axis=1), np.take_along_axis(distances, order, axis=1)


def _isolated_sets(points: np.ndarray, y: np.ndarray, classes: bool) -> Links:
    nearest, distances = _neighbours(points)
    gaps = distances[:, 2:] > _GAP * distances[:, 1:-1]
    members: dict[frozenset[int], list[bool]] = {}
    for row, last in zip(*np.nonzero(gaps), strict=True):
        found = frozenset(nearest[row, : last + 2].tolist())
        members.setdefault(found, []).append(distances[row, last + 2] > _WIDE_GAP * distances[row, last + 1])
    links = []
    for found, votes in members.items():
        rows = sorted(found)
        alike = np.array_equal(y[rows], y[rows[:1] * len(rows)], equal_nan=True)
        # A tight set may also be a kind of material, or a whole class.
        whole_class = classes and alike and y[rows[0]] @ y.sum(axis=0) == len(rows)
        if len(votes) > len(rows) / 2 and (alike or (len(rows) <= MOST_SCANS and all(votes))) and not whole_class:
            links += [(rows[0], row) for row in rows[1:]]
    return np.array(links, dtype=int).reshape(-1, 2)
