"""A signed root. The square root evens out counting noise, and a higher one noise that grows with the signal."""

import numpy as np

from automl.plugin import Choice, State, Transform

_SQUARE_ROOT, _FOURTH_ROOT = 0.5, 0.25


def apply(state: State, x: np.ndarray) -> np.ndarray:
    # A state of version 1 has no power.
    power = state.get("power", _SQUARE_ROOT)
    # Two square roots take a third of the time of one general power.
    return np.sign(x) * (np.sqrt(np.sqrt(np.abs(x))) if power == _FOURTH_ROOT else np.abs(x) ** power)


PLUGIN = Transform(
    "root",
    "A root of each value, keeping its sign: for counts, as in mass spectra",
    parameters={"power": Choice([_SQUARE_ROOT, _FOURTH_ROOT])},
    apply=apply,
    formula=lambda state: (f"x = sign(x) * |x| ^ {state.get('power', _SQUARE_ROOT)}", {}),
    seconds_per_value=6e-9,
    version=2,
)
