"""Jobs in the caller's process: no start-up, and no protection from a plugin that hangs or crashes."""

import contextlib
import importlib
from concurrent.futures import Future
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from automl.execution.jobs import Job, JobResult
from automl.execution.runner import OpenWorkspace, Runner

THREADED_ROWS = 3000
"""With fewer rows, threads only slow the linear algebra down, often tenfold."""


class InlineExecutor:
    """`submit` runs the job, so its future is always done."""

    name = "inline"
    workers = 1
    lost = None

    def __init__(self, x: np.ndarray, open_workspace: OpenWorkspace, *, use_gpu: bool = True) -> None:
        self._runner = Runner(open_workspace(x), device="auto" if use_gpu else "cpu", may_exit=False)
        self._threaded = len(x) >= THREADED_ROWS

    def has_room(self) -> bool:
        return True

    def submit[Value](self, job: Job[Value]) -> Future[JobResult[Value]]:
        future: Future[JobResult[Value]] = Future()
        with contextlib.nullcontext() if self._threaded else _thread_pools().limit(limits=1, user_api="blas"):
            future.set_result(self._runner.run(job))
        return future

    def cancel_all(self) -> None:
        pass

    def close(self) -> None:
        pass


@cache
def _thread_pools() -> ThreadpoolController:
    importlib.import_module("scipy.linalg")  # only a library that is loaded can be found
    return ThreadpoolController()
