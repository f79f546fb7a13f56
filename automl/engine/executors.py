"""Where jobs run. An executor takes batches of jobs and puts events on a queue.

The events, each a pair: ("started", job number), ("result", Result), ("done", batch) when a batch is over for any
reason, ("ready", workers) once Ray's are up, and ("unavailable", why).
"""

import queue
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from automl.engine.child import Child
from automl.engine.trial import Evaluator, Job, Workload

Events = queue.SimpleQueue[tuple[str, Any]]


@dataclass(frozen=True)
class Resources:
    workers: int
    ray_address: str | None = None
    gpus: int | None = None
    gpus_per_trial: float | None = None
    all_cluster_cpus: bool = False
    threads: int = 1

    @property
    def use_gpu(self) -> bool:
        return self.gpus != 0 and self.gpus_per_trial != 0


class Executor(Protocol):
    name: str

    def submit(self, batch: list[Job]) -> None: ...

    def close(self) -> None: ...


class Inline:
    """Runs jobs in this process: no start-up, and no protection from a plugin that hangs or crashes."""

    name = "inline"

    def __init__(self, x: np.ndarray, workload: Workload, resources: Resources, events: Events) -> None:
        self.evaluator = Evaluator(x, workload, "auto" if resources.use_gpu else "cpu", own_process=False)
        self._events = events

    def submit(self, batch: list[Job]) -> None:
        for job in batch:
            self._events.put(("result", self.evaluator.run(job)))
        self._events.put(("done", batch))

    def clear(self) -> None:
        pass

    def close(self) -> None:
        pass


class LocalPool:
    """Worker processes that start on first use and are replaced when they die."""

    name = "local"

    def __init__(self, workload: Workload, resources: Resources, scratch: Path, events: Events) -> None:
        self._workload, self._resources, self._scratch, self._events = workload, resources, scratch, events
        self._lock = threading.Condition()
        self._waiting: list[list[Job]] = []
        self._children: dict[int, Child] = {}
        self._busy: set[int] = set()
        self._closed = False
        for slot in range(resources.workers):
            threading.Thread(target=self._serve, args=(slot,), daemon=True).start()

    def submit(self, batch: list[Job]) -> None:
        with self._lock:
            self._waiting.append(batch)
            self._lock.notify()

    def clear(self) -> None:
        """Drop all work, and get workers ready for more."""
        with self._lock:
            self._waiting.clear()
            for slot in range(self._resources.workers):
                if slot in self._busy and slot in self._children:
                    self._children.pop(slot).kill()
                self._child(slot)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for child in self._children.values():
                child.kill()
            self._lock.notify_all()

    def _child(self, slot: int) -> Child:
        if slot not in self._children:
            self._children[slot] = Child("automl.engine.worker", self._scratch, self._resources.threads)
            self._children[slot].send((self._workload, f"auto:{slot}" if self._resources.use_gpu else "cpu"))
        return self._children[slot]

    def _serve(self, slot: int) -> None:
        known: Child | None = None
        messages: Iterator[Any] = iter(())
        while True:
            with self._lock:
                self._lock.wait_for(lambda: self._waiting or self._closed)
                if self._closed:
                    return
                batch, child = self._waiting.pop(0), self._child(slot)
                self._busy.add(slot)
            if child is not known:
                known, messages = child, child.messages()
            child.send(batch)
            alive = False
            for event in messages:
                if alive := event[0] == "done":
                    break
                self._events.put(event)
            with self._lock:
                self._busy.discard(slot)
                if not alive and self._children.get(slot) is child:
                    self._children.pop(slot).kill()
            self._events.put(("done", batch))


class RayTune:
    """Ray Tune, in a process of its own."""

    name = "ray"

    def __init__(self, workload: Workload, resources: Resources, scratch: Path, events: Events) -> None:
        self._events, self._closed = events, False
        self._batches: dict[int, list[Job]] = {}
        self._child = Child(
            "automl.engine.tune", scratch, resources.threads, ray_environment(scratch, resources.ray_address), scratch
        )
        self._child.send((workload, resources))
        threading.Thread(target=self._relay, daemon=True).start()

    def submit(self, batch: list[Job]) -> None:
        self._batches[batch[0].number] = batch
        self._child.send(batch)

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            self._child.kill()

    def _relay(self) -> None:
        for kind, value in self._child.messages():
            self._events.put((kind, self._batches.pop(value) if kind == "done" else value))
        if not self._closed:
            self._events.put(("unavailable", self._child.last_words()))


def ray_environment(folder: Path, address: str | None = None) -> dict[str, str]:
    """Settings under which Ray contacts nobody and, unless it joins a remote cluster, uses loopback alone."""
    # Where Ray finds no such file in the home folder, it asks the clouds' metadata addresses where it runs.
    (folder / "ray_bootstrap_config.yaml").write_text("{}")
    settings = {
        "HOME": str(folder),
        "USERPROFILE": str(folder),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
        "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
        "TUNE_DISABLE_STRICT_METRIC_CHECKING": "1",
        "TUNE_GLOBAL_CHECKPOINT_S": "1000000",
    }
    if address is None or address.startswith(("127.", "localhost")):
        settings["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    if address and (token := Path.home() / ".ray" / "auth_token").is_file():
        (folder / ".ray").mkdir(exist_ok=True)
        (folder / ".ray" / "auth_token").symlink_to(token)
    return settings
