"""`automl search` and `automl inspect`."""

import itertools
import json
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

import automl
from automl.cli import options as o
from automl.errors import UserError
from automl.wording import counted

if TYPE_CHECKING:
    from automl.data.table import Table

_RUNNING = "Running the search"


def _new_folder(data: str) -> Path:
    stem = f"{Path(data).name.partition('.')[0] or 'search'}-{time.strftime('%Y%m%d-%H%M%S')}"
    Path("runs").mkdir(exist_ok=True)
    for number in itertools.count(1):
        folder = Path("runs", stem if number == 1 else f"{stem}-{number}")
        try:
            folder.mkdir()
        except FileExistsError:
            continue
        break
    return folder


def _batch_option(column: str | None, no_batch: bool) -> str | bool:
    if column and no_batch:
        raise UserError("Give --batch or --no-batch, not both.")
    return column or not no_batch


def search(
    task: Annotated[str, Option(metavar="regression|classification", help="Values or classes.")],
    data: o.Data,
    more_data: o.MoreData = None,
    target: o.Targets = None,
    time: Annotated[
        float | None, Option(metavar="SECONDS", help="For the whole command: 60, or no limit with --trials alone.")
    ] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="The run's folder. Default: a new one under runs/.")] = None,
    test: Annotated[
        str | None, Option(metavar="FILE|COL=VALUE", help="Rows to score at the end. They never steer the search.")
    ] = None,
    group: o.Group = None,
    batch: o.BatchColumn = None,
    no_batch: o.NoBatch = False,
    id: o.Id = None,
    feature: o.Features = None,
    reference: o.Reference = None,
    range: o.Ranges = None,
    shape: o.Shape = None,
    ordered: o.Ordered = None,
    zeros: o.Zeros = None,
    odd_values: o.OddValues = None,
    exclude: o.Exclude = None,
    robust: o.Robust = True,
    decimal: o.Decimal = None,
    spectra_in: o.SpectraIn = None,
    trials: Annotated[int | None, Option(help="Stop after this many trials.", rich_help_panel=_RUNNING)] = None,
    seed: Annotated[int, Option(help="Seeds the folds, the driver and the models.", rich_help_panel=_RUNNING)] = 0,
    space: Annotated[
        str, Option(metavar="NAME|FILE.yaml", help="The search space.", rich_help_panel=_RUNNING)
    ] = "default",
    driver: Annotated[
        str, Option(metavar="NAME", help="bayes, qlearning, random or a plugin's.", rich_help_panel=_RUNNING)
    ] = "bayes",
    executor: Annotated[
        str,
        Option(metavar="auto|ray|local", help="auto is Ray Tune unless the search is brief.", rich_help_panel=_RUNNING),
    ] = "auto",
    workers: Annotated[
        int | None, Option(help="Trials at a time. Default: one per core.", rich_help_panel=_RUNNING)
    ] = None,
    blend: Annotated[
        bool, Option(help="Blend the best models, or keep the single best.", rich_help_panel=_RUNNING)
    ] = True,
    resume: Annotated[
        bool, Option("--resume", help="Go on with the search in --out.", rich_help_panel=_RUNNING)
    ] = False,
    track: Annotated[bool, Option(help="Mirror the search to MLflow.", rich_help_panel=_RUNNING)] = True,
    trial_time: Annotated[
        float | None, Option(metavar="SECONDS", help="Stop any trial after this long.", rich_help_panel=_RUNNING)
    ] = None,
    ray_address: Annotated[
        str | None, Option(metavar="HOST:PORT", help="Join this Ray cluster.", rich_help_panel=_RUNNING)
    ] = None,
    gpus: Annotated[
        int | None, Option(help="GPUs for Ray to use. Default: all found; 0 for none.", rich_help_panel=_RUNNING)
    ] = None,
    gpus_per_trial: Annotated[
        float | None, Option(help="The share of a GPU for each network trial.", rich_help_panel=_RUNNING)
    ] = None,
    plugin: o.Plugins = None,
) -> None:
    """Find, validate and save a calibration."""
    asked = o.as_arguments(locals())
    from automl.cli.console import Printer, print_estimate, print_evaluation, say

    asked["batch"] = _batch_option(batch, asked.pop("no_batch"))
    asked["out"] = folder = out if out or resume else _new_folder(data[0])
    try:
        with Printer() as printer:
            model = automl.search(**asked, listener=printer, started=automl.IMPORTED_AT)
    finally:
        if folder and not out and not any(folder.iterdir()):
            folder.rmdir()
    summary = model.summary
    print_estimate(summary)
    if "test" in summary:
        print_evaluation(summary["test"], "Test set")
    say(f"\n{counted(summary['trials'], 'trial')} in {summary['seconds']:.0f} s.")
    say(f"Model:  {folder}/model.automl\nReport: {folder}/report.html")
    if printer.link:
        say(f"Trials{', once `automl ui` is running' if printer.link.needs_ui else ''}: {printer.link.address}")


def inspect(
    data: o.Data,
    more_data: o.MoreData = None,
    out: Annotated[Path | None, Option(metavar="FILE.csv|FILE.xlsx", help="Write the table as it was read.")] = None,
    task: Annotated[
        str | None, Option(metavar="regression|classification", help="Default: whichever the columns suggest.")
    ] = None,
    target: o.Targets = None,
    group: o.Group = None,
    batch: o.BatchColumn = None,
    no_batch: o.NoBatch = False,
    id: o.Id = None,
    feature: o.Features = None,
    reference: o.Reference = None,
    range: o.Ranges = None,
    shape: o.Shape = None,
    ordered: o.Ordered = None,
    zeros: o.Zeros = None,
    odd_values: o.OddValues = None,
    exclude: o.Exclude = None,
    decimal: o.Decimal = None,
    spectra_in: o.SpectraIn = None,
    plugin: o.Plugins = None,
    as_json: o.Json = False,
) -> None:
    """Show how a file is read, and what is wrong with it."""
    from automl.api.reading import add_plugins, load_table
    from automl.data.files import SeveralParts
    from automl.data.inspection import inspect_table
    from automl.data.prepare import DataOptions
    from automl.selection.screening import screen

    add_plugins(plugin or ())
    sources = [*data, *(more_data or ())]
    read = partial(
        load_table, reference=reference, id=id, decimal=decimal, spectra_in=spectra_in, odd_values=odd_values
    )
    try:
        table = read(sources, gaps=group is None)
    except SeveralParts as several:
        if len(sources) > 1 or Path(sources[0]).is_dir():
            raise
        table = read(several.first)
        table.notes.append(f"{several}. This is the first.")
    options = DataOptions(
        task=task or "",
        targets=target or (),
        group=group,
        batch=_batch_option(batch, no_batch),
        id=id,
        features=feature or (),
        ranges=range or (),
        shape=shape,
        ordered=ordered,
        zeros=zeros,
        exclude=exclude or (),
    )
    found = inspect_table(table, options, lambda data: screen(data).data)
    if out:
        _write_as_read(out, table, found["columns"], [*sources, reference])
        found["understood"].append(f"Wrote the table to {out}.")
    if as_json:
        print(json.dumps(found))
        return
    print("\n".join([*found["understood"], *(f"Problem: {problem}" for problem in found["problems"])]))


def _write_as_read(out: Path, table: "Table", roles: dict[str, str], inputs: list[str | None]) -> None:
    """Such a table may have become the user's data, so it is replaced only by an equal one."""
    from automl.api.outputs import check_output
    from automl.data.sheets import check_table_name, table_columns, write_table, written_rows
    from automl.data.summary_rows import without_summary_rows

    check_table_name(out)
    measured = [name for name, role in roles.items() if role in ("measurement", "condition") and name in table.columns]
    columns = table_columns(without_summary_rows(table), measured)

    def is_equal(rows: Iterator[list[str]]) -> bool:
        with tempfile.TemporaryDirectory() as scratch:
            write_table(Path(scratch, out.name), columns)
            return all(old == new for old, new in zip(rows, written_rows(Path(scratch, out.name)), strict=True))

    check_output(out, *inputs, ours=is_equal)
    write_table(out, columns)
