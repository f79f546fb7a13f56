"""Record how a model or a report was asked for."""

import inspect
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from automl.api import COMMAND_LINE
from automl.model.audit import Audit, Event, lineage
from automl.model.calibration import Calibration

_LONGEST_LIST = 50


def command(function: Callable[..., Any], arguments: Mapping[str, Any]) -> str:
    """Return the command line, or else the Python call with the arguments that are not its defaults."""
    shown = {name: _shown(arguments[name]) for name in inspect.signature(function).parameters}
    defaults = {name: _shown(own.default) for name, own in inspect.signature(function).parameters.items()}
    given = ", ".join(f"{name}={text}" for name, text in shown.items() if text != defaults[name])
    return COMMAND_LINE.get() or f"automl.{function.__name__}({given})"


def _shown(value: Any) -> str:
    if isinstance(value, list | tuple) and len(value) <= _LONGEST_LIST:
        return f"[{', '.join(map(_shown, value))}]"
    if isinstance(value, Calibration):
        return f"<{value.name}>"
    if value is None or isinstance(value, str | Path | int | float | dict):
        return repr(str(value) if isinstance(value, Path) else value)
    return f"<{type(value).__name__}>"


def stamp(model: Calibration, event: Event, values: str, parent: Calibration | None = None) -> None:
    """Give a new model its audit trail."""
    parents = lineage(parent.name, parent.summary.get("audit")) if parent else []
    model.summary["audit"] = Audit(**event, values=values, excluded=model.summary.get("excluded", []), parents=parents)
