"""The commands that put a model to work."""

import json
from pathlib import Path
from typing import Annotated

from typer import Option

from automl.cli import options as o
from automl.errors import UserError


def check_output(out: Path, *inputs: str | Path | None) -> None:
    from automl.data.files import split_source

    for source in filter(None, inputs):
        path = split_source(source)[0]
        within = (
            path.is_dir()
            and out.exists()
            and out.resolve().parent == path.resolve()
            and not (path / "search.json").exists()
        )
        path = path / "model.automl" if path.is_dir() else path
        if within or (out.exists() and path.exists() and out.samefile(path)):
            raise UserError(f"--out {out} is one of the inputs, and is not replaced. Name another file.")
    if out.is_dir():
        raise UserError(f"--out {out} is a folder. Name a file.")
    out.parent.mkdir(parents=True, exist_ok=True)


def predict(
    model: o.ModelFile,
    data: o.Data,
    out: Annotated[Path, Option(metavar="FILE.csv", help="Where the predictions go.")],
    explain: Annotated[bool, Option("--explain", help="Add the linear and non-linear parts, and the cluster.")] = False,
    average: Annotated[bool, Option("--average", help="A row per sample id, averaging its scans.")] = False,
    keep_going: Annotated[bool, Option("--keep-going", help="Leave an unreadable row empty, with the reason.")] = False,
    resample: o.Resample = False,
    id: o.Id = None,
    decimal: o.Decimal = None,
    spectra_in: o.SpectraIn = None,
    plugin: o.Plugins = None,
) -> None:
    """Predict new spectra, with intervals and a check of each one."""
    from automl import api
    from automl.model.predictions import prediction_columns, write_csv

    check_output(out, data, model)
    calibration = api.load(model, plugin or ())
    table = api.read(data, id=id, decimal=decimal, spectra_in=spectra_in, keep_going=keep_going)
    columns = prediction_columns(
        calibration, table, id=id, resample=resample, explain=explain, average=average, keep_going=keep_going
    )
    write_csv(out, columns)
    inside = columns["in_domain"]
    print(f"Wrote {len(inside)} rows to {out}; {inside.count(False)} flagged as outside the model's domain.")


def evaluate(
    model: o.ModelFile,
    data: o.Data,
    reference: o.Reference = None,
    zeros: o.Zeros = None,
    resample: o.Resample = False,
    decimal: o.Decimal = None,
    spectra_in: o.SpectraIn = None,
    plugin: o.Plugins = None,
    as_json: o.Json = False,
) -> None:
    """Score a model on spectra with known lab values."""
    from automl import api
    from automl.cli.console import print_evaluation
    from automl.lab import evaluation

    calibration = api.load(model, plugin or ())
    table = api.read(data, reference, decimal=decimal, spectra_in=spectra_in)
    found = evaluation.evaluate(calibration, table, zeros, resample)
    if as_json:
        print(json.dumps(found | {"notes": table.notes}))
        return
    for note in table.notes:
        print(note)
    print_evaluation(found, calibration.name)
