"""Run jobs, one at a time, in the process that holds the data."""

import faulthandler
import importlib
import math
import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from automl.errors import Stopped
from automl.execution.jobs import KILL_GRACE, Job, JobResult, Status
from automl.plugin.control import RunControl

OpenWorkspace = Callable[[np.ndarray], Any]
"""Makes what a worker keeps between its jobs, from the spectra. It must be picklable."""

ProgressListener = Callable[[int, float], None]

# A job that starts late, or whose preprocessing is slow, still gets this share of its allowed time.
_LEAST_ALLOWED_SHARE = 0.3
_LONGEST_MESSAGE = 600


class Runner:
    """With `may_exit`, a job that hangs ends the process."""

    def __init__(self, workspace: Any, *, device: str, may_exit: bool) -> None:
        self._workspace, self._device, self._may_exit = workspace, device, may_exit
        self._control = RunControl()

    def interrupt(self) -> None:
        """From another thread, stop the running job at its next check."""
        self._control.deadline = -math.inf

    def abandon(self) -> None:
        """Leave the process to another runner, while the job here may still be running."""
        self._may_exit = False
        faulthandler.cancel_dump_traceback_later()

    def run[Value](self, job: Job[Value], on_progress: ProgressListener | None = None) -> JobResult[Value]:
        if job.network:
            # A worker's first network must not lose its time to the import.
            importlib.import_module("torch")
        start = time.monotonic()
        result: JobResult[Value] = JobResult(status=Status.OK)

        def progress(step: int, loss: float) -> None:
            if not result.curve or step > result.curve[-1][0]:
                result.curve.append((step, loss))
                if on_progress:
                    on_progress(step, loss)

        allowed = min(job.allowed_seconds, job.finish_by - time.time())
        least = _LEAST_ALLOWED_SHARE * job.allowed_seconds
        self._control = RunControl(
            device=self._device,
            deadline=start + job.limit_seconds,
            aim=start + max(allowed, least),
            least_seconds=least,
            on_progress=progress,
        )
        if self._may_exit and math.isfinite(job.limit_seconds):
            # This ends the process even if a plugin hangs in C code, holding the interpreter.
            faulthandler.dump_traceback_later(job.limit_seconds + KILL_GRACE, exit=True, file=2)
        try:
            with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
                result.value = job.task(self._workspace, self._control)
        except Stopped as stop:
            result.status, result.message = Status.STOPPED, str(stop)
        except (Exception, SystemExit) as error:
            result.status, result.message = Status.FAILED, f"{type(error).__name__}: {error}"[:_LONGEST_MESSAGE]
        finally:
            if self._may_exit:
                faulthandler.cancel_dump_traceback_later()
        result.seconds, result.weight_count = time.monotonic() - start, self._control.weight_count
        return result
