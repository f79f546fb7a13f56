"""`automl predict`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from automl.cli import options as o
from automl.errors import UserError

if TYPE_CHECKING:
    from automl.data.table import ReadOptions
    from automl.model.calibration import Calibration


def predict(
    model: o.ModelFile,
    data: o.Data,
    out: Annotated[Path, Option(metavar="FILE.csv|FILE.xlsx|MAP.hdr", help="Where the predictions go.")],
    more_data: o.MoreData = None,
    explain: Annotated[bool, Option("--explain", help="Add the linear and non-linear parts, and the cluster.")] = False,
    average: Annotated[bool, Option("--average", help="A row per sample id, averaging its scans.")] = False,
    keep_going: Annotated[
        bool, Option("--keep-going", help="Leave an unreadable row or file empty, with the reason.")
    ] = False,
    resample: o.Resample = False,
    id: o.Id = None,
    odd_values: o.OddValues = None,
    decimal: o.Decimal = None,
    spectra_in: o.SpectraIn = None,
    plugin: o.Plugins = None,
) -> None:
    """Predict new spectra, with intervals and a check of each one."""
    from automl.api.outputs import are_predictions, check_output
    from automl.api.reading import load, read_options
    from automl.data.sheets import check_table_name, write_table
    from automl.data.sources import read_sources
    from automl.model.gathering import gather
    from automl.model.predictions import prediction_columns
    from automl.plugin.registry import registry
    from automl.wording import counted

    paths, options = [*data, *(more_data or ())], read_options(decimal, spectra_in, keep_going, odd_values)
    if out.suffix.lower() == ".hdr":
        if len(paths) > 1 or average:
            raise UserError("A map is made of one cube's pixels: give one --data, and no --average.")
        _predict_map(load(model, plugin or ()), paths[0], out, options, resample=resample, explain=explain)
        return
    check_table_name(out)
    check_output(out, *paths, model, ours=are_predictions)
    calibration = load(model, plugin or ())
    sources = read_sources(paths, registry().readers(), options, id_name=id, beside=out)
    table, _ = gather(calibration, sources, id=id, resample=resample, keep_going=keep_going)
    columns = prediction_columns(
        calibration, table, id=id, resample=resample, explain=explain, average=average, keep_going=keep_going
    )
    write_table(out, columns)
    inside = columns["in_domain"]
    for note in table.notes:
        print(note)
    print(f"Wrote {counted(len(inside), 'row')} to {out}; {inside.count(False)} flagged as outside the model's domain.")


def _predict_map(
    model: "Calibration", source: str, out: Path, options: "ReadOptions", *, resample: bool, explain: bool
) -> None:
    from rich.console import Console
    from rich.progress import Progress

    from automl.model.maps import write_map
    from automl.plugin.registry import registry

    out.parent.mkdir(parents=True, exist_ok=True)
    with Progress(console=Console(stderr=True)) as bar:
        task = bar.add_task("Pixels", total=None)
        written = write_map(
            model,
            source,
            out,
            registry().readers(),
            options,
            resample=resample,
            explain=explain,
            progress=lambda done, total: bar.update(task, completed=done, total=total),
        )
    for note in written.notes:
        print(note)
    print(
        f"Wrote {written.files.header} and {written.files.picture}: {written.predicted:,} pixels, "
        f"{written.flagged:,} flagged as outside the model's domain."
    )
