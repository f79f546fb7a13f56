"""NumPy arrays. Pickled objects are refused."""

from pathlib import Path

import numpy as np

from automl.plugin import Reader, ReadOptions, Table
from automl_plugins.readers._variables import Variable, tables_of


def read(path: Path, options: ReadOptions) -> list[Table]:
    content = np.load(path, allow_pickle=False)
    if isinstance(content, np.ndarray):
        return tables_of(
            {path.stem: Variable(content if options.spectra_in == "plain" else np.atleast_2d(content))}, options
        )
    with content:
        return tables_of(
            {name: Variable(np.squeeze(a) if a.ndim == 2 and a.shape[1] == 1 else a) for name, a in content.items()},
            options,
        )


PLUGIN = Reader("numpy", "NumPy arrays: .npy, .npz", suffixes=["np[yz]"], read=read)
