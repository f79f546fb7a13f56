"""Spectra with their targets, ready for a search."""

import hashlib
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from automl.data.batches import Batches
from automl.data.exclusions import Exclusion
from automl.data.folds import ValidationPlan, plan_batch_folds, plan_folds, plan_nesting
from automl.data.inputs import Inputs
from automl.data.layout import Layout


@dataclass(frozen=True, kw_only=True)
class SetAside:
    """A lab value that the search gives no weight."""

    row: int
    target: int
    value: float
    expected: float
    """What the other samples make of its spectrum."""
    cause: str
    """`lab value`, or what is wrong with its scan."""


@dataclass(eq=False, kw_only=True)
class Dataset:
    x: np.ndarray
    y: np.ndarray
    """A column per target, NaN where it is missing; for classes, a 0/1 column per class."""
    digests: np.ndarray
    """One for each spectrum, as it was read."""
    targets: list[str]
    classes: list[str] | None
    inputs: Inputs
    layout: Layout
    samples: np.ndarray
    """A number per row, shared by the scans of one sample."""
    groups: np.ndarray
    """A number per row, shared by rows that stay in one fold: samples, or the user's groups of them."""
    batches: Batches | None
    """If there are any, the error is estimated for a new one."""
    ids: list[str]
    columns: dict[str, list[str]]
    """The table's other columns, for the rows that are used."""
    id_column: str | None
    group_column: str | None
    left_out: dict[str, list[str]]
    """The ids of the rows that are not used, by the reason."""
    excluded_spectra: np.ndarray
    """Digests of the spectra that the user excluded."""
    exclusions: list[Exclusion] = field(default_factory=list)
    excluded_values: list[np.ndarray] = field(default_factory=list)
    """For each target, digests of the spectra whose value of it the user excluded."""
    set_aside: list[SetAside] = field(default_factory=list)
    """These are NaN in `y`."""
    unused_batches: list[str] = field(default_factory=list)
    odd_values: str | None = None
    """The user's word on numbers like -999."""
    warnings: list[str] = field(default_factory=list)
    """What in the data may spoil the result."""
    notes: list[str] = field(default_factory=list)
    findings: list[str] = field(default_factory=list)

    @property
    def task(self) -> str:
        return "regression" if self.classes is None else "classification"

    def columns_of(self, target: int) -> list[int]:
        """Return the columns of `y` that make up a target."""
        return [target] if self.classes is None else list(range(len(self.classes)))

    def known(self, target: int) -> np.ndarray:
        """Return, for each row, whether it has a value for the target."""
        return ~np.isnan(self.y[:, target])

    def scan_names(self) -> list[str]:
        """Return each row's id as `--exclude` takes it, with the scan's number if the id has several."""
        scans, so_far, names = Counter(self.ids), Counter[str](), []
        for name in self.ids:
            so_far[name] += 1
            names.append(f"{name}#{so_far[name]}" if scans[name] > 1 else name)
        return names

    def plan_validation(self, seed: int) -> ValidationPlan:
        strata = self.y.argmax(axis=1) if self.classes else None
        groups_are_batches = self.batches is not None and self.batches.column == self.group_column
        if groups_are_batches:
            folds = plan_batch_folds(self.groups, self.samples, strata, seed, "groups")
        else:
            folds = plan_folds(self.groups, self.samples, strata, seed)
        across_batches = None
        if self.batches and not groups_are_batches:
            across_batches = plan_batch_folds(self.batches.numbers, self.samples, strata, seed)
        nesting = plan_nesting(self.groups, self.samples, strata, seed, known=~np.isnan(self.y))
        return ValidationPlan(folds=folds, nesting=nesting, across_batches=across_batches)

    def fingerprint(self, groups: np.ndarray) -> str:
        """Return a digest of the spectra and all lab values, with the given grouping of their rows."""
        digest = hashlib.blake2b(repr((self.targets, self.classes, self.layout.shape)).encode())
        y = self.y.copy()
        for value in self.set_aside:
            y[value.row, value.target] = value.value
        for array in (self.x, y, groups, self.layout.axis):
            digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()[:32]


def spectrum_digests(x: np.ndarray) -> np.ndarray:
    """Return a 64-bit digest of each row, which is the same in single and double precision."""
    digests = b"".join(hashlib.blake2b(row.astype(np.float32).tobytes(), digest_size=8).digest() for row in x)
    return np.frombuffer(digests, dtype="<u8")
