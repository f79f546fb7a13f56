"""The options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

_COLUMNS = "Reading the data"

ModelFile = Annotated[Path, Argument(help="A model file, or the folder of a search.", show_default=False)]
Data = Annotated[
    list[str],
    Option("--data", metavar="FILE...", help="Files or folders of spectra. FILE:PART names a sheet or variable."),
]
# The files after the first, as a shell's *.spa gives them.
MoreData = Annotated[list[str] | None, Argument(hidden=True)]
Targets = Annotated[list[str] | None, Option("--target", metavar="COL", help="A column to predict. Repeatable.")]
Group = Annotated[
    str | None,
    Option(
        "--group", metavar="COL", help="Rows with one value (sample, batch) stay in one fold.", rich_help_panel=_COLUMNS
    ),
]
BatchColumn = Annotated[
    str | None,
    Option(
        "--batch",
        metavar="COL",
        help="Estimate the error for a new value of this column. Default: a batch, lot, date, site or the like.",
        rich_help_panel=_COLUMNS,
    ),
]
NoBatch = Annotated[
    bool, Option("--no-batch", help="Estimate the error within the known batches.", rich_help_panel=_COLUMNS)
]
Id = Annotated[
    str | None, Option("--id", metavar="COL", help="The column that names samples.", rich_help_panel=_COLUMNS)
]
Features = Annotated[
    list[str] | None,
    Option("--feature", metavar="COL", help="Another column to learn from. Repeatable.", rich_help_panel=_COLUMNS),
]
Reference = Annotated[
    str | None,
    Option("--reference", metavar="FILE", help="Lab values, joined to the spectra by id.", rich_help_panel=_COLUMNS),
]
Ranges = Annotated[
    list[str] | None,
    Option("--range", metavar="LOW-HIGH", help="A part of the axis to keep. Repeatable.", rich_help_panel=_COLUMNS),
]
Shape = Annotated[
    str | None, Option("--shape", metavar="HxW", help="Each row is an image of this size.", rich_help_panel=_COLUMNS)
]
Ordered = Annotated[
    bool | None,
    Option(
        "--ordered/--unordered",
        help="Whether neighbouring channels belong together. Inferred if not given.",
        rich_help_panel=_COLUMNS,
    ),
]
Zeros = Annotated[
    str | None,
    Option("--zeros", metavar="missing|real", help="What a target value of 0 means.", rich_help_panel=_COLUMNS),
]
OddValues = Annotated[
    str | None,
    Option(
        "--odd-values",
        metavar="missing|real",
        help="What numbers like -999, or on another scale than their column, mean.",
        rich_help_panel=_COLUMNS,
    ),
]
Exclude = Annotated[
    list[str] | None,
    Option(
        "--exclude",
        metavar="ID[#SCAN][:TARGET],...[=REASON]|FILE",
        help="Leave out samples (by id or row number), single scans or single lab values. Repeatable.",
        rich_help_panel=_COLUMNS,
    ),
]
Robust = Annotated[
    bool,
    Option(help="Give no weight to lab values that plainly contradict their spectra.", rich_help_panel=_COLUMNS),
]
Decimal = Annotated[
    str | None,
    Option(
        "--decimal", metavar=".|,", help="The decimal mark, where the file leaves it unclear.", rich_help_panel=_COLUMNS
    ),
]
SpectraIn = Annotated[
    str | None,
    Option(
        "--spectra-in",
        metavar="rows|columns",
        help="Which way spectra run, where that is unclear.",
        rich_help_panel=_COLUMNS,
    ),
]
Resample = Annotated[bool, Option("--resample", help="Interpolate from another grid. Never extrapolates.")]
Plugins = Annotated[
    list[Path] | None, Option("--plugin", metavar="FILE.py", help="Load a plugin from a file. Repeatable.")
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]


def as_arguments(options: dict[str, Any]) -> dict[str, Any]:
    """Return a command's options as the arguments of the Python function with its name."""
    arguments = {name: value for name, value in options.items() if name not in ("more_data", "plugin", "as_json")}
    if "data" in options:
        arguments["data"] = [*options["data"], *(options["more_data"] or ())]
    return arguments | {"plugins": options["plugin"] or ()}
