"""A whole calibration as an ONNX model: preprocessing, blend, intervals and domain."""

import json
import warnings
from collections.abc import Callable
from dataclasses import fields, replace
from functools import cached_property, partial
from importlib import import_module
from typing import Any

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator

from automl.errors import UserError, listing
from automl.exports import rules  # noqa: F401
from automl.exports.graph import Graph, value_info
from automl.exports.probes import probe_spectra
from automl.exports.substitution import without_members
from automl.exports.traced import Constant, Traced, gather
from automl.fitting.slots import predict_slot
from automl.fitting.state import with_arrays
from automl.model.batches import SharedSteps
from automl.model.calibration import Calibration
from automl.model.domain.membership import class_distances
from automl.space.naming import label

Outputs = Callable[[Any], dict[str, Any]]

# A graph is traced on some rows and checked on more, which shows whether it depends on their number.
_TRACED_ROWS, _CHECKED_ROWS = 3, 7
# It must agree with Python to this share of the model's error, or for classes to this much.
_TOLERANCE = 0.005


class _AsStored(Calibration):
    """Folding a step into a matrix would undo that matrix's rounding, and make the file four times as large."""

    @cached_property
    def _members(self) -> SharedSteps:
        return SharedSteps([member.fitted for member in self.members])


def onnx_model(model: Calibration) -> tuple[onnx.ModelProto, Calibration, list[str]]:
    """Return the graph, the calibration that it stands for, and notes on whatever that lacks."""
    try:
        return _whole(model), model, []
    except Exception as error:
        reduced, notes = _exportable_part(model)
        if not notes:
            raise UserError(f"The model cannot be written in ONNX: {error}") from error
        return _whole(reduced), reduced, notes


def _whole(model: Calibration) -> onnx.ModelProto:
    content = {item.name: getattr(model, item.name) for item in fields(model)}
    members = [replace(member, fitted=_constants(member.fitted)) for member in model.members]
    traceable = replace(_AsStored(**content), members=members, domain=_constants(model.domain))

    def outputs(x: Any) -> dict[str, Any]:
        found = traceable.assess_at_once(x)
        # The largest of some numbers need not be NaN where one of them is, but their sum is.
        distance = found.doubts.distances + 0 * x.sum(axis=1)
        verdict = {"in_domain": distance <= 1, "distance": distance}
        if found.limits:
            return {"prediction": found.outputs, "low": found.limits[0], "high": found.limits[1]} | verdict
        names, best = np.array(model.classes, dtype=object), found.outputs.argmax(axis=1)
        label = gather(names, best, axis=0) if isinstance(x, Traced) else names[best]
        return {"label": label, "probabilities": found.outputs} | verdict

    graph = _checked_graph(model, outputs, _TOLERANCE * _error_sizes(model))
    about = {
        "model": model.name,
        "axis": _file_axis(model).tolist(),
        "axis_unit": model.inputs.units.axis,
        "signal": model.inputs.units.signal,
        "columns": model.inputs.names,
        "features": model.inputs.extra_names,
        "targets": model.targets,
        "classes": model.classes,
        "estimate": model.estimate,
        "audit": model.summary.get("audit"),
    }
    graph.producer_name, graph.producer_version = "automl", import_module("automl").__version__
    onnx.helper.set_model_props(graph, {key: json.dumps(value) for key, value in about.items() if value})
    return graph


def _constants(state: Any) -> Any:
    return with_arrays(state, lambda array, _: array.view(Constant))


def _error_sizes(model: Calibration) -> np.ndarray:
    """The second term is for a model whose error is no more than rounding."""
    if model.classes:
        return np.ones(len(model.classes))
    return np.array([model.estimate[name]["rmse"] for name in model.targets]) + 1e-4 * np.ptp(
        model.domain["y_range"], axis=1
    )


def _file_axis(model: Calibration) -> np.ndarray:
    """Return all the channels of the training file, in its order."""
    return model.inputs.axis if model.recipe.array_axis is None or model.inputs.names else model.recipe.array_axis


def _checked_graph(model: Calibration, outputs: Outputs, tolerance: np.ndarray | float) -> onnx.ModelProto:
    """Trace a function of the model's inputs, and raise unless the graph then gives what the function does."""
    x, axis, channels = probe_spectra(model, _CHECKED_ROWS), _file_axis(model), len(model.inputs.axis)
    places = np.argsort(axis)[np.searchsorted(np.sort(axis), model.inputs.axis)]
    given = {"spectra": np.zeros((len(x), len(axis)))} | (
        {"features": x[:, channels:]} if model.inputs.features else {}
    )
    given["spectra"][:, places] = x[:, :channels]

    graph = Graph()
    spectra, *features = (Traced(graph, name, values[:_TRACED_ROWS]) for name, values in given.items())
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        traced = outputs(np.hstack([spectra[:, places], *features]))
        written = graph.as_model(
            [value_info(name, float, ["rows", values.shape[1]]) for name, values in given.items()],
            [(own.name, value_info(name, own.dtype, ["rows", *own.shape[1:]])) for name, own in traced.items()],
        )
        # ONNX's own evaluator is slow, but unlike onnxruntime it reports to no one.
        name, expected = _first_numbers(outputs(x))
        own: Any = next(iter(ReferenceEvaluator(written).run([name], given)))
    if own.shape != expected.shape or not (np.abs(own - expected) <= tolerance).all():
        raise ValueError("its graph gives other results than its code")
    return written


def _first_numbers(outputs: dict[str, np.ndarray]) -> tuple[str, np.ndarray]:
    return next((name, values) for name, values in outputs.items() if values.dtype == float)


def _fault(model: Calibration, function: Callable[[Any], Any], tolerance: np.ndarray | float) -> str | None:
    try:
        _checked_graph(model, lambda x: {"outputs": function(model.standardised(x))}, tolerance)
    except Exception as error:
        return str(error).partition("\n")[0]
    return None


def _exportable_part(model: Calibration) -> tuple[Calibration, list[str]]:
    faults, tolerance = {}, _TOLERANCE * _error_sizes(model)
    for place, member in enumerate(model.members):
        if fault := _fault(model, partial(predict_slot, _constants(member.fitted)), tolerance[member.columns]):
            faults[place] = f"{label(member.candidate)} ({fault})"
    notes, membership = [], _constants(model.domain.get("membership"))
    if faults:
        model = without_members(model, faults)
        notes.append(f"Left out, since it cannot be written in ONNX: {listing(faults.values())}.")
    if membership and _fault(model, lambda x: class_distances(membership, x, x[:, :1].argmax(axis=1)), _TOLERANCE):
        model = replace(model, domain=model.domain | {"membership": None})
        notes.append("The check for unknown classes is left out, since its preprocessing cannot be written in ONNX.")
    return model, notes
