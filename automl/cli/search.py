"""`automl search` and `automl inspect`."""

import itertools
import json
import time
from pathlib import Path
from typing import Annotated

from typer import Option

import automl
from automl.cli import options as o
from automl.errors import UserError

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
    exclude: o.Exclude = None,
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
    asked = dict(locals())
    from automl import api
    from automl.cli.console import Printer, print_estimate, print_evaluation, say

    asked["batch"] = _batch_option(batch, asked.pop("no_batch"))
    folder = out if out or resume else _new_folder(data)
    printer = Printer()
    try:
        asked.update(out=folder, plugins=asked.pop("plugin") or ())
        model = api.search(**asked, listener=printer, started=automl.IMPORTED_AT)
    finally:
        printer.end_of_trials()
        if folder and not out and not any(folder.iterdir()):
            folder.rmdir()
    summary = model.summary
    print_estimate(summary)
    if "test" in summary:
        print_evaluation(summary["test"], "Test set")
    say(f"\n{summary['trials']} trials in {summary['seconds']:.0f} s.")
    say(f"Model:  {folder}/model.automl\nReport: {folder}/report.html")


def inspect(
    data: o.Data,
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
    decimal: o.Decimal = None,
    spectra_in: o.SpectraIn = None,
    plugin: o.Plugins = None,
    as_json: o.Json = False,
) -> None:
    """Show how a file is read, and what is wrong with it."""
    from automl import api
    from automl.data.files import SeveralParts
    from automl.data.inspection import inspect_table
    from automl.data.prepare import DataOptions
    from automl.plugin.registry import registry

    for file in plugin or ():
        registry().add_file(file)
    try:
        table = api.read(data, reference, id=id, decimal=decimal, spectra_in=spectra_in)
    except SeveralParts as several:
        table = api.read(several.first, reference, id=id, decimal=decimal, spectra_in=spectra_in)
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
    )
    found = inspect_table(table, options)
    if as_json:
        print(json.dumps(found))
        return
    print("\n".join([*found["understood"], *(f"Problem: {problem}" for problem in found["problems"])]))
