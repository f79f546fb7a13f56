"""`automl.select`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from automl.api.outputs import are_chosen_samples, check_output
from automl.api.reading import ModelOrPath, PluginFiles, add_plugins, as_model, load_table
from automl.data.sheets import check_table_name, write_table
from automl.data.sources import as_paths
from automl.lab.design import choose_samples


def select(
    data: Any,
    count: int,
    model: ModelOrPath | None = None,
    *,
    out: str | Path | None = None,
    id: str | None = None,
    odd_values: str | None = None,
    resample: bool = False,
    decimal: str | None = None,
    spectra_in: str | None = None,
    plugins: PluginFiles = (),
) -> Any:
    """Choose the samples to send to the lab, and return a data frame of their ids, the most useful first.

    Without an id column, rows are named by their number, counted from 1. The frame's `attrs` has `notes`.

    Args:
        data: The spectra to choose from, as a path, a list of paths, a data frame or an array.
        count: How many samples to choose.
        model: A calibration, or the path of one, to add most to. Without it, the choice spans the spectra.
        out: A .csv or .xlsx file for the ids.
        id: The column that names samples.
        odd_values: "missing" or "real": what numbers like -999 mean.
        resample: Whether to interpolate from another grid.
        decimal: "." or ",", where the file leaves it unclear.
        spectra_in: "rows" or "columns", where the file leaves it unclear.
        plugins: Python files with plugins.
    """
    import pandas as pd

    add_plugins(plugins)
    calibration = None if model is None else as_model(model)
    if out is not None:
        check_table_name(Path(out))
        check_output(Path(out), *as_paths(data), ours=are_chosen_samples)
    options: Mapping[str, Any] = {"decimal": decimal, "spectra_in": spectra_in, "odd_values": odd_values}
    table = load_table(data, id=id, gaps=False, model=calibration, **options)
    chosen = choose_samples(table, count, calibration, id=id, resample=resample)
    columns: dict[str, Any] = {chosen.heading: chosen.ids, "rank": list(range(1, count + 1))}
    if out is not None:
        write_table(Path(out), columns)
    frame = pd.DataFrame(columns)
    frame.attrs |= {"notes": chosen.notes, "candidates": chosen.candidates}
    return frame
