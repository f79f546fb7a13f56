"""Make tables of a file's named arrays, by their shapes and names."""

import re
from dataclasses import dataclass

import numpy as np

from automl.data.cells import to_numbers, to_text
from automl.plugin import ReadOptions, Table, UserError, from_array

_AXIS_NAME = re.compile(r"wave|axis|lambda|varlabel|^wl|^wn|^nm|shift|freq|^mz", re.IGNORECASE)


@dataclass
class Variable:
    values: np.ndarray
    axis: np.ndarray | None = None
    headings: list[str] | None = None


def _as_axis(values: np.ndarray) -> np.ndarray | None:
    if values.ndim != 1 or len(values) < 2:
        return None
    numbers = to_numbers([str(value) for value in values])
    return numbers if (np.diff(numbers) > 0).all() or (np.diff(numbers) < 0).all() else None


def _columns(name: str, variable: Variable) -> dict[str, list[str]]:
    block = variable.values.reshape(len(variable.values), -1).T
    headings = variable.headings or ([name] if len(block) == 1 else [f"{name}_{i + 1}" for i in range(len(block))])
    return {heading: [to_text(cell) for cell in cells] for heading, cells in zip(headings, block, strict=True)}


def tables_of(variables: dict[str, Variable], options: ReadOptions) -> list[Table]:
    """The widest matrices are the spectra. Arrays with as many rows are their other columns."""
    matrices = {name: v for name, v in variables.items() if v.values.ndim == 2 and v.values.dtype.kind in "fiu"}
    if options.spectra_in == "plain":
        columns = {key: cells for name, v in variables.items() for key, cells in _columns(name, v).items()}
        return [Table(np.empty((len(next(iter(columns.values()))), 0)), np.empty(0), columns)]
    if not matrices:
        raise UserError("There is no matrix of spectra in it.")
    axes = {name: axis for name, v in variables.items() if (axis := _as_axis(v.values)) is not None}
    named = {len(axis) for name, axis in axes.items() if _AXIS_NAME.search(name)}
    for variable in matrices.values():
        rows, width = variable.values.shape
        if options.spectra_in == "columns" or (options.spectra_in is None and rows in named and width not in named):
            variable.values = variable.values.T
    widest = max(v.values.shape[1] for v in matrices.values())
    spectra = {name: v for name, v in matrices.items() if v.axis is not None or v.values.shape[1] > widest / 4}
    tables = []
    for name, variable in spectra.items():
        rows, width = variable.values.shape
        fitting = [
            key for key, axis in axes.items() if len(axis) == width and (rows != width or _AXIS_NAME.search(key))
        ]
        axis_name = max(fitting, key=lambda key: bool(_AXIS_NAME.search(key)), default="")
        table = from_array(variable.values, variable.axis if variable.axis is not None else axes.get(axis_name))
        if variable.axis is None and not axis_name:
            table.notes.append("The file gives no axis, so channels count from 1.")
        for key, other in variables.items():
            if key not in (*spectra, axis_name) and 1 <= other.values.ndim <= 2 and len(other.values) == rows:
                # Calibration_Y beside Calibration_X is Y, so that a model of it also reads Validation_Y.
                prefix = re.sub(r"[^_]*$", "", name)
                table.columns |= _columns(key.removeprefix(prefix) or key, other)
                table.notes.append(f"'{key}' is matched to '{name}' by row order.")
        table.name = name
        tables.append(table)
    return tables
