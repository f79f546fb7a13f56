"""AutoML with architecture search, for calibrating spectrometers."""

import importlib
import time
from typing import TYPE_CHECKING, Any

IMPORTED_AT = time.monotonic()
"""The command line counts `--time` from here."""

if TYPE_CHECKING:
    from automl.api import load, search
    from automl.errors import ResultWarning, UserError
    from automl.estimators import SpectralClassifier, SpectralRegressor
    from automl.model.calibration import Calibration

__all__ = ["Calibration", "ResultWarning", "SpectralClassifier", "SpectralRegressor", "UserError", "load", "search"]

_HOMES = {
    "Calibration": "model.calibration",
    "ResultWarning": "errors",
    "SpectralClassifier": "estimators",
    "SpectralRegressor": "estimators",
    "UserError": "errors",
    "load": "api",
    "search": "api",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that the command line starts quickly."""
    if name not in _HOMES:
        raise AttributeError(f"module 'automl' has no attribute '{name}'")
    return getattr(importlib.import_module(f"automl.{_HOMES[name]}"), name)
