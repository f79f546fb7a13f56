"""`automl.export`."""

import math
from pathlib import Path

from automl.api.outputs import are_coefficients, check_new, check_output
from automl.api.reading import ModelOrPath, PluginFiles, as_model
from automl.data.sheets import check_table_name, write_table
from automl.errors import choose
from automl.model.export import coefficient_table


def export(model: ModelOrPath, format: str, out: str | Path, *, plugins: PluginFiles = ()) -> list[str]:
    """Write a model for other software, and return notes on it."""
    calibration, out = as_model(model, plugins), Path(out)
    if choose(format, ("coefficients", "mlflow"), "format") == "mlflow":
        from automl.pyfunc import save_pyfunc

        check_new(out)
        save_pyfunc(calibration, out)
        return [f"Serve it with: mlflow models serve --env-manager local -m {out}"]
    check_table_name(out)
    check_output(out, ours=are_coefficients)
    table, curved = coefficient_table(calibration)
    write_table(out, table)
    notes = [f"Not linear in the spectrum, so left out: {', '.join(curved)}."] if curved else []
    if calibration.bounds is not None:
        for name, (low, high) in zip(calibration.targets, calibration.bounds, strict=True):
            if name not in curved and (low, high) != (-math.inf, math.inf):
                notes.append(f"The model also keeps {name} within {low:g} to {high:g}, which the coefficients do not.")
    return notes
