"""The table of held_out.csv."""

from typing import Any

import numpy as np

from automl.lab.checked import compared_columns, with_ids
from automl.searching.assembly import Calibrated
from automl.selection.outliers import held_out_outputs


def held_out_columns(calibrated: Calibrated) -> dict[str, Any]:
    """Return each row's lab values, beside predictions by models that did not learn from them."""
    data, model = calibrated.data, calibrated.model
    y, outputs = data.y.copy(), held_out_outputs(data, calibrated.selections)
    # Where a row has no value of a target, or one that was set aside, the final model has not seen it either.
    if len(rows := np.flatnonzero(np.isnan(y).any(axis=1))):
        outputs[rows] = np.where(np.isnan(y[rows]), calibrated.outputs(rows), outputs[rows])
    for value in data.set_aside:
        y[value.row, value.target] = value.value

    columns: dict[str, Any] = {}
    if data.classes:
        reference, predicted = (np.array(data.classes)[own.argmax(axis=1)] for own in (y, outputs))
        columns |= compared_columns(data.targets[0], reference, np.where(np.isnan(outputs[:, 0]), "", predicted))
        columns |= {f"p_{name}": own for name, own in zip(data.classes, outputs.T, strict=True)}
    else:
        for name, reference, predicted in zip(data.targets, y.T, outputs.T, strict=True):
            columns |= compared_columns(name, reference, predicted)
    columns["distance"] = calibrated.domain.ratios.max(axis=1)
    return with_ids(data.id_column, data.ids, columns, model)
