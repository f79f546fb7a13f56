"""Spectra with their targets, ready for a search."""

import hashlib
from dataclasses import dataclass, field

import numpy as np

from automl.data.folds import Folds, plan_folds
from automl.data.inputs import Inputs
from automl.data.layout import Layout


@dataclass(eq=False)
class Dataset:
    x: np.ndarray
    y: np.ndarray
    """A column per target, NaN where it is missing; for classes, a 0/1 column per class."""
    targets: list[str]
    classes: list[str] | None
    inputs: Inputs
    layout: Layout
    samples: np.ndarray
    """A number per row, shared by the scans of one sample."""
    groups: np.ndarray
    """A number per row, shared by rows that stay in one fold: samples, or batches of them."""
    ids: list[str]
    id_column: str | None = None
    group_column: str | None = None
    group_names: list[str] | None = None
    excluded: list[str] = field(default_factory=list)
    zeros: str | None = None
    unused_batches: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    findings: list[str] = field(default_factory=list)

    @property
    def task(self) -> str:
        return "regression" if self.classes is None else "classification"

    def columns_of(self, target: int) -> list[int]:
        """The columns of `y` that make up a target."""
        return [target] if self.classes is None else list(range(len(self.classes)))

    def folds(self, seed: int) -> Folds:
        return plan_folds(self.groups, self.samples, self.y.argmax(axis=1) if self.classes else None, seed)

    def fingerprint(self) -> str:
        digest = hashlib.blake2b(repr((self.targets, self.classes, self.layout.shape)).encode())
        for array in (self.x, self.y, self.groups, self.layout.axis):
            digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()[:32]
