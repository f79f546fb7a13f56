"""Ridge regression; penalised discriminant analysis for classes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from automl.plugin import Base, State, Sweep, Swept, Training
from automl_plugins.bases import _linear

PENALTIES = [float(f"{penalty:.3g}") for penalty in np.logspace(0, -10, 26)]


def mixes(data: Training, penalties: Sequence[float]) -> np.ndarray:
    """A penalty is a share of the spectra's total sum of squares, so it has no unit."""
    squares = data.pca().singular ** 2
    return data.pca().cross(data.y) / (squares + np.array(penalties)[:, None] * squares.sum())[..., None]


def fit(data: Training, penalty: float) -> State:
    return _linear.linear_state(data, mixes(data, [penalty])[0])


def sweep(folds: Sequence[Training], penalty: Any) -> Sweep:
    penalties = _linear.options(penalty, PENALTIES)
    settings = [{"penalty": value} for value in penalties]
    return _linear.sweep_folds(folds, settings, lambda data: _linear.path_outputs(data, mixes(data, penalties)))


PLUGIN = Base(
    "ridge",
    "Ridge regression, with LDA on its outputs for classes",
    parameters={"penalty": Swept()},
    fit=fit,
    predict=_linear.predict,
    sweep=sweep,
    explain=_linear.explain,
    cost=_linear.decomposition_cost,
    projections=_linear.projections,
    linear=True,
    per_target=True,
)
