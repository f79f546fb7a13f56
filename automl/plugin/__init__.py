"""Everything that a plugin needs. Importing it loads nothing heavier than numpy."""

from automl.data.grid import read_grid
from automl.data.layout import Layout
from automl.data.table import ReadOptions, Table, from_array, from_frame
from automl.errors import Stopped, UserError
from automl.plugin.check import check_plugin
from automl.plugin.hooks import hookimpl
from automl.plugin.records import WAIT, Base, Block, Driver, Outcome, Path, Reader, State, Strategy, Transform
from automl.plugin.slots import fit_slots, predict_slot, sweep_slot, tune_slot
from automl.plugin.training import Training
from automl.space.nodes import AUTO, Blocks, Candidate, Choice, Fixed, Float, Int, Problem, Slot, Swept
from automl.space.walk import Decision, Proposal, Space

__all__ = [
    "AUTO", "WAIT", "Base", "Block", "Blocks", "Candidate", "Choice", "Decision", "Driver", "Fixed", "Float",
    "Int", "Layout", "Outcome", "Path", "Problem", "Proposal", "ReadOptions", "Reader", "Slot", "Space",
    "State", "Stopped", "Strategy", "Swept", "Table", "Training", "Transform", "UserError", "check_plugin",
    "fit_slots", "from_array", "from_frame", "hookimpl", "predict_slot", "read_grid", "sweep_slot", "tune_slot",
]  # fmt: skip
