"""What a search sets going before its data is read, while a core is idle."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from threadpoolctl import threadpool_info, threadpool_limits

from automl.processes import cores
from automl.tracking.tracker import Tracker

# Ray's socket paths must be short, so a temporary folder with a longer path is not used.
_LONGEST_TEMPORARY_PATH = 16


@dataclass(frozen=True)
class HeadStart:
    scratch: Path
    tracker: Tracker | None
    """It loads MLflow, which takes seconds, but touches no store until the search begins."""


@contextlib.contextmanager
def head_start(track: bool) -> Iterator[HeadStart]:
    too_long = len(tempfile.gettempdir()) > _LONGEST_TEMPORARY_PATH
    parent = "/tmp" if too_long and os.name == "posix" and Path("/tmp").is_dir() else None
    with (
        tempfile.TemporaryDirectory(prefix="aml", dir=parent, ignore_cleanup_errors=True) as folder,
        contextlib.closing(Tracker(Path(folder))) if track else contextlib.nullcontext() as tracker,
    ):
        yield HeadStart(Path(folder), tracker)


def a_core_to_spare() -> contextlib.AbstractContextManager[object]:
    """Threads of linear algebra wait for each other, so one that shares its core with MLflow holds up all."""
    in_use = max((pool["num_threads"] for pool in threadpool_info()), default=1)
    return threadpool_limits(max(1, min(in_use, cores() - 1)))
