"""Keep the executors supplied with jobs, and see to the jobs that a dying worker leaves."""

import queue
import time
from collections import deque
from collections.abc import Callable
from typing import Any

from automl.engine.executors import Events, Executor
from automl.engine.proposals import Proposals
from automl.engine.trial import KILL_GRACE, Job, Result

# Cheap jobs travel together until they are worth a Tune trial's overhead.
_BATCH_SECONDS = {"ray": 1.0, "local": 0.15, "inline": 0.0}
_RAY_PATIENCE = 60.0


class Dispatcher:
    """With `head_start`, the local workers run trials until Ray's are up."""

    def __init__(
        self, proposals: Proposals, events: Events, local: Executor, ray: Executor | None,
        workers: int, timed: bool, head_start: bool, say: Callable[[str], None],
    ) -> None:  # fmt: skip
        self._proposals, self._events, self._local, self.ray = proposals, events, local, ray
        self._workers, self._timed, self._say = workers, timed, say
        self._slots: dict[Executor, int] = {local: max(1, workers - 1) * head_start if ray else workers}
        self._running: dict[int, tuple[Executor, list[Job]]] = {}
        self._again: deque[tuple[Job, float]] = deque()
        self._started: dict[int, float] = {}
        self._began = time.monotonic()

    def submit(self, executor: Executor, batch: list[Job]) -> None:
        self._running[batch[0].number] = (executor, batch)
        executor.submit(batch)

    def step(self) -> None:
        """Hand out what there is room for, then see to what has happened."""
        if self.ray and self.ray not in self._slots and time.monotonic() - self._began > _RAY_PATIENCE:
            self._give_up_ray("it did not answer")
        for executor, slots in list(self._slots.items()):
            # A batch in waiting spares a worker the round trip. It would make one untimed worker's order uncertain.
            spare = (
                slots
                and executor.name != "inline"
                and (self._timed or slots > 1)
                and (executor is self.ray or not self.ray)
            )
            while sum(owner is executor for owner, _ in self._running.values()) < slots + spare:
                if not (self._timed or self._proposals.baseline) or not (batch := self._next_batch(executor)):
                    break
                self.submit(executor, batch)
        self.drain(0.05 if self._running or not any(self._slots.values()) else 0)

    def drain(self, wait: float) -> None:
        try:
            self._handle(*self._events.get(timeout=wait))
            while True:
                self._handle(*self._events.get_nowait())
        except queue.Empty:
            pass

    def _next_batch(self, executor: Executor) -> list[Job]:
        batch: list[Job] = []
        seconds, wanted = 0.0, _BATCH_SECONDS[executor.name] * self._timed
        if self._again:
            return [self._again.popleft()[0]]
        while seconds <= wanted and (found := self._proposals.next_job()):
            if batch and (found[0].network or found[1] > wanted):
                self._again.append(found)
                break
            batch.append(found[0])
            seconds += found[1] + 0.02 + (wanted if found[0].network else 0)
        return batch

    def _handle(self, kind: str, value: Any) -> None:
        if kind == "started":
            self._started[value] = time.monotonic()
        elif kind == "result":
            self._proposals.record(value)
        elif kind == "done":
            if self._running.pop(value[0].number, None):
                self._recover([job for job in value if job.number in self._proposals.open], len(value) == 1)
        elif self.ray is None:
            return
        elif kind == "ready":
            self._slots = {self.ray: value}
        elif kind == "unavailable":
            self._give_up_ray(value)

    def _recover(self, unfinished: list[Job], alone: bool) -> None:
        """Blame the job that was running when its worker died. Where that is unclear, each runs again by itself."""
        for job in unfinished:
            ran = time.monotonic() - self._started.get(job.number, time.monotonic())
            if ran >= job.limit + KILL_GRACE / 2:
                self._proposals.record(Result(job.number, "stopped", ran, "it hung, so its worker was ended"))
            elif alone:
                self._proposals.record(Result(job.number, "failed", ran, "its worker died"))
            else:
                self._started.pop(job.number, None)
                self._again.append((job, 0))

    def _give_up_ray(self, why: str) -> None:
        assert self.ray
        self._say(f"Ray is not available ({why}). Going on with the local executor.")
        self.ray.close()
        for first, (executor, batch) in list(self._running.items()):
            if executor is self.ray:
                del self._running[first]
                self._again.extend((job, 0) for job in batch if job.number in self._proposals.open)
        self._slots, self.ray = {self._local: self._workers}, None
