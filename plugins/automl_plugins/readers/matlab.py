"""MATLAB files of every version: arrays, text, cells, structures and Eigenvector DataSet objects."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from automl.plugin import Reader, ReadOptions, Table, to_text
from automl_plugins.readers._arrays import Variable
from automl_plugins.readers._eigenvector import dataset_variable, is_dataset
from automl_plugins.readers._matlab_files import Unreadable, load_variables
from automl_plugins.readers._variables import tables_of

_REMEDIES = {
    "string": "cellstr",
    "categorical": "cellstr",
    "datetime": "cellstr",
    "table": "table2struct",
    "sparse": "full",
}


def read(path: Path, options: ReadOptions) -> list[Table]:
    variables: dict[str, Variable] = {}
    unreadable = []
    for name, value in load_variables(path).items():
        for full_name, found in _flattened(name, value):
            if isinstance(found, Unreadable):
                remedy = _REMEDIES.get(found.matlab_class)
                advice = f"; convert it with {remedy}" if remedy else ""
                unreadable.append(f"{full_name} (MATLAB class {found.matlab_class}{advice})")
                continue
            # The field b of a structure a can meet a variable a_b.
            while full_name in variables:
                full_name += "_2"
            variables[full_name] = found
    return tables_of(variables, options, unreadable)


def _flattened(name: str, value: Any) -> Iterator[tuple[str, Variable | Unreadable]]:
    """Yield the arrays in a value. A structure's field is named STRUCTURE_FIELD, and a cell's content CELL_NUMBER."""
    if isinstance(value, Unreadable):
        yield name, value
    elif isinstance(value, dict) and is_dataset(value):
        yield name, dataset_variable(name, value)
    elif isinstance(value, dict):
        for field, item in value.items():
            yield from _flattened(f"{name}_{field}", item)
    elif (array := value if value.dtype != object else _cells_as_array(value)) is not None:
        yield name, Variable(np.squeeze(array))
    else:
        for number, item in enumerate(value.ravel(order="F"), 1):
            yield from _flattened(f"{name}_{number}", item)


def _cells_as_array(cells: np.ndarray) -> np.ndarray | None:
    """Return one array for cells of single numbers and texts, or of vectors of one length. Otherwise None."""
    items = list(cells.flat)
    if not all(isinstance(item, np.ndarray) and item.dtype != object for item in items):
        return None
    if all(item.size <= 1 for item in items):
        if all(item.dtype.kind in "fiu" for item in items):
            return np.reshape([item.item() if item.size else np.nan for item in items], cells.shape)
        return np.reshape([to_text(item.item()) if item.size else "" for item in items], cells.shape)
    are_vectors = all(item.dtype.kind in "fiu" and item.size == max(item.shape) == items[0].size for item in items)
    return np.array([item.ravel() for item in items]) if are_vectors and cells.size == max(cells.shape) else None


PLUGIN = Reader(
    "matlab", "MATLAB arrays and Eigenvector DataSets, up to version 7.3: .mat", suffixes=["mat"], read=read
)
