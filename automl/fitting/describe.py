"""Look inside a fitted model: its linear slot, and which channels each of its local models relies on."""

from dataclasses import dataclass

import numpy as np

from automl.fitting.slots import explain_slot, model_of, predict_slot, slot_inputs
from automl.fitting.training import Training
from automl.plugin.records import State
from automl.space.nodes import Candidate, Slot

_SHUFFLED_ROWS = 150
_BANDS = 24


@dataclass(frozen=True, eq=False)
class ChannelImportance:
    axis: np.ndarray
    values: np.ndarray
    method: str


def linear_slot(candidate: Candidate) -> Candidate | None:
    """Return the model in a strategy's linear slot, standing alone."""
    for name, node in model_of(candidate).parameters.items():
        if isinstance(node, Slot) and node.linear:
            return candidate[name] | {"transforms": candidate["transforms"] + candidate[name]["transforms"]}
    return None


def local_importances(fitted: State, data: Training) -> list[ChannelImportance | None]:
    """Return a map for each local model that a model's explanation names, from the rows of its cluster."""
    x = data.x
    found, inputs = explain_slot(fitted, x), slot_inputs(fitted, x)
    return [
        _importance(local, inputs[rows], data.subset(rows), fitted["axis"])
        if local and len(rows := np.flatnonzero(found.cluster == place))
        else None
        for place, local in enumerate(found.locals)
    ]


def _importance(fitted: State, x: np.ndarray, data: Training, axis: np.ndarray) -> ChannelImportance:
    """The model's own measure per channel; failing that, the rise in error when a band is shuffled between rows."""
    own = explain_slot(fitted, x)
    if own.importance is not None and len(own.importance) >= len(fitted["axis"]):
        axis = fitted["axis"]
        layers = own.importance[: len(own.importance) // len(axis) * len(axis)].reshape(-1, len(axis))
        return ChannelImportance(axis, layers.sum(axis=0), own.method or model_of(fitted).name)
    x, y = x[:: 1 + len(x) // _SHUFFLED_ROWS], data.y[:: 1 + len(x) // _SHUFFLED_ROWS]
    unit = 1.0 if data.classes else np.maximum(y.std(axis=0), 1e-300)
    wanted = predict_slot(fitted, x) if data.classes else y
    order, values = np.random.default_rng(0).permutation(len(x)), np.zeros(len(axis))

    def error(inputs: np.ndarray) -> float:
        return float((((predict_slot(fitted, inputs) - wanted) / unit) ** 2).mean())

    before = error(x)
    for band in np.array_split(np.arange(len(axis)), min(_BANDS, len(axis))):
        columns = (band + len(axis) * np.arange(x.shape[1] // len(axis))[:, None]).ravel()
        shuffled = x.copy()
        shuffled[:, columns] = x[:, columns][order]
        values[band] = max(error(shuffled) - before, 0)
    return ChannelImportance(axis, values, "permutation by band")
