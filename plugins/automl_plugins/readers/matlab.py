"""MATLAB files up to version 7: plain arrays, structures and Eigenvector DataSet objects."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from automl.plugin import Reader, ReadOptions, Table, UserError
from automl_plugins.readers._variables import Variable, tables_of


def _variables(name: str, value: Any) -> Iterator[tuple[str, Variable]]:
    if not isinstance(value, dict):
        yield name, Variable(np.asarray(value))
    elif "data" in value and "axisscale" in value:
        axis, headings = np.ravel(value["axisscale"][1, 0]), np.ravel(value["label"][1, 0])
        yield (name, Variable(value["data"], axis if len(axis) else None, [str(h).strip() for h in headings] or None))
    else:
        for field, item in value.items():
            yield from _variables(f"{name}_{field}", item)


def read(path: Path, options: ReadOptions) -> list[Table]:
    from scipy.io import loadmat

    try:
        content = loadmat(path, simplify_cells=True)
    except NotImplementedError as error:
        raise UserError("MATLAB 7.3 files are not read. Save it with save(..., '-v7').") from error
    found = (pair for name, value in content.items() if not name.startswith("__") for pair in _variables(name, value))
    return tables_of(dict(found), options)


PLUGIN = Reader("matlab", "MATLAB arrays and Eigenvector DataSets: .mat", suffixes=["mat"], read=read)
