"""Standard normal variate."""

import numpy as np

from automl.plugin import State, Transform

_FORMULA = "x = (x - mean(x)) / sd(x), over this spectrum's channels. sd divides by n, as STDEV.P does."


def apply(state: State, x: np.ndarray) -> np.ndarray:
    centred = x - x.mean(axis=1, keepdims=True)
    spread = np.sqrt(np.vecdot(centred, centred) / x.shape[1])[:, None]
    # A flat spectrum has only rounding errors left, which must not be blown up.
    centred *= 1 / np.where(spread > 1e-12 * np.abs(x[:, :1]), spread, np.inf)
    return centred


PLUGIN = Transform(
    "snv",
    "Centre and scale each spectrum",
    apply=apply,
    formula=lambda _: (_FORMULA, {}),
    applies=lambda problem: problem.channels >= 5,
    seconds_per_value=4e-9,
)
