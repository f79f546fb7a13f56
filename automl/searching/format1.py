"""Recognise the data of a run folder of format 1, whose fingerprint includes the replicates that 0.1.0 found."""

import numpy as np

from automl.data import replicates
from automl.data.dataset import Dataset
from automl.data.roles import roles
from automl.data.table import Table


def same_data(fingerprint: str, data: Dataset) -> bool:
    return fingerprint == data.fingerprint(data.groups) or fingerprint == data.fingerprint(_groups_then(data))


def _groups_then(data: Dataset) -> np.ndarray:
    """Return the groups by the rules of 0.1.0, which trusted every id column and knew no suffixes."""
    rows, y, classes = len(data.x), data.y, data.classes is not None
    named = []
    for name, role in roles(Table(data.x[:, :0], np.empty(0), data.columns)).items():
        if name in (*data.targets, *data.inputs.features, data.group_column) and name != data.id_column:
            continue
        links = replicates.same_value(data.columns[name])
        one_value_each = np.array_equal(y[links[:, 0]], y[links[:, 1]], equal_nan=True)
        names_samples = not classes and len(set(data.columns[name])) >= 10 and one_value_each
        if name == data.id_column or role == "id" or (role in ("label", "code", "batch") and names_samples):
            named.append(links)
    asked = replicates.same_value(data.columns[data.group_column] if data.group_column else [])
    runs = replicates.same_value([]) if classes else replicates.same_target_runs(data.x, y)
    runs = replicates.unless_chance(runs, rows, asked, *named)
    joined = replicates.connect(rows, asked, *named, runs, replicates.close_spectra(data.x, y, classes))
    given = replicates.connect(rows, asked)
    return given if data.group_column and joined.max() < 0.8 * given.max() else joined
