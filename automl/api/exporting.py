"""`automl.export`."""

import math
from pathlib import Path

from automl.api.outputs import are_coefficients, check_new, check_output, check_start
from automl.api.reading import ModelOrPath, PluginFiles, as_model
from automl.data.sheets import check_table_name, write_table
from automl.errors import choose
from automl.exports.coefficients import STEPS_TITLE, coefficients_of
from automl.model.calibration import Calibration
from automl.report.words import figures_text
from automl.writing import replacing


def export(model: ModelOrPath, format: str, out: str | Path, *, plugins: PluginFiles = ()) -> list[str]:
    """Write a model for other software, and return what its user should know, as sentences.

    Args:
        model: A calibration, or the path of one.
        format: "onnx", "coefficients" or "mlflow".
        out: An .onnx file, a .csv or .xlsx file, or a new folder for MLflow.
        plugins: Python files with plugins.
    """
    writers = {"coefficients": _coefficients, "mlflow": _mlflow, "onnx": _onnx}
    return writers[choose(format, list(writers), "format")](as_model(model, plugins), Path(out))


def _mlflow(model: Calibration, out: Path) -> list[str]:
    from automl.pyfunc import save_pyfunc

    check_new(out)
    save_pyfunc(model, out)
    return [f"Serve it with: mlflow models serve --env-manager local -m {out}"]


def _onnx(model: Calibration, out: Path) -> list[str]:
    from automl.exports.onnx_model import onnx_model

    check_start(out, b"\x12\x06automl")  # the field with the name of the graph's producer
    graph, exported, notes = onnx_model(model)
    with replacing(out) as partial:
        partial.write_bytes(graph.SerializeToString())
    if exported.name != model.name:
        notes.append(f"The other members are weighted anew, as {exported.name}. Expect of it:")
        for name, own in exported.estimate.items():
            notes.append(
                f"  {name}: {figures_text(own)}; the whole model has {figures_text(model.estimate[name], limits=False)}"
            )
    return notes


def _coefficients(model: Calibration, out: Path) -> list[str]:
    check_table_name(out)
    check_output(out, ours=are_coefficients)
    found, notes, steps_file = coefficients_of(model), [], out.with_suffix(".steps.txt")
    if found.steps or steps_file.exists():
        check_start(steps_file, STEPS_TITLE.encode())
        steps_file.unlink(missing_ok=True)
    write_table(out, found.table)
    if found.steps:
        steps_file.write_text(found.steps, encoding="utf-8")
        notes.append(f"The coefficients apply after the steps in {steps_file}.")
    if found.left_out:
        notes.append(f"Not linear, so left out: {', '.join(found.left_out)}.")
    for name, (low, high) in zip(model.targets, () if model.bounds is None else model.bounds, strict=False):
        if name not in found.left_out and (low, high) != (-math.inf, math.inf):
            notes.append(f"The model also keeps {name} within {low:g} to {high:g}, which the coefficients do not.")
    return notes
