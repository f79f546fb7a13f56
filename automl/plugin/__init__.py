"""Everything that a plugin needs. Importing it loads nothing heavier than numpy."""

import importlib
from typing import TYPE_CHECKING, Any

from automl.data.cube import Cube
from automl.data.grid import read_grid, read_grid_parts
from automl.data.layout import Layout
from automl.data.stacking import stack_alike
from automl.data.table import ReadOptions, Table, check_size, from_array, from_frame
from automl.data.units import SpectrumUnits
from automl.errors import Stopped, UserError
from automl.plugin.check import check_plugin
from automl.plugin.hooks import hookimpl
from automl.plugin.records import (
    WAIT,
    Base,
    Block,
    Driver,
    Explanation,
    Outcome,
    Reader,
    State,
    Strategy,
    Sweep,
    Transform,
)
from automl.space.nodes import AUTO, Blocks, Candidate, Choice, Fixed, Float, Int, Problem, Slot, Swept
from automl.space.walk import Decision, Proposal, Space

if TYPE_CHECKING:
    from automl.fitting.slots import fit_slots, predict_slot, sweep_slot, tune_slot
    from automl.fitting.training import Training

__all__ = [
    "AUTO", "WAIT", "Base", "Block", "Blocks", "Candidate", "Choice", "Cube", "Decision", "Driver", "Explanation",
    "Fixed", "Float", "Int", "Layout", "Outcome", "Problem", "Proposal", "ReadOptions", "Reader", "Slot", "Space",
    "SpectrumUnits", "State", "Stopped", "Strategy", "Sweep", "Swept", "Table", "Training", "Transform", "UserError",
    "check_plugin", "check_size", "fit_slots", "from_array", "from_frame", "hookimpl", "predict_slot", "read_grid",
    "read_grid_parts", "stack_alike", "sweep_slot", "tune_slot",
]  # fmt: skip

# Plugins written for 0.1.0 import `Sweep` under this name.
Path = Sweep

_FITTING_MODULES = {
    "Training": "training",
    "fit_slots": "slots",
    "predict_slot": "slots",
    "sweep_slot": "slots",
    "tune_slot": "slots",
}


def __getattr__(name: str) -> Any:
    """Import from `automl.fitting` on first use, because that package is built on this one."""
    if name not in _FITTING_MODULES:
        raise AttributeError(f"module 'automl.plugin' has no attribute '{name}'")
    return getattr(importlib.import_module(f"automl.fitting.{_FITTING_MODULES[name]}"), name)
