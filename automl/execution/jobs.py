"""What an executor is given, and what it gives back."""

import math
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from dataclasses import KW_ONLY, dataclass, field
from enum import StrEnum
from typing import Any, Protocol

from automl.plugin.control import RunControl

KILL_GRACE = 1.5
"""Seconds between a job's limit and the end of a worker that has not noticed it."""


class Status(StrEnum):
    OK = "ok"
    FAILED = "failed"
    STOPPED = "stopped"


@dataclass(frozen=True)
class Job[Value]:
    task: Callable[[Any, RunControl], Value]
    """Called on a worker, with that worker's workspace. It must be picklable."""
    _: KW_ONLY
    expected_seconds: float = 0.0
    limit_seconds: float = math.inf
    """After this long, it is stopped."""
    allowed_seconds: float = math.inf
    """How long a model that paces itself may take."""
    finish_by: float = math.inf
    """The wall-clock time by which such a model should be done, however late the job starts."""
    network: bool = False
    """Whether it can use a GPU. Such a job travels alone."""
    parameters: Mapping[str, Any] = field(default_factory=dict)
    """What is being tried. On Ray, a network's are the config of its Tune trial."""


@dataclass(kw_only=True)
class JobResult[Value]:
    status: Status
    seconds: float = 0.0
    value: Value | None = None
    """What the task returned, if the status is OK."""
    message: str = ""
    curve: list[tuple[int, float]] = field(default_factory=list)
    """The steps and losses that the task reported."""
    weight_count: int = 0
    """The size of the network that it trained."""
    worker: dict[str, Any] = field(default_factory=dict)
    """On Ray, the node, the GPUs and the process that it ran on."""


@dataclass(frozen=True, kw_only=True)
class Resources:
    workers: int
    threads: int = 1
    """For each worker's linear algebra."""
    ray_address: str | None = None
    all_cluster_cpus: bool = False
    """Whether to have a worker for each of the cluster's CPUs, in place of `workers`."""
    gpus: int | None = None
    gpus_per_trial: float | None = None

    @property
    def use_gpu(self) -> bool:
        return self.gpus != 0 and self.gpus_per_trial != 0


class Executor(Protocol):
    """Runs jobs in the order given. A job that raises, hangs or kills its worker still gets a result."""

    @property
    def name(self) -> str: ...

    @property
    def workers(self) -> int: ...

    @property
    def lost(self) -> str | None:
        """Why the workers that were asked for are not available, if others have taken over."""

    def has_room(self) -> bool:
        """Return whether another job is needed to keep the workers busy. `submit` takes one regardless."""

    def submit[Value](self, job: Job[Value]) -> Future[JobResult[Value]]: ...

    def cancel_all(self) -> None:
        """Cancel every unfinished job, and free the workers for others."""

    def close(self) -> None: ...
