"""A signed root. The square root evens out counting noise, and a higher one noise that grows with the signal."""

import numpy as np

from automl.plugin import Choice, State, Transform

_SQUARE_ROOT = 0.5


def apply(state: State, x: np.ndarray) -> np.ndarray:
    # A state of version 1 has no power.
    return np.sign(x) * np.abs(x) ** state.get("power", _SQUARE_ROOT)


PLUGIN = Transform(
    "root",
    "A root of each value, keeping its sign: for counts, as in mass spectra",
    parameters={"power": Choice([_SQUARE_ROOT, 0.25])},
    apply=apply,
    formula=lambda state: (f"x = sign(x) * |x| ^ {state.get('power', _SQUARE_ROOT)}", {}),
    seconds_per_value=1.5e-8,
    version=2,
)
