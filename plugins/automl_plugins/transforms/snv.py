"""Standard normal variate."""

import numpy as np

from automl.plugin import State, Transform


def apply(state: State, x: np.ndarray) -> np.ndarray:
    centred = x - x.mean(axis=1, keepdims=True)
    spread = centred.std(axis=1, keepdims=True)
    # A flat spectrum has only rounding errors left, which must not be blown up.
    return centred / np.where(spread > 1e-12 * np.abs(x[:, :1]), spread, np.inf)


PLUGIN = Transform("snv", "Centre and scale each spectrum", apply=apply, applies=lambda problem: problem.channels >= 5)
