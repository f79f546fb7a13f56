"""Jobs on Ray Tune, which runs in a process of its own."""

import threading
import time
import uuid
from collections import deque
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path

from automl.execution.backlog import Backlog, Ticket
from automl.execution.jobs import Job, JobResult, Resources
from automl.execution.local import LocalExecutor
from automl.execution.ray_messages import Bundle, CancelAll, JobEnded, JobRunning, Ready, WorkerDied
from automl.execution.runner import OpenWorkspace
from automl.processes import Child

# Quick jobs travel together until they are worth a Tune trial's overhead.
_BUNDLE_SECONDS = 1.5
_PATIENCE_SECONDS = 60.0


@dataclass
class _Sent:
    unfinished: deque[Ticket]
    alone: bool
    first_started: float | None = None


class RayExecutor:
    """With `head_start`, local workers run the jobs until Ray's are up. They also take over if Ray is lost."""

    def __init__(self, scratch: Path, open_workspace: OpenWorkspace, resources: Resources, *, head_start: bool) -> None:
        self.lost: str | None = None
        """Why Ray is not available, once that is known."""
        self._backlog = Backlog()
        self._local = LocalExecutor(scratch, open_workspace, resources, self._backlog)
        self._local.employ(max(1, resources.workers - 1) if head_start else 0)
        self._changed = threading.Condition()
        self._sent: dict[str, _Sent] = {}
        self._ray_workers, self._closed = 0, False
        environment = ray_environment(scratch, resources.ray_address)
        self._host = Child(
            "automl.execution.ray_host", scratch, threads=resources.threads, env=environment, cwd=scratch
        )
        self._host.send((open_workspace, resources))
        self._patience = threading.Timer(_PATIENCE_SECONDS, self._give_up, ["it did not answer"])
        self._patience.daemon = True
        self._patience.start()
        threading.Thread(target=self._listen, daemon=True).start()

    @property
    def name(self) -> str:
        return self._local.name if self.lost else "ray"

    @property
    def workers(self) -> int:
        return self._ray_workers or self._local.workers

    def has_room(self) -> bool:
        if not self._ray_workers:
            return self._local.has_room()
        return self._backlog.seconds < _BUNDLE_SECONDS

    def submit[Value](self, job: Job[Value]) -> Future[JobResult[Value]]:
        return self._backlog.add(job)

    def cancel_all(self) -> None:
        with self._changed:
            self._backlog.cancel_all()
            self._sent.clear()
            self._host.send(CancelAll())
            self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._stop_ray()
        self._local.close()

    def _stop_ray(self) -> None:
        self._ray_workers = 0
        self._patience.cancel()
        self._host.kill()
        self._changed.notify_all()
        self._backlog.wake()

    def _give_up(self, why: str) -> None:
        with self._changed:
            if self.lost or self._closed:
                return
            self.lost = why
            self._stop_ray()
            self._backlog.put_back([ticket for sent in self._sent.values() for ticket in sent.unfinished])
            self._sent.clear()
            self._local.employ(self._local.workers)

    def _feed(self) -> None:
        """Keep a bundle with each worker, and one more in waiting, which spares a worker the round trip."""
        while True:
            with self._changed:
                self._changed.wait_for(lambda: len(self._sent) <= self._ray_workers or not self._ray_workers)
                idle_workers = max(1, self._ray_workers - len(self._sent))
            tickets = self._backlog.take(_BUNDLE_SECONDS, idle_workers, lambda: bool(self._ray_workers))
            with self._changed:
                if not self._ray_workers:
                    self._backlog.put_back(tickets)
                    return
                if not tickets[0].future.cancelled():
                    bundle = Bundle(uuid.uuid4().hex, [ticket.job for ticket in tickets])
                    self._sent[bundle.key] = _Sent(deque(tickets), alone=len(tickets) == 1)
                    self._host.send(bundle)

    def _listen(self) -> None:
        for message in self._host.messages():
            with self._changed:
                if self._closed or self.lost:
                    return
                if isinstance(message, Ready):
                    self._hand_over(message.workers)
                elif message.key in self._sent:
                    self._hear(message, self._sent[message.key])
        self._give_up(self._host.last_words())

    def _hand_over(self, workers: int) -> None:
        self._patience.cancel()
        self._ray_workers = workers
        self._local.employ(0)
        threading.Thread(target=self._feed, daemon=True).start()

    def _hear(self, message: JobRunning | JobEnded | WorkerDied, sent: _Sent) -> None:
        if isinstance(message, JobRunning):
            sent.first_started = time.monotonic() - message.seconds
        elif isinstance(message, JobEnded):
            sent.unfinished.popleft().resolve(message.result)
            sent.first_started = None
        else:
            # A worker's last news may have died with it, so only a job that ran alone is known to be the cause.
            seconds = time.monotonic() - sent.first_started if sent.first_started else 0.0
            self._backlog.recover(sent.unfinished, seconds, first_was_running=sent.alone)
            sent.unfinished.clear()
        if not sent.unfinished:
            del self._sent[message.key]
            self._changed.notify_all()


def ray_environment(folder: Path, address: str | None = None) -> dict[str, str]:
    """Return settings under which Ray contacts nobody and, unless it joins a remote cluster, stays on loopback."""
    # Where Ray finds no such file in the home folder, it asks the clouds' metadata addresses where it runs.
    (folder / "ray_bootstrap_config.yaml").write_text("{}", encoding="ascii")
    settings = {
        "HOME": str(folder),
        "USERPROFILE": str(folder),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
        # Nobody reads these figures, and we use no worker that is started ahead.
        "RAY_enable_metrics_collection": "0",
        "RAY_task_events_report_interval_ms": "0",
        "RAY_prestart_worker_first_driver": "0",
        # Jobs run in a thread, whose own arena would hand back freed memory and fetch it again at once.
        "MALLOC_ARENA_MAX": "1",
        "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
        "TUNE_DISABLE_STRICT_METRIC_CHECKING": "1",
        "TUNE_GLOBAL_CHECKPOINT_S": "1000000",
    }
    if address is None or address.startswith(("127.", "localhost")):
        settings["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    if address and (token := Path.home() / ".ray" / "auth_token").is_file():
        (folder / ".ray").mkdir(exist_ok=True)
        # On Windows a link needs special rights. The folder is private, and goes when the search ends.
        token.copy_into(folder / ".ray", preserve_metadata=True)
    return settings
