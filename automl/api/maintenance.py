"""`automl.refit` and `automl.transfer`, which make a model from a model."""

import time as clock
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from automl.api import trail
from automl.api.outputs import are_compared_rows, check_new, check_output, check_page
from automl.api.progress import default_listener
from automl.api.reading import (
    ModelOrPath,
    Names,
    PluginFiles,
    as_model,
    as_names,
    files_among,
    load_table,
    with_lab_values,
)
from automl.api.results import warn_of
from automl.data.prepare import DataOptions
from automl.data.sheets import Columns, write_table
from automl.data.table import Table
from automl.errors import UserError
from automl.fitting.state import digest
from automl.lab import refit as refitting
from automl.lab import transfer as transferring
from automl.lab.held_out import held_out_columns
from automl.model import audit
from automl.model.calibration import Calibration
from automl.report.calibration import refit_page
from automl.report.page import Page, write_page
from automl.report.validation import transfer_page
from automl.searching.assembly import Calibrated
from automl.searching.head_start import head_start
from automl.searching.search import Search
from automl.searching.settings import DEFAULT_SECONDS, Listener, Settings
from automl.selection.screening import Screened
from automl.space.nodes import Candidate
from automl.space.presets import preset_names


def report_beside(out: str | Path) -> Path:
    return Path(out).with_name(f"{Path(out).name.removesuffix('.automl')}.report.html")


def _table_beside(out: str | Path) -> Path:
    return Path(out).with_name(f"{Path(out).name.removesuffix('.automl')}.held_out.csv")


def _check_outputs(out: str | Path | None, kind: str) -> None:
    if out is not None:
        check_new(Path(out))
        check_page(report_beside(out), kind)
        check_output(_table_beside(out), ours=are_compared_rows)


def _write(out: str | Path, model: Calibration, columns: Columns, page: Page) -> None:
    model.save(out)
    write_table(_table_beside(out), columns)
    write_page(report_beside(out), page)


def refit(
    model: ModelOrPath,
    data: Any,
    y: Any = None,
    *,
    out: str | Path | None = None,
    exclude: Names | Path = (),
    search: bool = False,
    time: float | None = None,
    trials: int | None = None,
    space: str | Path | None = None,
    reference: Any = None,
    zeros: str | None = None,
    odd_values: str | None = None,
    resample: bool = False,
    decimal: str | None = None,
    spectra_in: str | None = None,
    plugins: PluginFiles = (),
    listener: Any = None,
) -> Calibration:
    """Fit a model to old and new samples, and return the new model with its own estimate, intervals and domain.

    Args:
        model: A calibration, or the path of one.
        data: The old samples and the new: a path, a data frame or an array, or a list of paths and frames.
        y: The lab values or labels by row position, if `data` is one frame or array that does not hold them.
        out: A file for the new model. A report and a table of held-out predictions are written beside it.
        exclude: What to leave out, as in `search`. What the old model excluded stays out.
        search: Whether to search anew, starting from the old members. Otherwise they and their weights are kept.
        time: Seconds for that search: 60, or no limit with `trials` alone. It implies `search`.
        trials: The most trials of that search. It implies `search`.
        space: That search's space, by default the old model's. It implies `search`.
        reference: A file or frame of lab values, joined to the spectra by id.
        zeros: "missing" or "real": what a lab value of 0 means. By default it is as in the search.
        odd_values: "missing" or "real": what numbers like -999 mean.
        resample: Whether to interpolate from another grid.
        decimal: "." or ",", where the file leaves it unclear.
        spectra_in: "rows" or "columns", where the file leaves it unclear.
        plugins: Python files with plugins.
        listener: For the command line: what is told of progress.
    """
    command, files, started = trail.command(refit, locals()), files_among([model, space]), clock.monotonic()
    model, fitter = as_model(model, plugins), None
    _check_outputs(out, "refit")
    if search or time is not None or trials is not None or space:
        settings = Settings(
            title="refit",
            seconds=DEFAULT_SECONDS if time is None and trials is None else time,
            trials=trials,
            seed=model.summary["seed"],
            space=str(space or _space_of(model)),
            blend=model.recipe.blend,
        )
        fitter = partial(_search_anew, settings, listener or default_listener(), started)
    several = isinstance(data, list | tuple) and all(
        isinstance(own, str | Path) or hasattr(own, "columns") for own in data
    )
    options: dict[str, Any] = {"decimal": decimal, "spectra_in": spectra_in, "odd_values": odd_values}
    tables = [
        with_lab_values(load_table(own, reference, model=model, **options), y, model)
        for own in (data if several else [data])
    ]
    event = audit.event(
        command, [*files, *(file for own in tables for file in own.files), *files_among(as_names(exclude))]
    )
    refitted = refitting.refit(model, tables, zeros=zeros, exclude=as_names(exclude), resample=resample, search=fitter)
    renewed, dataset = refitted.calibrated.model, refitted.calibrated.data
    trail.stamp(renewed, event, dataset.fingerprint(dataset.groups), parent=model)
    if out is not None:
        _write(out, renewed, held_out_columns(refitted.calibrated), refit_page(refitted))
    warn_of(renewed)
    return renewed


def _space_of(model: Calibration) -> str:
    space = model.summary.get("space", "default")
    if space.casefold() not in preset_names() and not Path(space).is_file():
        raise UserError(f"The model was searched in the space {space}, which is not here. Give --space.")
    return space


def _search_anew(
    settings: Settings,
    listener: Listener,
    started: float,
    screened: Screened,
    options: DataOptions,
    earlier: Sequence[Candidate],
) -> Calibrated:
    with (
        head_start(track=False) as early,
        Search(screened, options, settings, listener=listener, started=started, earlier=earlier) as running,
    ):
        return running.run(None, early)


def transfer(
    model: ModelOrPath,
    data: Any,
    paired: Any = None,
    *,
    y: Any = None,
    out: str | Path | None = None,
    reference: Any = None,
    zeros: str | None = None,
    odd_values: str | None = None,
    resample: bool = False,
    decimal: str | None = None,
    spectra_in: str | None = None,
    plugins: PluginFiles = (),
) -> Calibration:
    """Adapt a model to a second instrument, or correct its slope and bias, and return the new model.

    Args:
        model: A calibration, or the path of one.
        data: Samples measured on the second instrument, as a path, a list of paths, a data frame or an array.
        paired: The same samples on the model's own instrument. Without them, `data` needs lab values.
        y: The lab values by row position, if `data` does not hold them.
        out: A file for the new model. A report and a table of held-out predictions are written beside it.
        reference: A file or frame of lab values, joined to the spectra by id.
        zeros: "missing" or "real": what a lab value of 0 means. By default it is as in the search.
        odd_values: "missing" or "real": what numbers like -999 mean.
        resample: Whether to interpolate from another grid.
        decimal: "." or ",", where the file leaves it unclear.
        spectra_in: "rows" or "columns", where the file leaves it unclear.
        plugins: Python files with plugins.
    """
    command, files = trail.command(transfer, locals()), files_among([model])
    model = as_model(model, plugins)
    _check_outputs(out, "transfer")
    read = partial(load_table, decimal=decimal, spectra_in=spectra_in, odd_values=odd_values, model=model)
    new = with_lab_values(read(data, reference), y, model)
    old: Table | None = None if paired is None else read(paired)
    event = audit.event(command, [*files, *new.files, *(old.files if old is not None else ())])
    transferred = transferring.transfer(model, new, old, resample=resample, zeros=zeros)
    values = digest([transferred.spectra, transferred.after.reference])[:32]
    trail.stamp(transferred.model, event, values, parent=model)
    if out is not None:
        _write(out, transferred.model, transferred.after.columns(), transfer_page(transferred))
    warn_of(transferred.model)
    return transferred.model
