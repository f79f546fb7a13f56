"""Everything that a plugin needs. Importing it loads nothing heavier than numpy; `automl.plugin.nets` needs torch."""

import importlib
from typing import TYPE_CHECKING, Any

from automl.data.cells import doubtful_mark, proven_mark, spectrum_columns, to_number, to_numbers, to_text
from automl.data.columns import MarkSource
from automl.data.cube import Cube
from automl.data.grid import read_grid, read_grid_parts
from automl.data.layout import Layout
from automl.data.shapes.rows import FEWEST_POINTS, is_number
from automl.data.stacking import stack_alike
from automl.data.table import ReadOptions, Table, check_size, from_array, from_frame
from automl.data.units import ABSORBANCE, RATIOS, SpectrumUnits
from automl.errors import Stopped, UserError, listing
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
from automl.plugin.registry import plugin_named
from automl.space.growth import Growth, Position
from automl.space.nodes import AUTO, Blocks, Candidate, Choice, Fixed, Float, Int, Problem, Slot, Swept
from automl.space.walk import DeadEnd, Decision, Proposal, Space, identity

if TYPE_CHECKING:
    from automl.fitting.arrays import by_rows, is_traced, leading_eigenvectors, named_columns, project, scan, zeros_for
    from automl.fitting.classes import discriminant, fit_temperature, softmax
    from automl.fitting.scikit_learn import sklearn_base, sklearn_transform
    from automl.fitting.slots import (
        explain_slot,
        fit_slots,
        fold_cost,
        in_time,
        model_of,
        needs_tuning,
        predict_cost,
        predict_slot,
        sweep_slot,
        tune_slot,
    )
    from automl.fitting.training import Training
    from automl.fitting.view import View, chunks

__all__ = [
    "ABSORBANCE", "AUTO", "FEWEST_POINTS", "RATIOS", "WAIT", "Base", "Block", "Blocks", "Candidate", "Choice", "Cube",
    "DeadEnd", "Decision", "Driver", "Explanation", "Fixed", "Float", "Growth", "Int", "Layout", "MarkSource",
    "Outcome", "Position", "Problem", "Proposal", "ReadOptions", "Reader", "Slot", "Space", "SpectrumUnits", "State",
    "Stopped", "Strategy", "Sweep", "Swept", "Table", "Training", "Transform", "UserError", "View", "by_rows",
    "check_plugin", "check_size", "chunks", "discriminant", "doubtful_mark", "explain_slot", "fit_slots",
    "fit_temperature", "fold_cost", "from_array", "from_frame", "hookimpl", "identity", "in_time", "is_number",
    "is_traced", "leading_eigenvectors", "listing", "model_of", "named_columns",
    "needs_tuning", "plugin_named", "predict_cost",
    "predict_slot", "project", "proven_mark", "read_grid", "read_grid_parts", "scan", "sklearn_base",
    "sklearn_transform", "softmax", "spectrum_columns", "stack_alike", "sweep_slot", "to_number", "to_numbers",
    "to_text", "tune_slot", "zeros_for",
]  # fmt: skip

# Plugins written for 0.1.0 import `Sweep` under this name.
Path = Sweep

_FITTING_MODULES = ("view", "classes", "training", "arrays", "slots", "scikit_learn")


def __getattr__(name: str) -> Any:
    """Import from `automl.fitting` on first use, because that package is built on this one."""
    for module in _FITTING_MODULES if name in __all__ else ():
        if hasattr(home := importlib.import_module(f"automl.fitting.{module}"), name):
            return getattr(home, name)
    raise AttributeError(f"module 'automl.plugin' has no attribute '{name}'")
