"""AutoML with architecture search, for calibrating spectrometers."""

import importlib
import time
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0.dev0"

IMPORTED_AT = time.monotonic()
"""The command line counts `--time` from here."""

if TYPE_CHECKING:
    from automl.api.checks import evaluate, monitor
    from automl.api.choosing import select
    from automl.api.exporting import export
    from automl.api.maintenance import refit, transfer
    from automl.api.reading import load, read
    from automl.api.searches import search
    from automl.errors import ResultWarning, UserError
    from automl.estimators import SpectralClassifier, SpectralRegressor
    from automl.model.calibration import Calibration

__all__ = [
    "Calibration", "ResultWarning", "SpectralClassifier", "SpectralRegressor", "UserError", "evaluate", "export",
    "load", "monitor", "read", "refit", "search", "select", "transfer",
]  # fmt: skip

_HOMES = {
    "Calibration": "model.calibration",
    "ResultWarning": "errors",
    "SpectralClassifier": "estimators",
    "SpectralRegressor": "estimators",
    "UserError": "errors",
    "evaluate": "api.checks",
    "export": "api.exporting",
    "load": "api.reading",
    "monitor": "api.checks",
    "read": "api.reading",
    "refit": "api.maintenance",
    "search": "api.searches",
    "select": "api.choosing",
    "transfer": "api.maintenance",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that the command line starts quickly."""
    if name not in _HOMES:
        raise AttributeError(f"module 'automl' has no attribute '{name}'")
    return getattr(importlib.import_module(f"automl.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
