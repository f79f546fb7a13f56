"""The jobs that wait for a worker. Quick ones leave in bundles, to spare each a round trip."""

import contextlib
import threading
import weakref
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, InvalidStateError
from dataclasses import dataclass, field
from typing import Any

from automl.execution.jobs import KILL_GRACE, Job, JobResult, Status

# However quick a job looks, it counts for this long in a bundle.
_SECONDS_PER_JOB = 0.02


@dataclass(eq=False)
class Ticket:
    """A job with its future, which can be cancelled until it has a result."""

    job: Job[Any]
    future: Future[JobResult[Any]] = field(default_factory=Future)
    suspect: bool = False
    """Whether its bundle's worker died. It then travels alone, to show whether it was the cause."""

    @property
    def seconds(self) -> float:
        return self.job.expected_seconds + _SECONDS_PER_JOB

    @property
    def travels_alone(self) -> bool:
        return self.suspect or self.job.network

    def resolve(self, result: JobResult[Any]) -> None:
        with contextlib.suppress(InvalidStateError):
            self.future.set_result(result)


class Backlog:
    """Any thread may use it."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._waiting: deque[Ticket] = deque()
        self._issued: weakref.WeakSet[Ticket] = weakref.WeakSet()

    @property
    def seconds(self) -> float:
        with self._changed:
            return sum(ticket.seconds for ticket in self._waiting)

    def add(self, job: Job[Any]) -> Future[JobResult[Any]]:
        ticket = Ticket(job)
        with self._changed:
            self._waiting.append(ticket)
            self._issued.add(ticket)
            self._changed.notify_all()
        return ticket.future

    def take(self, seconds: float, workers: int, wanted: Callable[[], bool]) -> list[Ticket]:
        """Wait for a job, and return a bundle of up to `seconds`. Return none as soon as none is `wanted`."""
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or not wanted())
            if not wanted():
                return []
            # One worker must not take all of the last jobs while others stand idle.
            room = min(seconds, self.seconds / workers)
            bundle = [self._waiting.popleft()]
            room -= bundle[0].seconds
            while self._waiting and self._waiting[0].seconds <= room:
                if bundle[0].travels_alone or self._waiting[0].travels_alone:
                    break
                room -= self._waiting[0].seconds
                bundle.append(self._waiting.popleft())
            return bundle

    def put_back(self, tickets: Sequence[Ticket]) -> None:
        with self._changed:
            self._waiting.extendleft(ticket for ticket in reversed(tickets) if not ticket.future.done())
            self._changed.notify_all()

    def recover(self, unfinished: Sequence[Ticket], seconds: float, *, first_was_running: bool) -> None:
        """See to the jobs of a worker that died, `seconds` after the first of them is known to have started."""
        first, *others = unfinished
        if seconds >= first.job.limit_seconds + KILL_GRACE / 2:
            first.resolve(JobResult(status=Status.STOPPED, seconds=seconds, message="it hung, so its worker was ended"))
        elif first_was_running:
            first.resolve(JobResult(status=Status.FAILED, seconds=seconds, message="its worker died"))
        else:
            for ticket in (first, *others):
                ticket.suspect = True
        self.put_back(unfinished)

    def cancel_all(self) -> None:
        """Cancel the jobs that wait, and those that were taken."""
        with self._changed:
            for ticket in list(self._issued):
                ticket.future.cancel()
            self._waiting.clear()

    def wake(self) -> None:
        """Make those who wait in `take` ask again whether a job is wanted."""
        with self._changed:
            self._changed.notify_all()
