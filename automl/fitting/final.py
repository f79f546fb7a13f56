"""Fit a chosen candidate to all rows."""

import time
from dataclasses import dataclass

import numpy as np

from automl.data.folds import Folds
from automl.fitting.classes import softmax
from automl.fitting.slots import fit_slots, predict_slot
from automl.fitting.state import as_saved
from automl.fitting.validation import predict_held_out
from automl.fitting.workspace import Workspace
from automl.plugin.control import RunControl
from automl.plugin.records import State
from automl.space.nodes import Candidate

_CHECKED_ROWS = 20


@dataclass(frozen=True, eq=False, kw_only=True)
class FinalFit:
    state: State
    batch_errors: np.ndarray | None
    """Where the plan leaves out batches: shape (rows of those folds, the fitted columns)."""


@dataclass(frozen=True)
class FitAllRows:
    """A task for an executor."""

    candidate: Candidate
    """With its setting written in."""
    columns: list[int]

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
        return FinalFit(state=as_saved(state), batch_errors=batch_errors)

    def _batch_errors(self, workspace: Workspace, folds: Folds, run: RunControl) -> np.ndarray:
        work = workspace.workload
        outputs = predict_held_out(self.candidate, workspace, self.columns, folds.splits, run).outputs[0]
        if work.classes:
            outputs = softmax(outputs / self.candidate["temperature"])
        return outputs - work.y[folds.rows][:, self.columns]
