"""Open models, and read whatever a caller gives as data."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from automl.data.cells import to_text
from automl.data.columns import MarkSource, column_mark
from automl.data.files import read_table, split_source
from automl.data.images import is_image, labelled_pixels, with_regions
from automl.data.reference import join
from automl.data.roles import roles
from automl.data.sheets import table_columns
from automl.data.sources import as_paths, read_sources
from automl.data.summary_rows import without_summary_rows
from automl.data.table import ReadOptions, Table, from_array, from_frame
from automl.data.targets import odd_values_meaning
from automl.errors import UserError, choose
from automl.model.calibration import Calibration
from automl.plugin.registry import registry

Names = str | Sequence[str]
ModelOrPath = Calibration | str | Path
PluginFiles = Sequence[str | Path]


def add_plugins(plugins: PluginFiles) -> None:
    for file in [plugins] if isinstance(plugins, str | Path) else plugins:
        registry().add_file(file)


def load(path: str | Path, plugins: PluginFiles = ()) -> Calibration:
    """Open a model.

    Args:
        path: A model file, or the folder of a search.
        plugins: Python files with the plugins that the model needs.
    """
    add_plugins(plugins)
    return Calibration.load(path)


def as_model(model: ModelOrPath, plugins: PluginFiles = ()) -> Calibration:
    add_plugins(plugins)
    return model if isinstance(model, Calibration) else Calibration.load(model)


def read(
    data: Any,
    reference: Any = None,
    *,
    id: str | None = None,
    decimal: str | None = None,
    spectra_in: str | None = None,
    odd_values: str | None = None,
    plugins: PluginFiles = (),
) -> Any:
    """Return spectra of any format as a data frame, with a row for each scan and a column for each channel.

    Measurements are numbers, and all other columns are text. Every function that takes data takes this frame.

    Args:
        data: A file or folder, or a list of them.
        reference: A file or frame of lab values, joined to the spectra by id.
        id: The column that names samples.
        decimal: "." or ",", where the file leaves it unclear.
        spectra_in: "rows" or "columns", where the file leaves it unclear.
        odd_values: "missing" or "real": what numbers like -999 mean.
        plugins: Python files with readers.
    """
    import pandas as pd

    add_plugins(plugins)
    table = load_table(
        data, reference, id=id, decimal=decimal, spectra_in=spectra_in, odd_values=odd_values, gaps=False
    )
    measured = [name for name, role in roles(table).items() if role in ("measurement", "condition", "position")]
    frame = pd.DataFrame(table_columns(without_summary_rows(table), measured))
    # The headings are bare numbers, so the units travel beside them.
    frame.attrs["units"] = vars(table.units)
    return frame


def read_options(
    decimal: str | None = None, spectra_in: str | None = None, keep_going: bool = False, odd_values: str | None = None
) -> ReadOptions:
    return ReadOptions(
        decimal=decimal and choose(decimal, (".", ","), "--decimal mark"),
        spectra_in=spectra_in and choose(spectra_in, ("rows", "columns"), "--spectra-in value"),
        keep_going=keep_going,
        odd_values=odd_values_meaning(odd_values),
    )


def load_table(
    data: Any,
    reference: Any = None,
    *,
    id: str | None = None,
    axis: Any = None,
    decimal: str | None = None,
    spectra_in: str | None = None,
    odd_values: str | None = None,
    gaps: bool = True,
    model: Calibration | None = None,
) -> Table:
    """Return paths, a data frame or an array as a table, joined with any file, frame or image of lab values.

    With `gaps`, an image's pixels between two regions are left out, as validation on the regions needs.
    With a `model`, an array has that model's channels. The table's `files` are all that were read.
    """
    options, formats = read_options(decimal, spectra_in, odd_values=odd_values), registry().readers()
    paths, lab_file = as_paths(data), split_source(reference)[0] if isinstance(reference, str | Path) else None
    if lab_file and is_image(reference, formats):
        if len(paths) != 1:
            raise UserError(f"{lab_file.name} is an image of labels, so --data must be one cube or map.")
        table = labelled_pixels(paths[0], reference, formats, options, gaps=gaps).as_told(options)
        table.files = [*table.files, split_source(paths[0])[0], lab_file]
        return table
    files = []
    if paths:
        sources = read_sources(paths, formats, options, id_name=id, beside=lab_file)
        table, files = sources.stacked(Path(paths[0]).name), sources.files
    elif isinstance(data, Table):
        table = data.as_told(options)
    elif hasattr(data, "columns"):
        table = from_frame(data).as_told(options)
    else:
        table = (model.array_table(data) if model else from_array(data, axis)).as_told(options)
    if reference is not None:
        if lab_file:
            values = read_table(reference, formats, replace(options, spectra_in="plain"))
        else:
            values = replace(from_frame(reference, plain=True).as_told(options), name="the reference")
        table = join(table, values, id)
    table = with_regions(table, gaps=gaps) if table.positions and not table.group else table
    table.files = [*files, *filter(None, [lab_file])]
    return table


def with_columns(table: Table, values: Any, stem: str) -> tuple[Table, list[str]]:
    """The table with an array, series or frame added by row position, and the new columns' names."""
    cells = np.asarray(values, dtype=object)
    cells = cells.reshape(len(cells), -1)
    if len(cells) != len(table):
        raise UserError(f"There are {len(table)} spectra but {len(cells)} rows of {stem}.")
    if hasattr(values, "isna"):
        cells = np.where(np.asarray(values.isna()).reshape(cells.shape), None, cells)
    numbered = (
        [f"{stem}{place + 1}" for place in range(cells.shape[1])]
        if cells.shape[1] > 1
        else [getattr(values, "name", None) or stem]
    )
    names = [str(name) for name in getattr(values, "columns", numbered)]
    added = {name: [to_text(cell) for cell in column] for name, column in zip(names, cells.T, strict=True)}
    marks = {name: column_mark(cells, ".", MarkSource.TYPED) for name, cells in added.items()}
    return replace(table, columns=table.columns | added, marks=table.marks | marks), names


def with_lab_values(table: Table, y: Any, model: Calibration) -> Table:
    """Return the table with values that are given by row position, under the names of the model's targets."""
    if y is None:
        return table
    added, names = with_columns(replace(table, columns={}), y, "y")
    if not set(names) <= set(model.targets):
        if len(names) != len(model.targets):
            raise UserError(f"y needs a column for each of {', '.join(model.targets)}, and has {len(names)}.")
        names = model.targets
    columns, marks = dict(zip(names, added.columns.values(), strict=True)), dict.fromkeys(names, ".")
    return replace(table, columns=table.columns | columns, marks=table.marks | marks)


def as_names(value: PluginFiles | Path | None) -> list[str]:
    return [str(value)] if isinstance(value, str | Path) else [] if value is None else list(map(str, value))


def files_among(words: Iterable[Any]) -> list[Path]:
    """Return those of some options' values that name files."""
    return [Path(word) for word in words if isinstance(word, str | Path) and os.path.isfile(word)]  # noqa: PTH113
