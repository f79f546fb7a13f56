"""Spectra like a model's own, to try its exports on. A model keeps no table of its samples."""

import numpy as np

from automl.model.calibration import Calibration


def probe_spectra(model: Calibration, count: int) -> np.ndarray:
    domain, rng = model.domain, np.random.default_rng(0)
    steps = rng.normal(size=(count, len(domain["spread"]))) * domain["spread"] @ domain["loadings"].T
    return (domain["mean"] + steps + rng.normal(size=steps.shape) * domain["noise"]) * domain["scale"]
