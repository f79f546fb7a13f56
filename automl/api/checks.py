"""`automl.evaluate` and `automl.monitor`."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from automl.api import trail
from automl.api.outputs import are_compared_rows, check_output, check_page
from automl.api.reading import ModelOrPath, PluginFiles, as_model, files_among, load_table, with_lab_values
from automl.api.results import Findings
from automl.data.sheets import write_table
from automl.data.summary_rows import without_summary_rows
from automl.errors import UserError, choose
from automl.lab import monitoring
from automl.lab.checked import check_rows
from automl.lab.evaluation import compare_models, figures_of, shared_targets
from automl.model import audit
from automl.model.calibration import Calibration
from automl.report.control import control_page
from automl.report.page import write_page
from automl.report.validation import validation_page
from automl.searching.folder import REPORT_FILE

SAMPLES_FILE = "samples.csv"


def evaluate(
    model: ModelOrPath,
    data: Any,
    y: Any = None,
    *,
    out: str | Path | None = None,
    against: ModelOrPath | None = None,
    lab_error: float | Mapping[str, float] | None = None,
    reference: Any = None,
    zeros: str | None = None,
    odd_values: str | None = None,
    resample: bool = False,
    decimal: str | None = None,
    spectra_in: str | None = None,
    plugins: PluginFiles = (),
) -> Findings:
    """Validate a model on spectra with known lab values, and return the figures and verdicts.

    Args:
        model: A calibration, or the path of one.
        data: The spectra, as a path, a list of paths, a data frame or an array.
        y: The lab values or labels by row position, if `data` does not hold them.
        out: A folder for report.html and samples.csv.
        against: Another model, to compare with on the same samples.
        lab_error: The lab's own standard error: a number for one target, or a dict by target.
        reference: A file or frame of lab values, joined to the spectra by id.
        zeros: "missing" or "real": what a lab value of 0 means. By default it is as in the search.
        odd_values: "missing" or "real": what numbers like -999 mean.
        resample: Whether to interpolate from another grid.
        decimal: "." or ",", where the file leaves it unclear.
        spectra_in: "rows" or "columns", where the file leaves it unclear.
        plugins: Python files with plugins.
    """
    command, files = trail.command(evaluate, locals()), files_among([model, against])
    model, other = as_model(model, plugins), None if against is None else as_model(against)
    lab_errors = _lab_errors(model, lab_error)
    if other:
        shared_targets(model, other)
    if out is not None:
        if Path(out).is_file():
            raise UserError(f"--out {out} is a file. Name a folder.")
        check_page(Path(out, REPORT_FILE), "evaluate")
        check_output(Path(out, SAMPLES_FILE), ours=are_compared_rows)
    options: dict[str, Any] = {"decimal": decimal, "spectra_in": spectra_in, "odd_values": odd_values}
    table = with_lab_values(load_table(data, reference, gaps=False, model=model, **options), y, model)
    event, table = audit.event(command, [*files, *table.files]), without_summary_rows(table)
    checked = check_rows(model, table, zeros, resample)
    found = figures_of(checked, lab_errors)
    if other:
        found["against"] = compare_models(checked, check_rows(other, table, zeros, resample, needed=model.targets))
    page, columns = partial(validation_page, checked, found, event), checked.columns()
    if out is not None:
        write_table(Path(out, SAMPLES_FILE), columns)
        write_page(Path(out, REPORT_FILE), page())
    return Findings(found, columns, page)


def _lab_errors(model: Calibration, given: float | Mapping[str, float] | None) -> dict[str, float]:
    if given is None:
        return {}
    if model.classes:
        raise UserError("--lab-error is for values, and this model predicts classes.")
    if not isinstance(given, Mapping):
        if len(model.targets) > 1:
            raise UserError(f"Say which target --lab-error is for, as in {model.targets[0]}={given:g}.")
        given = {model.targets[0]: given}
    if wrong := [value for value in given.values() if not 0 < value < float("inf")]:
        raise UserError(f"--lab-error must be above 0, not {wrong[0]:g}.")
    return {choose(name, model.targets, "target in --lab-error:"): value for name, value in given.items()}


def monitor(
    model: ModelOrPath,
    data: Any,
    y: Any = None,
    *,
    out: str | Path | None = None,
    reference: Any = None,
    zeros: str | None = None,
    odd_values: str | None = None,
    resample: bool = False,
    decimal: str | None = None,
    spectra_in: str | None = None,
    plugins: PluginFiles = (),
) -> Findings:
    """Chart a model's errors and distances over time, and return the `alarms` and the `action` that they call for.

    Args:
        model: A calibration, or the path of one.
        data: The routine's spectra, oldest first or with a date column. Only check samples need lab values.
        y: The lab values or labels by row position, if `data` does not hold them.
        out: An HTML file for the charts.
        reference: A file or frame of lab values, joined to the spectra by id.
        zeros: "missing" or "real": what a lab value of 0 means. By default it is as in the search.
        odd_values: "missing" or "real": what numbers like -999 mean.
        resample: Whether to interpolate from another grid.
        decimal: "." or ",", where the file leaves it unclear.
        spectra_in: "rows" or "columns", where the file leaves it unclear.
        plugins: Python files with plugins.
    """
    command, files = trail.command(monitor, locals()), files_among([model])
    model = as_model(model, plugins)
    if out is not None:
        if Path(out).suffix.lower() not in (".html", ".htm"):
            raise UserError(f"--out {out}: the charts are a page, so its name must end in .html.")
        check_page(Path(out), "monitor")
    options: dict[str, Any] = {"decimal": decimal, "spectra_in": spectra_in, "odd_values": odd_values}
    table = with_lab_values(load_table(data, reference, gaps=False, model=model, **options), y, model)
    monitored = monitoring.monitor(model, table, zeros, resample)
    page = partial(control_page, monitored, audit.event(command, [*files, *table.files]))
    if out is not None:
        write_page(Path(out), page())
    return Findings(monitored.as_json(), monitored.checked.columns(), page)
