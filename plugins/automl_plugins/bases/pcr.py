"""Principal component regression."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from automl.plugin import Base, State, Sweep, Swept, Training
from automl_plugins.bases import _linear

COUNTS = [*range(1, 21), 22, 25, 28, 32, 36, 42, 50, 60, 75, 100]


def _mixes(data: Training, counts: Sequence[int]) -> np.ndarray:
    pca = data.pca()
    full = (pca.cross(data.y) / pca.singular[:, None] ** 2)[: max(counts)]
    return full * (np.arange(len(full)) < np.array(counts)[:, None])[..., None]


def fit(data: Training, components: int) -> State:
    return _linear.linear_state(data, _mixes(data, [components])[0])


def sweep(folds: Sequence[Training], components: Any) -> Sweep:
    limit = max(1, min(len(folds[0].rows) - 2, folds[0].view.x.shape[1]))
    counts = _linear.options(components, [count for count in COUNTS if count <= limit])
    settings = [{"components": count} for count in counts]
    return _linear.sweep_folds(folds, settings, lambda data: _linear.path_outputs(data, _mixes(data, counts)))


PLUGIN = Base(
    "pcr",
    "Principal component regression, with LDA on its outputs for classes",
    parameters={"components": Swept(whole=True)},
    fit=fit,
    predict=_linear.predict,
    sweep=sweep,
    explain=_linear.explain,
    cost=_linear.decomposition_cost,
    projections=_linear.projections,
    linear=True,
    per_target=True,
)
