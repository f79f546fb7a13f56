"""What runs in a local worker's process. It imports little, so that the worker is set apart before anything slow."""

import os
import signal
import sys
import threading
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

import loky.process_executor
import psutil

from automl.processes import leave_nothing

if TYPE_CHECKING:
    from automl.execution.jobs import Job, JobResult
    from automl.execution.runner import OpenWorkspace, Runner

SPECTRA_FILE = "x.npy"
_WATCH_SECONDS = 0.25
_runner: "Runner"


def set_apart(scratch: Path, parent_id: int) -> None:
    """Keep the worker's output from the terminal and Ctrl-C from the worker, and end it when its parent ends."""
    if hasattr(os, "setsid"):
        os.setsid()
    # Windows has no such call, and loky cannot start a process in a group of its own.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with (scratch / "worker.log").open("ab") as log, Path(os.devnull).open("rb") as nothing:
        for source, stream in ((nothing, 0), (log, 1), (log, 2)):
            os.dup2(source.fileno(), stream)
    # loky would take a full cache for a leak, and restart the worker without its workspace.
    loky.process_executor._MAX_MEMORY_LEAK_SIZE = sys.maxsize
    threading.Thread(target=_watch, args=(parent_id, scratch), daemon=True).start()


def _watch(parent_id: int, scratch: Path) -> None:
    try:
        parent = psutil.Process(parent_id)
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(_WATCH_SECONDS)
    finally:
        leave_nothing(scratch)


def load(scratch: Path, open_workspace: "OpenWorkspace", device: str) -> None:
    import numpy as np

    from automl.execution.runner import Runner

    global _runner
    _runner = Runner(open_workspace(np.load(scratch / SPECTRA_FILE, mmap_mode="r")), device=device, may_exit=True)


def run(job: "Job[Any]") -> "JobResult[Any]":
    return _runner.run(job)
