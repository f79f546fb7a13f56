"""Fit a chosen candidate to all rows."""

import contextlib
import time
from dataclasses import dataclass
from typing import Any

import numpy as np

from automl.data.folds import Folds
from automl.fitting.classes import softmax
from automl.fitting.describe import describe_fit, linear_slot
from automl.fitting.slots import fit_slots, predict_slot
from automl.fitting.state import as_saved
from automl.fitting.training import Training
from automl.fitting.validation import Validate, predict_held_out
from automl.fitting.workspace import Workspace
from automl.plugin.control import RunControl
from automl.plugin.records import State
from automl.space.nodes import Candidate

Description = dict[str, Any]
"""What the report shows of a model's inside: the arrays that its `explain` gives, and more."""

_CHECKED_ROWS = 20


@dataclass(frozen=True, eq=False, kw_only=True)
class FinalFit:
    state: State
    batch_errors: np.ndarray | None
    """Where the plan leaves out batches: shape (rows of those folds, the fitted columns)."""
    description: Description | None


@dataclass(frozen=True)
class FitAllRows:
    """A task for an executor."""

    candidate: Candidate
    """With its setting written in."""
    columns: list[int]
    describe: bool = False

    def __call__(self, workspace: Workspace, run: RunControl) -> FinalFit:
        workspace.require_plugins(self.candidate)
        batch_folds, aim = workspace.workload.plan.across_batches, run.aim
        if batch_folds:
            run.aim = time.monotonic() + (aim - time.monotonic()) / 2
        data = workspace.training(self.columns, np.arange(len(workspace.view.x)), run)
        state = fit_slots(self.candidate, [data])[0]
        if not np.isfinite(predict_slot(state, workspace.view.x[data.rows[:_CHECKED_ROWS]])).all():
            raise FloatingPointError("the predictions hold NaN or infinity")
        run.aim = aim
        batch_errors = self._batch_errors(workspace, batch_folds, run) if batch_folds else None
        description = None
        if self.describe:
            # A picture that cannot be drawn must not cost the blend a member.
            with contextlib.suppress(Exception):
                description = self._description(workspace, state, data)
        return FinalFit(state=as_saved(state), batch_errors=batch_errors, description=description)

    def _batch_errors(self, workspace: Workspace, folds: Folds, run: RunControl) -> np.ndarray:
        work = workspace.workload
        outputs = predict_held_out(self.candidate, workspace, self.columns, folds.splits, run).outputs[0]
        if work.classes:
            outputs = softmax(outputs / self.candidate["temperature"])
        return outputs - work.y[folds.rows][:, self.columns]

    def _description(self, workspace: Workspace, state: State, data: Training) -> Description:
        description = describe_fit(state, data)
        if found := linear_slot(self.candidate):
            slot, alone = found
            base = Validate(alone, nested=False, all_settings=True)(workspace, data.run)
            description |= {
                "base_slot": slot,
                "base": self.candidate[slot],
                "base_settings": base.settings,
                "base_errors": base.errors,
            }
        return description
