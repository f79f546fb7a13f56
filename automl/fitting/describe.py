"""Look inside a fitted model, for the report. This runs on a worker, straight after the fit."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from automl.fitting.slots import explain_slot, model_of, predict_slot, slot_inputs
from automl.fitting.training import Training
from automl.fitting.view import chunks
from automl.plugin.records import State
from automl.space.nodes import AUTO, Candidate, Slot, Swept

_MOST_ROWS = 1500
_MOST_VALUES = 10_000_000
_SHUFFLED_ROWS = 150
_BANDS = 24


def linear_slot(candidate: Candidate) -> tuple[str, Candidate] | None:
    """The name of a strategy's linear slot, and its model standing alone with every component count open."""
    for name, node in model_of(candidate).parameters.items():
        if isinstance(node, Slot) and node.linear:
            alone = candidate[name] | {"transforms": candidate["transforms"] + candidate[name]["transforms"]}
            return name, alone | (
                {"components": AUTO} if isinstance(model_of(alone).parameters.get("components"), Swept) else {}
            )
    return None


def describe_fit(fitted: State, data: Training) -> dict[str, Any]:
    """Whatever arrays the model's `explain` gives, and an importance map for each local model that it names."""
    stride = max(
        math.ceil(len(data.rows) / _MOST_ROWS), math.ceil(len(data.rows) * data.view.x.shape[1] / _MOST_VALUES)
    )
    some = data.subset(np.arange(0, len(data.rows), stride))
    x = some.x
    found = explain_slot(fitted, x)
    inputs, models = slot_inputs(fitted, x), found.pop("locals", [])
    found |= {"rows": some.rows, "axis": fitted["axis"]}
    if "cluster" in found:
        blocks = (data.view.x[part].astype(float) for part in chunks(*data.view.x.shape))
        found["cluster_of_row"] = np.concatenate([explain_slot(fitted, block)["cluster"] for block in blocks])
    found["maps"] = [
        importance(local, inputs[rows], replace(some, y=some.y[rows]), fitted["axis"])
        if local and (rows := found["cluster"] == place).any()
        else None
        for place, local in enumerate(models)
    ]
    return found


def importance(fitted: State, x: np.ndarray, data: Training, axis: np.ndarray) -> dict[str, Any]:
    """The model's own measure per channel; failing that, the rise in error when a band is shuffled between rows."""
    own = explain_slot(fitted, x)
    if len(own.get("importance", ())) >= len(fitted["axis"]):
        axis, values, method = fitted["axis"], own["importance"], own.get("method", model_of(fitted).name)
        return {
            "axis": axis,
            "values": values[: len(values) // len(axis) * len(axis)].reshape(-1, len(axis)).sum(axis=0),
            "method": method,
        }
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
    return {"axis": axis, "values": values, "method": "permutation by band"}
