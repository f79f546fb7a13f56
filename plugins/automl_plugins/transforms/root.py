"""A signed square root, which evens out counting noise."""

import numpy as np

from automl.plugin import Transform

PLUGIN = Transform(
    "root",
    "Square root of each value, keeping its sign: for counts, as in mass spectra",
    apply=lambda state, x: np.sign(x) * np.sqrt(np.abs(x)),
)
