"""Jobs in worker processes on this machine, which come from loky."""

import contextlib
import multiprocessing
import os
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from loky import BrokenProcessPool, ProcessPoolExecutor
from loky.backend.context import LokyContext

from automl.execution import local_worker
from automl.execution.backlog import Backlog, Ticket
from automl.execution.jobs import Job, JobResult, Resources, Status
from automl.execution.runner import OpenWorkspace
from automl.processes import helper_environment

_BUNDLE_SECONDS = 0.15
_STARTING = threading.Lock()


class LocalExecutor:
    """The spectra are in `scratch`. Another executor may share the `backlog`, and call `employ` to take turns."""

    name = "local"
    lost = None

    def __init__(
        self, scratch: Path, open_workspace: OpenWorkspace, resources: Resources, backlog: Backlog | None = None
    ) -> None:
        self._scratch, self._open_workspace, self._resources = scratch, open_workspace, resources
        self._backlog = backlog or Backlog()
        self._workers: list[_Worker] = []
        if backlog is None:
            self.employ(resources.workers)

    @property
    def workers(self) -> int:
        return self._resources.workers

    def employ(self, count: int) -> None:
        """Start workers up to this count. Those beyond it finish their bundles and end."""
        for worker in self._workers:
            worker.retired = worker.retired or worker.slot >= count
        self._backlog.wake()
        taken = {worker.slot for worker in self._workers if not worker.retired}
        self._workers += [
            _Worker(slot, self._backlog, self._scratch, self._open_workspace, self._resources)
            for slot in range(count)
            if slot not in taken
        ]

    def has_room(self) -> bool:
        return self._backlog.seconds < _BUNDLE_SECONDS * self.workers / 2

    def submit[Value](self, job: Job[Value]) -> Future[JobResult[Value]]:
        return self._backlog.add(job)

    def cancel_all(self) -> None:
        """A worker that is busy with a cancelled job is replaced."""
        self._backlog.cancel_all()

    def close(self) -> None:
        self.employ(0)
        self.cancel_all()
        for worker in self._workers:
            worker.thread.join()


class _Worker:
    """A process, replaced whenever it dies, and the thread that feeds it.

    Each has a pool to itself, because loky fails all of a pool's jobs when one of its processes dies.
    """

    def __init__(
        self, slot: int, backlog: Backlog, scratch: Path, open_workspace: OpenWorkspace, resources: Resources
    ) -> None:
        self.slot, self.retired = slot, False
        self._backlog, self._scratch, self._open_workspace = backlog, scratch, open_workspace
        self._resources = resources
        self.thread = threading.Thread(target=self._serve, daemon=True)
        self.thread.start()

    def _serve(self) -> None:
        try:
            while not self.retired:
                with _one_process(self._scratch, self._resources.threads) as pool:
                    self._feed(pool)
        except OSError as error:
            # No process can be started. Whoever waits for a job must hear of it.
            while bundle := self._backlog.take(0.0, 1, lambda: not self.retired):
                bundle[0].resolve(JobResult(status=Status.FAILED, message=f"no worker could be started ({error})"))

    def _feed(self, pool: ProcessPoolExecutor) -> None:
        """Hand out bundles until the process is of no more use."""
        device = f"auto:{self.slot}" if self._resources.use_gpu else "cpu"
        with _allowed_children():
            loaded = pool.submit(local_worker.load, self._scratch, self._open_workspace, device)
        while bundle := self._backlog.take(_BUNDLE_SECONDS, self._resources.workers, lambda: not self.retired):
            if not self._run(pool, loaded, bundle):
                return

    def _run(self, pool: ProcessPoolExecutor, loaded: Future[None], bundle: list[Ticket]) -> bool:
        """Resolve a bundle's tickets, and return whether the process is free for more."""
        started = time.monotonic()
        try:
            sent = [pool.submit(local_worker.run, ticket.job) for ticket in bundle]
        except BrokenProcessPool:
            # The process died while it had no job.
            self._backlog.recover(bundle, 0.0, first_was_running=bundle[0].suspect)
            return False
        for place, (ticket, future) in enumerate(zip(bundle, sent, strict=True)):
            if not _finishes(future, ticket):
                return False
            if future.exception() or loaded.exception():
                self._backlog.recover(bundle[place:], time.monotonic() - started, first_was_running=True)
                return False
            ticket.resolve(future.result())
            started = time.monotonic()
        return True


def _finishes(future: Future[Any], ticket: Ticket) -> bool:
    """Wait for the process's future, and return False if the ticket is cancelled first."""
    either = threading.Event()
    for each in (future, ticket.future):
        each.add_done_callback(lambda _: either.set())
    either.wait()
    return future.done()


@contextlib.contextmanager
def _one_process(scratch: Path, threads: int) -> Iterator[ProcessPoolExecutor]:
    pool = ProcessPoolExecutor(
        max_workers=1,
        context=LokyContext(),
        initializer=local_worker.set_apart,
        initargs=(scratch, os.getpid()),
        env=helper_environment(threads),
    )
    try:
        yield pool
    finally:
        pool.shutdown(kill_workers=True)


@contextlib.contextmanager
def _allowed_children() -> Iterator[None]:
    """Let a search in a `multiprocessing.Pool` start workers. The ban is against orphans, and ours leave none."""
    with _STARTING:
        process = multiprocessing.current_process()
        daemon, process.daemon = process.daemon, False
        try:
            yield
        finally:
            process.daemon = daemon
