"""`automl.search`."""

import time as clock
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from automl.api import trail
from automl.api.progress import default_listener
from automl.api.reading import Names, add_plugins, as_names, files_among, load_table, with_columns
from automl.api.results import warn_of
from automl.data import replicates
from automl.data.dataset import Dataset
from automl.data.files import split_source
from automl.data.groups import links_by_id
from automl.data.inspection import understanding
from automl.data.prepare import DataOptions, prepare
from automl.data.sheets import write_table
from automl.data.sources import as_paths
from automl.data.summary_rows import without_summary_rows
from automl.data.table import Table
from automl.data.targets import read_labels, read_targets
from automl.errors import UserError, choose
from automl.lab.checked import Checked, check_rows
from automl.lab.evaluation import figures_of
from automl.lab.held_out import held_out_columns
from automl.model import audit
from automl.model.calibration import Calibration
from automl.plugin.registry import registry
from automl.searching.folder import (
    HELD_OUT_FILE,
    MODEL_FILE,
    REPORT_FILE,
    RESULT_FILES,
    SUMMARY_FILE,
    check_folder,
    claimed,
    set_aside_earlier_result,
)
from automl.searching.head_start import a_core_to_spare, head_start
from automl.searching.search import FinishedSearch, Search
from automl.searching.settings import DEFAULT_SECONDS, Settings
from automl.selection.screening import screen
from automl.writing import write_json


def search(
    data: Any,
    y: Any = None,
    *,
    task: str = "regression",
    target: Names = (),
    group: str | None = None,
    groups: Any = None,
    batch: str | bool = True,
    id: str | None = None,
    feature: Names = (),
    reference: Any = None,
    axis: Any = None,
    range: Names = (),
    shape: str | None = None,
    ordered: bool | None = None,
    zeros: str | None = None,
    odd_values: str | None = None,
    exclude: Names | Path = (),
    robust: bool = True,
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
    """Search for a calibration, and return it.

    A mistake raises `UserError`. Whatever qualifies the result is a `ResultWarning`, and is kept in the model's
    `summary["warnings"]`.

    Args:
        data: The spectra, as a path, a list of paths, a data frame or an array.
        y: The lab values or labels by row position, if `data` does not hold them.
        task: "regression" or "classification".
        target: The columns to predict. By default they are inferred.
        group: A column whose rows with one value stay in one fold.
        groups: The same, as values by row position.
        batch: The column for whose new values the error is estimated; True to look for one, or False for none.
        id: The column that names samples.
        feature: Other columns to learn from.
        reference: A file or frame of lab values, joined to the spectra by id.
        axis: The wavelengths of an array's columns.
        range: Parts of the axis to keep, each like "1100-2400".
        shape: Like "28x28", if each row is an image.
        ordered: Whether neighbouring channels belong together. By default it is inferred.
        zeros: "missing" or "real": what a target value of 0 means.
        odd_values: "missing" or "real": what numbers like -999, or on another scale than their column, mean.
        exclude: What to leave out: ids or row numbers, each like "S1", "S1#2" for a scan or "S1:fat=a reason" for
            a lab value; or a file of them.
        robust: False uses even the lab values that plainly contradict their spectra.
        decimal: "." or ",", where the file leaves it unclear.
        spectra_in: "rows" or "columns", where the file leaves it unclear.
        test: Rows to score at the end, as data or as "COLUMN=VALUE". They never steer the search.
        time: Seconds for the whole call: 60, or no limit with `trials` alone.
        trials: The most trials to run.
        seed: Seeds the folds, the driver and the models.
        space: A preset's name, or a YAML file.
        driver: "bayes", "qlearning", "random" or a plugin's.
        executor: "auto", "ray", "local" or "inline".
        workers: Trials at a time. By default there is one per core.
        blend: False keeps the single best model.
        out: The run's folder. Without it, nothing is written.
        resume: Whether to go on with the search in `out`.
        track: Whether to mirror the search to MLflow. By default it is, if there is an `out`.
        plugins: Python files with plugins.
        trial_time: Seconds after which any trial is stopped.
        ray_address: A Ray cluster to join.
        gpus: How many GPUs Ray may use. By default it uses all.
        gpus_per_trial: The share of a GPU for each network.
        listener: For the command line: what is told of progress.
        started: For the command line: when `time` began, on the monotonic clock.
    """
    command = trail.command(search, locals())
    started, listener = started or clock.monotonic(), listener or default_listener()
    add_plugins(plugins)
    settings = Settings(
        title=split_source(paths[0])[0].name.partition(".")[0] if (paths := as_paths(data)) else "search",
        seconds=DEFAULT_SECONDS if time is None and trials is None else time,
        trials=trials,
        seed=seed,
        space=str(space),
        driver=driver,
        executor=executor,
        workers=workers,
        blend=blend,
        resume=resume,
        track=out is not None if track is None else track,
        trial_seconds=trial_time,
        ray_address=ray_address,
        gpus=gpus,
        gpus_per_trial=gpus_per_trial,
    )
    folder = None if out is None else Path(out)
    check_folder(folder, resume)

    with head_start(settings.track) as early:
        reading = partial(
            load_table,
            reference=reference,
            id=id,
            axis=axis,
            decimal=decimal,
            spectra_in=spectra_in,
            odd_values=odd_values,
        )
        table, targets = reading(data, gaps=group is None and groups is None), as_names(target)
        if y is not None:
            table, targets = with_columns(table, y, "y")
        if groups is not None:
            table, (group, *_) = with_columns(table, groups, "group")
        files = [*table.files, *files_among([space, *as_names(exclude), *as_names(plugins)])]
        table, held = _hold_out(without_summary_rows(table), test, reading)
        options = DataOptions(
            task=task,
            targets=targets,
            group=group,
            batch=batch,
            id=id,
            features=as_names(feature),
            ranges=as_names(range),
            shape=shape,
            ordered=ordered,
            zeros=zeros,
            exclude=as_names(exclude),
            robust=robust,
        )
        event = audit.event(command, [*files, *(held.files if held is not None else ())])
        with a_core_to_spare():
            dataset = prepare(table, options)
            if held is not None:
                _check_test_rows(held, dataset, zeros)
            habits = _callers_habits(data, y, table, dataset)
            del table
            screened = screen(dataset, robust)
        dataset = screened.data
        for line in [*registry().problems, *understanding(dataset)]:
            listener.say(line)

        with Search(screened, options, settings, listener=listener, started=started) as running, claimed(folder):
            finished = running.run(folder, early)
            model = finished.model
            model.recipe = replace(model.recipe, blend=blend, **habits)
            trail.stamp(model, event, dataset.fingerprint(dataset.groups))
            tested = None if held is None else check_rows(model, held, zeros)
            if held is not None and tested:
                # Ids from another file may simply start again at 1.
                scans = _scans_of_trained(held, dataset, zeros) if _marks_rows(test) else None
                tested = tested if scans is None else replace(tested, seen=tested.seen | scans)
                model.summary["test"] = figures_of(tested)
            model.summary["seconds"] = round(running.budget.elapsed, 1)
            if trouble := running.finish_tracking(model, [] if folder is None else _write(folder, finished, tested)):
                model.summary["warnings"].append(trouble)
                if folder:
                    write_json(folder / SUMMARY_FILE, model.summary)
            if running.trials_link:
                listener.tracked(running.trials_link)
    warn_of(model)
    return model


def _callers_habits(data: Any, y: Any, table: Table, dataset: Dataset) -> dict[str, Any]:
    """Return the recipe's fields for the order of the caller's columns and the type of the caller's labels."""
    habits: dict[str, Any] = {}
    if hasattr(data, "columns") and not isinstance(data, Table):
        y = data.get(dataset.targets[0]) if y is None else y
    if len(table.axis):
        habits["array_axis"] = table.axis if table.given_axis is None else table.given_axis
    if dataset.classes and (kind := np.asarray(y).dtype.kind) in "iufb":
        habits["label_kind"] = kind
    return habits


def _scans_of_trained(held: Table, dataset: Dataset, zeros: str | None) -> np.ndarray | None:
    """Return, for each test row, whether its id makes it a scan of a training sample."""
    if dataset.id_column is None:
        return None
    if dataset.classes:
        y = np.array(read_labels(held, dataset.targets[0], dataset.classes, []))[:, None] == np.array(dataset.classes)
    else:
        y = read_targets(held, dataset.targets, zeros, [])
    x, trained = np.vstack([dataset.x, dataset.inputs.matrix(held)]), len(dataset.x)
    likeness = replicates.Likeness(x, np.vstack([dataset.y, y]), classes=bool(dataset.classes))
    ids = dataset.columns[dataset.id_column] + held.columns[dataset.id_column]
    samples = replicates.connect(len(x), links_by_id(ids, likeness))
    return np.isin(samples[trained:], samples[:trained])


def _marks_rows(test: Any) -> bool:
    return isinstance(test, str) and "=" in test and not Path(test).exists()


def _check_test_rows(held: Table, dataset: Dataset, zeros: str | None) -> None:
    """A fault in them should show now, not after the search."""
    try:
        dataset.inputs.matrix(held)
        names = [held.column(name) for name in dataset.targets]
        if dataset.classes:
            known = any(read_labels(held, names[0], dataset.classes, []))
        else:
            known = bool(np.isfinite(read_targets(held, names, zeros, [])).any())
    except UserError as error:
        raise UserError(f"In the test rows: {error}") from error
    if not known:
        raise UserError("No test row has a target value.")


def _hold_out(table: Table, test: Any, read_source: Any) -> tuple[Table, Table | None]:
    if test is None:
        return table, None
    if not _marks_rows(test):
        return table, without_summary_rows(read_source(test, gaps=False))
    name, _, value = test.partition("=")
    cells = table.columns[table.column(name)]
    marked = np.array(cells) == choose(value, sorted(set(cells)), f"value of '{name}':")
    if marked.all():
        raise UserError(f"--test {test} marks every row, so none is left to train on.")
    return table.take(np.flatnonzero(~marked)), table.take(np.flatnonzero(marked))


def _write(folder: Path, finished: FinishedSearch, tested: Checked | None) -> list[Path]:
    from automl.report.calibration import search_page
    from automl.report.page import write_page

    set_aside_earlier_result(folder)
    finished.model.save(folder / MODEL_FILE)
    write_json(folder / SUMMARY_FILE, finished.model.summary)
    write_table(folder / HELD_OUT_FILE, held_out_columns(finished))
    write_page(folder / REPORT_FILE, search_page(finished, tested))
    return [folder / name for name in RESULT_FILES]
