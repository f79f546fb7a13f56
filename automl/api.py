"""The Python interface. The command line is a thin layer over it."""

import contextlib
import itertools
import time as clock
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from automl.data.cells import spectrum_columns, to_text
from automl.data.dataset import Dataset
from automl.data.inspection import understanding
from automl.data.prepare import Selection, prepare, read_targets
from automl.data.reference import join
from automl.data.table import ReadOptions, Table, from_array, from_frame
from automl.errors import UserError, choose
from automl.model.calibration import Calibration
from automl.model.evaluation import evaluate
from automl.plugin.files import read_table, split_source
from automl.plugin.registry import registry

Names = str | Sequence[str]


def load(path: str | Path, plugins: Sequence[str | Path] = ()) -> Calibration:
    """Open a model file, or the model in a search's folder."""
    for file in plugins:
        registry().add_file(file)
    return Calibration.load(path)


def read(
    data: Any,
    reference: Any = None,
    *,
    id: str | None = None,
    axis: Any = None,
    decimal: str | None = None,
    spectra_in: str | None = None,
    keep_going: bool = False,
) -> Table:
    """A path, data frame or array as a table, joined with any file or frame of lab values."""
    options = ReadOptions(
        decimal and choose(decimal, (".", ","), "--decimal mark"),
        spectra_in and choose(spectra_in, ("rows", "columns"), "--spectra-in value"),
        keep_going,
    )
    beside = split_source(reference)[0] if isinstance(reference, str | Path) else None
    if isinstance(data, str | Path):
        table = read_table(data, options, id, beside)
    elif isinstance(data, Table):
        table = data
    else:
        table = from_frame(data) if hasattr(data, "columns") else from_array(data, axis)
    if reference is None:
        return table
    values = (
        read_table(reference, replace(options, spectra_in="plain")) if beside else from_frame(reference, plain=True)
    )
    return join(table, replace(values, name=values.name or "the reference"), id)


def with_columns(table: Table, values: Any, stem: str) -> tuple[Table, list[str]]:
    """The table with an array, series or frame added by row position, and the new columns' names."""
    cells = np.asarray(values, dtype=object)
    cells = cells.reshape(len(cells), -1)
    if len(cells) != len(table):
        raise UserError(f"There are {len(table)} spectra but {len(cells)} rows of {stem}.")
    if hasattr(values, "isna"):
        cells = np.where(np.asarray(values.isna()).reshape(cells.shape), None, cells)  # type: ignore[call-overload]
    numbered = (
        [f"{stem}{place + 1}" for place in range(cells.shape[1])]
        if cells.shape[1] > 1
        else [getattr(values, "name", None) or stem]
    )
    names = [str(name) for name in getattr(values, "columns", numbered)]
    added = {name: [to_text(cell) for cell in column] for name, column in zip(names, cells.T, strict=True)}
    return replace(table, columns=table.columns | added), names


def _names(value: Names | None) -> list[str]:
    return [value] if isinstance(value, str) else list(value or ())


def search(
    data: Any,
    y: Any = None,
    *,
    task: str = "regression",
    target: Names = (),
    group: str | None = None,
    groups: Any = None,
    id: str | None = None,
    feature: Names = (),
    reference: Any = None,
    axis: Any = None,
    range: Names = (),
    shape: str | None = None,
    ordered: bool | None = None,
    zeros: str | None = None,
    exclude: Names = (),
    decimal: str | None = None,
    spectra_in: str | None = None,
    test: Any = None,
    time: float | None = None,
    trials: int | None = None,
    seed: int = 0,
    space: str | Path = "default",
    driver: str = "bayes",
    executor: str = "auto",
    workers: int | None = None,
    blend: bool = True,
    out: str | Path | None = None,
    resume: bool = False,
    track: bool | None = None,
    plugins: Sequence[str | Path] = (),
    trial_time: float | None = None,
    ray_address: str | None = None,
    gpus: int | None = None,
    gpus_per_trial: float | None = None,
    listener: Any = None,
    started: float | None = None,
) -> Calibration:
    """Search for a calibration. The options are those of `automl search`; docs/python.md has the differences."""
    from automl.engine.search import Search
    from automl.engine.settings import Listener, Settings

    started, listener = started or clock.monotonic(), listener or Listener()
    for file in plugins:
        registry().add_file(file)
    title = split_source(data)[0].name.partition(".")[0] if isinstance(data, str | Path) else "search"
    seconds = 60.0 if time is None and trials is None else time
    track = out is not None if track is None else track
    settings = Settings(
        title,
        seconds,
        trials,
        seed,
        str(space),
        driver,
        executor,
        workers,
        blend,
        resume,
        track,
        trial_time,
        ray_address,
        gpus,
        gpus_per_trial,
    )
    folder = None if out is None else Path(out)
    _check_folder(folder, resume)

    reading = partial(read, reference=reference, id=id, axis=axis, decimal=decimal, spectra_in=spectra_in)
    table, targets = reading(data), _names(target)
    if y is not None:
        table, targets = with_columns(table, y, "y")
    if groups is not None:
        table, (group, *_) = with_columns(table, groups, "group")
    table, held = _hold_out(table, test, reading)
    selection = Selection(
        task, targets, group, id, _names(feature), _names(range), shape, ordered, zeros, _names(exclude)
    )
    dataset = prepare(table, selection)
    if held is not None:
        _check_test_rows(held, dataset)
    habits = {} if isinstance(data, str | Path | Table) else _callers_habits(data, y, axis, table, dataset)
    del table
    for line in [*registry().problems, *understanding(dataset)]:
        listener.say(line)

    with Search(dataset, settings, listener, started) as running, _claimed(folder):
        record = running.run(folder, describe=folder is not None)
        model = record.model
        model.recipe |= habits
        if held is not None:
            # Ids from another file may simply start again at 1.
            shared_ids = dataset.ids if _marks_rows(test) else ()
            model.summary["test"] = evaluate(model, held, zeros, trained_ids=shared_ids)
        model.summary["seconds"] = round(running.budget.elapsed, 1)
        files = [] if folder is None else _write(folder, record)
        if running.tracker and (problem := running.tracker.finish(model.summary, files, running.budget.overtime + 0.7)):
            listener.say(f"MLflow has only part of this search, or none: {problem}. The run's folder is complete.")
    return model


def _callers_habits(data: Any, y: Any, axis: Any, table: Table, dataset: Dataset) -> dict[str, Any]:
    """The order of the caller's columns, in which later arrays are read, and the type of the caller's labels."""
    habits: dict[str, Any] = {}
    if hasattr(data, "columns"):
        axis = list(spectrum_columns([str(name) for name in data.columns]).values())
        y = data.get(dataset.targets[0]) if y is None else y
    if len(table.axis):
        habits["array_axis"] = table.axis if axis is None else np.asarray(axis, dtype=float)
    if dataset.classes and (kind := np.asarray(y).dtype.kind) in "iufb":
        habits["label_kind"] = kind
    return habits


def _marks_rows(test: Any) -> bool:
    return isinstance(test, str) and "=" in test and not Path(test).exists()


def _check_test_rows(held: Table, dataset: Dataset) -> None:
    """A fault in them should show now, not after the search."""
    try:
        dataset.inputs.matrix(held)
        names = [held.column(name) for name in dataset.targets]
        known = (
            any(held.columns[names[0]])
            if dataset.classes
            else np.isfinite(read_targets(held, names, dataset.zeros)).any()
        )
    except UserError as error:
        raise UserError(f"In the test rows: {error}") from error
    if not known:
        raise UserError("No test row has a target value.")


def _hold_out(table: Table, test: Any, read_source: Any) -> tuple[Table, Table | None]:
    if test is None:
        return table, None
    if not _marks_rows(test):
        return table, read_source(test)
    name, _, value = test.partition("=")
    cells = table.columns[table.column(name)]
    marked = np.array(cells) == choose(value, sorted(set(cells)), f"value of '{name}':")
    if marked.all():
        raise UserError(f"--test {test} marks every row, so none is left to train on.")
    return table.take(np.flatnonzero(~marked)), table.take(np.flatnonzero(marked))


def _check_folder(folder: Path | None, resume: bool) -> None:
    if resume and not (folder and (folder / "search.json").exists()):
        raise UserError("--resume needs --out with the folder of an earlier search.")
    if folder and not resume and folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise UserError(f"{folder} exists already. Give another --out, or --resume to go on with that search.")


@contextlib.contextmanager
def _claimed(folder: Path | None) -> Iterator[None]:
    if folder is None:
        yield
        return
    from filelock import FileLock, Timeout

    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock")
    try:
        lock.acquire(timeout=0)
    except Timeout as error:
        raise UserError(f"Another search is running in {folder}.") from error
    try:
        yield
    finally:
        lock.release()


def _write(folder: Path, record: Any) -> list[Path]:
    from automl.engine.journal import write_json
    from automl.report.page import write_report

    files = [folder / name for name in ("model.automl", "summary.json", "report.html")]
    if files[0].exists():
        earlier = next(path for n in itertools.count(1) if not (path := folder / f"earlier-{n}").exists())
        earlier.mkdir()
        for file in filter(Path.exists, files):
            file.rename(earlier / file.name)
    record.model.save(files[0])
    write_json(files[1], record.model.summary)
    write_report(files[2], record)
    return files
