"""What the columns of a matrix of spectra stand for."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np


@dataclass(frozen=True, eq=False)
class Layout:
    """A row is `layers` versions of the spectrum on `axis`, then `extras` other features."""

    axis: np.ndarray
    ordered: bool = True
    shape: tuple[int, int] | None = None
    layers: int = 1
    extras: int = 0

    @property
    def channels(self) -> int:
        return self.layers * len(self.axis)

    def segments(self) -> list[tuple[int, int]]:
        """Start and end of each stretch of the axis between gaps."""
        steps = np.diff(self.axis)
        beside = np.maximum(np.append(steps[1:], 0), np.append(0, steps[:-1]))[: len(steps)]
        edges = [0, *(np.flatnonzero((steps > 5 * beside) & (beside > 0)) + 1).tolist(), len(self.axis)]
        return list(pairwise(edges))


def looks_ordered(spectra: np.ndarray) -> bool:
    """Whether neighbouring channels are much more alike than distant ones."""
    sample = spectra[:: 1 + len(spectra) // 300].astype(float)
    sample = sample[:, np.ptp(sample, axis=0) > 0]
    if sample.shape[1] < 12:
        return False
    shuffled = np.random.default_rng(0).permutation(sample.shape[1])
    standard = (sample - sample.mean(axis=0)) / sample.std(axis=0)

    def smooth(values: np.ndarray, ratio: float) -> bool:
        return bool(np.abs(np.diff(values)).mean() < ratio * np.abs(np.diff(values[..., shuffled])).mean())

    return smooth(standard, 0.6) or smooth(sample.mean(axis=0), 0.3)
