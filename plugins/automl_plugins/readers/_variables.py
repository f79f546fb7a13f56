"""Make tables of a file's named arrays, by their shapes and names."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from automl.plugin import ReadOptions, SpectrumUnits, Table, UserError, listing, to_numbers
from automl_plugins.readers._array_columns import RowColumns, excluded_rows
from automl_plugins.readers._arrays import Variable

_AXIS_NAME = re.compile(r"wave|axis|lambda|varlabel|^wl|^wn|^nm|shift|freq|^mz", re.IGNORECASE)
# The part of a name that tells the set of samples: cal in Xcal, y_cal and cal_X.
_SET_NAME = re.compile(r"[xy]_?(.+)|(.*)_[^_]*", re.IGNORECASE)
# A matrix narrower than this share of the widest holds lab values.
_NARROWEST_SPECTRA = 0.25
_MOST_NAMED = 30


def tables_of(variables: dict[str, Variable], options: ReadOptions, unreadable: Sequence[str] = ()) -> list[Table]:
    """The widest matrices are the spectra. Arrays with as many rows are their other columns. The rest are named."""
    usable = {name: variable for name, variable in variables.items() if variable.fits_a_table}
    used: set[str] = set()
    if options.spectra_in == "plain":
        tables = [_plain_table(usable, used)] if usable else []
    else:
        axes = {name: axis for name, variable in usable.items() if (axis := _as_axis(name, variable)) is not None}
        matrices = _matrices(usable, axes, options.spectra_in)
        spectra = _widest(matrices)
        others = {name: matrices.get(name, variable) for name, variable in usable.items() if name not in spectra}
        tables = [_spectra_table(name, spectra, others, axes, used) for name in spectra]
    unused = [*unreadable, *(_described(name, variables[name]) for name in variables if name not in used)]
    if not tables:
        wanted = "array of values" if options.spectra_in == "plain" else "matrix of spectra"
        raise UserError(f"There is no {wanted} in it. It holds: {listing(unused, _MOST_NAMED) or 'nothing'}.")
    for table in tables if unused else []:
        table.notes.append(f"Variables that are not used: {listing(unused, _MOST_NAMED)}.")
    return tables


def _described(name: str, variable: Variable) -> str:
    return f"{name} ({' x '.join(map(str, variable.values.shape))})" if variable.values.ndim else name


def _as_axis(name: str, variable: Variable) -> np.ndarray | None:
    values = variable.values
    # An array of structures repeats the axis for each sample.
    if values.ndim == 2 and _AXIS_NAME.search(name) and (values == values[0]).all():
        values = values[0]
    if values.ndim != 1 or len(values) < 2:
        return None
    numbers = to_numbers([str(value) for value in values])
    steps = np.diff(numbers) if np.isfinite(numbers).all() else np.zeros(1)
    return numbers if (steps > 0).all() or (steps < 0).all() else None


def _matrices(
    variables: dict[str, Variable], axes: dict[str, np.ndarray], spectra_in: str | None
) -> dict[str, Variable]:
    """Return the matrices, with a sample in each row. Without any, a vector as long as the axis is one spectrum."""
    named = {name: len(axis) for name, axis in axes.items() if _AXIS_NAME.search(name)}
    numeric = {name: variable for name, variable in variables.items() if variable.is_numeric and name not in named}
    matrices = {}
    for name, variable in numeric.items():
        if variable.values.ndim == 2:
            rows, width = variable.values.shape
            axis_runs_down = rows in named.values() and width not in named.values() and variable.columns.scale is None
            in_columns = spectra_in == "columns" or (spectra_in is None and axis_runs_down)
            matrices[name] = variable.transposed() if in_columns else variable
    return matrices or {
        name: Variable(vector.values[None]) for name, vector in numeric.items() if len(vector.values) in named.values()
    }


def _widest(matrices: dict[str, Variable]) -> dict[str, Variable]:
    """Return the wide matrices. One with an axis is spectra however narrow; one with named columns only if widest."""
    widest = max((matrix.values.shape[1] for matrix in matrices.values()), default=0)
    spectra = {}
    for name, matrix in matrices.items():
        width, scale = matrix.values.shape[1], matrix.columns.scale
        has_axis = scale is not None and not np.array_equal(scale, np.arange(1, width + 1))
        is_wide = width == widest if matrix.columns.labels else width > widest * _NARROWEST_SPECTRA
        if has_axis or is_wide:
            spectra[name] = matrix
    return spectra


def _set_of(name: str) -> str:
    found = _SET_NAME.fullmatch(name)
    return (found[1] or found[2]).casefold() if found else ""


def _spectra_table(
    name: str, spectra: dict[str, Variable], others: dict[str, Variable], axes: dict[str, np.ndarray], used: set[str]
) -> Table:
    matrix = spectra[name]
    rows, width = matrix.values.shape
    fitting = [key for key, axis in axes.items() if len(axis) == width and (rows != width or _AXIS_NAME.search(key))]
    axis_name = max(fitting, key=lambda key: (bool(_AXIS_NAME.search(key)), _set_of(key) == _set_of(name)), default="")
    described = RowColumns(name, matrix)
    axis, unit = matrix.columns.scale, matrix.columns.unit
    if axis is None and axis_name:
        axis, unit = axes[axis_name], SpectrumUnits.from_words(axis_name).axis
        used.add(axis_name)
    elif axis is None:
        axis = np.arange(1.0, width + 1)
        described.notes.append("The file gives no axis, so channels count from 1.")

    other_sets = {_set_of(key) for key in spectra if len(spectra[key].values) == rows} - {_set_of(name), ""}
    # Calibration_Y beside Calibration_X is Y, so that a model of it also reads Validation_Y.
    prefix = re.sub(r"[^_]*$", "", name)
    for key, other in others.items():
        is_candidate = key != axis_name and _set_of(key) not in other_sets
        if is_candidate and described.add(key, other, key.removeprefix(prefix) or key):
            used.add(key)
    used.add(name)
    return _included(described, axis, unit)


def _included(described: RowColumns, axis: np.ndarray, unit: str) -> Table:
    name, matrix, notes = described.name, described.leader, described.notes
    values, rows, channels = matrix.values, matrix.rows.excluded, matrix.columns.excluded
    if len(channels) == len(axis) or len(rows) == len(values):
        raise UserError(f"The include field of '{name}' excludes all of its data.")
    if len(channels):
        left_out = listing(f"{value:g}" for value in axis[channels])
        notes.append(f"Left out the {len(channels)} of {len(axis)} channels that '{name}' excludes: {left_out}.")
        values, axis = np.delete(values, channels, axis=1), np.delete(axis, channels)
    table = Table(values, axis, described.columns, name, notes=notes, units=SpectrumUnits(axis=unit))
    if not len(rows):
        return table
    notes.append(f"Left out the {len(rows)} of {len(values)} rows that '{name}' excludes: {excluded_rows(matrix)}.")
    return table.take(np.delete(np.arange(len(values)), rows))


def _plain_table(variables: dict[str, Variable], used: set[str]) -> Table:
    """Return the arrays of the commonest length. Excluded rows stay as blanks, since a join may go by row order."""
    lengths = Counter(len(variable.values) for variable in variables.values())
    name = max(variables, key=lambda key: (lengths[len(variables[key].values)], variables[key].is_numeric))
    described = RowColumns(name, variables[name])
    used.update([key for key, variable in variables.items() if described.add(key, variable, key)])
    return Table(np.empty((len(variables[name].values), 0)), np.empty(0), described.columns, notes=described.notes)
