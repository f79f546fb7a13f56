"""What a model remembers of its search, for reading new data and for a refit."""

from dataclasses import dataclass, field

import numpy as np

from automl.plugin.records import State


@dataclass(eq=False, kw_only=True)
class Recipe:
    """A field with a default may be absent from a model of format 1."""

    ordered: bool
    shape: tuple[int, int] | None
    zeros: str | None
    odd_values: str | None = None
    id: str | None
    id_is_named: bool = False
    """Whether the user gave the id column."""
    group: str | None
    group_is_sample: bool
    scans: np.ndarray = field(default_factory=lambda: np.empty((0, 2), dtype="<u8"))
    """Pairs of digests of spectra that are scans of one sample."""
    batch: str | bool = True
    """The column of the batches, True if a refit may look for one, or False if the user wanted none."""
    excluded: list[str]
    """The ids that the user left out."""
    excluded_spectra: np.ndarray = field(default_factory=lambda: np.array([], dtype="<u8"))
    """Digests of the spectra that the user left out, which may have had no id."""
    excluded_values: list[np.ndarray] = field(default_factory=list)
    """For each target, digests of the spectra whose value of it the user left out."""
    robust: bool = True
    blend: bool = True
    """False if the user wanted the single best model."""
    target_means: np.ndarray
    optimism: list[float]
    """For each target, the honest error as a multiple of the members' own held-out error."""
    hidden_mistakes: float = 0.0
    """For classes, the honest share of wrong rows less the members' own."""
    first_instrument: State | None = None
    """In a transferred model: digests of that instrument's `spectra` and of the transfer's `standards`, and the
    `slope` and `bias` that take its values to the present instrument's."""
    array_axis: np.ndarray | None = None
    """The order of the channels in the training file, frame or array."""
    label_kind: str | None = None
    """numpy's letter for the type of a Python caller's labels, if they were not text."""
