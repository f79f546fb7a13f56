"""A calibration as an MLflow model. MLflow loads it through this module, so nothing is pickled."""

import os
import tempfile
import warnings
from importlib.metadata import version
from pathlib import Path
from typing import Any

from automl.errors import UserError
from automl.exports.coefficients import channel_names
from automl.model.calibration import Calibration
from automl.tracking.store import QUIET_MLFLOW


class _Served:
    def __init__(self, model: Calibration) -> None:
        self._model = model

    def predict(self, frame: Any, params: Any = None) -> Any:
        return self._model.predict_frame(frame)


def _load_pyfunc(path: str) -> _Served:
    return _Served(Calibration.load(path))


def save_pyfunc(model: Calibration, folder: Path) -> None:
    packages = sorted({"automl-spectra", *(plugin["package"] for plugin in model.plugins())})
    if files := [package for package in packages if package.endswith(".py")]:
        raise UserError(f"MLflow cannot load the plugin file {files[0]}. Make it a package: see `automl plugins new`.")
    os.environ.update(QUIET_MLFLOW)
    import mlflow
    import pandas as pd

    centre = model.domain["mean"] * model.domain["scale"]
    row: dict[str, Any] = dict(zip(channel_names(model), centre.tolist(), strict=False))
    row |= {name: levels[0] if levels else 0.0 for name, levels in model.inputs.features.items()}
    example = pd.DataFrame([row])
    outputs = mlflow.models.infer_signature(model_output=model.predict_frame(example)).outputs
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings():
        # MLflow asks for an example to check the inputs' signature by, and there is none to check.
        warnings.filterwarnings("ignore", ".*An input example was not provided")
        model.save(Path(scratch, "model.automl"))
        mlflow.pyfunc.save_model(
            str(folder),
            loader_module=__name__,
            data_path=str(Path(scratch, "model.automl")),
            # MLflow would drop every column that a signature's inputs do not list, and refuse any other heading.
            signature=mlflow.models.ModelSignature(outputs=outputs),
            metadata={"columns": list(example.columns), "id": model.recipe.id},
            pip_requirements=[f"{package}=={version(package)}" for package in packages],
        )
