"""Helper processes that never outlive us.

Ray and MLflow each live in a `Child`, so that their settings, logs, signals and faults never reach the caller.
"""

import contextlib
import gc
import os
import pickle
import queue
import shutil
import signal
import site
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import IO, Any, NoReturn

import psutil

_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_FAREWELL_SECONDS = 2
_OBJECTS_PER_COLLECTION = 100_000


def cores() -> int:
    """The processors that we may use, within any container's quota."""
    count = os.process_cpu_count() or 1
    with contextlib.suppress(OSError, ValueError):
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text("ascii").split()
        count = min(count, max(1, int(quota) // int(period)))
    return count


def _messages(stream: IO[bytes]) -> Iterator[Any]:
    with contextlib.suppress(EOFError, OSError, ValueError, pickle.UnpicklingError):
        while True:
            yield pickle.load(stream)


def kill_descendants(pid: int, including: bool) -> None:
    with contextlib.suppress(psutil.Error):
        root = psutil.Process(pid)
        found = [root] * including + root.children(recursive=True)
        for process in found:
            with contextlib.suppress(psutil.Error):
                process.kill()


def helper_environment(threads: int) -> dict[str, str]:
    """Return the variables that a helper process needs on top of ours."""
    return dict.fromkeys(_THREAD_VARIABLES, str(threads)) | {
        "PYTHONPATH": os.pathsep.join(str(Path(entry).resolve()) for entry in sys.path if entry),
        # A user's random.py in the working folder must not stand in for the real one.
        "PYTHONSAFEPATH": "1",
        # On Windows, the Fortran runtime under some builds of scipy would end the process on Ctrl-C.
        "FOR_DISABLE_CONSOLE_CTRL_HANDLER": "1",
        "PYTHONIOENCODING": "utf-8",
        "PYTHONUSERBASE": site.getuserbase(),
        # numpy and scipy each bring a pool of threads, and an idle one must not spin against the other.
        "OPENBLAS_THREAD_TIMEOUT": "8",
        # Reuse freed memory: fetching fresh pages for each temporary array costs as much as filling it.
        "MALLOC_MMAP_THRESHOLD_": str(2**25),
        "MALLOC_TRIM_THRESHOLD_": str(2**25),
    }


def leave_nothing(scratch: Path) -> NoReturn:
    """End a helper whose parent is gone, with all that it started and their files."""
    kill_descendants(os.getpid(), including=False)
    shutil.rmtree(scratch, ignore_errors=True)
    os._exit(0)


class Child:
    """Runs `python -m module`, on pipes. Sending never blocks; `messages` ends when the process does."""

    def __init__(
        self, module: str, scratch: Path, *, threads: int = 1, env: Mapping[str, str] = {}, cwd: Path | None = None
    ) -> None:
        self.log = scratch / f"{module.rpartition('.')[2]}.log"
        with self.log.open("ab") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-m", module, str(scratch)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env=os.environ | helper_environment(threads) | dict(env),
                cwd=cwd,
                # Ctrl-C goes to a whole group. The first of these makes a new one, and on Windows the second.
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
        self._outbox: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        threading.Thread(target=self._write, daemon=True).start()

    def send(self, message: Any) -> None:
        # Pickled here, so that what the caller does with it later cannot disturb the writing thread.
        self._outbox.put(pickle.dumps(message, protocol=5))

    def messages(self) -> Iterator[Any]:
        assert self._process.stdout
        with self._process.stdout as stream:
            yield from _messages(stream)

    def kill(self) -> None:
        if self._process.poll() is None:
            kill_descendants(self._process.pid, including=True)
        if hasattr(os, "killpg"):
            # Whatever it had started and lost track of is still in its process group.
            with contextlib.suppress(OSError):
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self._outbox.put(None)

    def last_words(self) -> str:
        lines = self.log.read_text("utf-8", errors="replace").strip().splitlines() if self.log.exists() else []
        return lines[-1][:300] if lines else "no message"

    def _write(self) -> None:
        assert self._process.stdin
        with contextlib.suppress(OSError), self._process.stdin as stream:
            for pickled in iter(self._outbox.get, None):
                stream.write(pickled)
                stream.flush()


class Parent:
    """The child's end of the pipes. When the parent is gone, so is the child, with all that it started."""

    def __init__(self, farewell: Callable[[], None] | None = None) -> None:
        # Ray and MLflow make millions of lasting objects as they load. The collector need not keep visiting them.
        gc.set_threshold(_OBJECTS_PER_COLLECTION)
        self.scratch = Path(sys.argv[1])
        self.inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._lock, self._farewell = threading.Lock(), farewell
        self._in, self._out = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        threading.Thread(target=self._read, daemon=True).start()

    def send(self, message: Any) -> None:
        with self._lock, contextlib.suppress(OSError):
            pickle.dump(message, self._out, protocol=5)
            self._out.flush()

    def _read(self) -> None:
        for message in _messages(self._in):
            self.inbox.put(message)
        if self._farewell:
            last = threading.Thread(target=self._farewell, daemon=True)
            last.start()
            last.join(_FAREWELL_SECONDS)
        leave_nothing(self.scratch)
