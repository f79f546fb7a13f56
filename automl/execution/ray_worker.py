"""What runs on a Ray worker."""

import pickle
import queue
import threading
import time
from typing import Any

import numpy as np
import ray
from ray import tune

from automl.execution.ray_messages import Bundle, JobEnded, JobProgress, JobStarted
from automl.execution.runner import OpenWorkspace, Runner

News = JobStarted | JobProgress | JobEnded

# Each step is a round trip through Tune, so news is gathered for a moment.
_GATHER_SECONDS = 0.4
_IDLE_SECONDS = 0.05
# A cancelled job that takes longer than this to notice is left behind.
_CANCEL_SECONDS = 0.2


def take_news(result: dict[str, Any]) -> list[News]:
    """Return the news of a step. Tune keeps every trial's last result, so the news is taken out of it."""
    return pickle.loads(result["news"].pop())


class BundleTrainable(tune.Trainable):
    """Works through a bundle in a thread; each step returns what has happened since the last."""

    def setup(self, config: dict[str, Any], x: np.ndarray, open_workspace: OpenWorkspace) -> None:
        gpus = ray.get_gpu_ids()
        self._new_runner = lambda: Runner(open_workspace(x), device="auto" if gpus else "cpu", may_exit=True)
        self._runner = self._new_runner()
        self._about = {"node": ray.get_runtime_context().get_node_id()[:8], "gpus": [str(gpu) for gpu in gpus]}
        self._work = _Work(config["bundle"], self._runner, self._about)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        if not self._work.cancel():
            # Two threads cannot share a workspace's cache.
            self._runner.abandon()
            self._runner = self._new_runner()
        self._work = _Work(new_config["bundle"], self._runner, self._about)
        return True

    def step(self) -> dict[str, Any]:
        work = self._work
        if work.finished.is_set() and work.news.empty():
            time.sleep(_IDLE_SECONDS)
        finished = work.finished.wait(_GATHER_SECONDS)
        news = [work.news.get() for _ in range(work.news.qsize())]
        return {"news": [pickle.dumps(news)], "finished": finished, "seconds": time.monotonic() - work.began}


class _Work:
    """The thread that runs one bundle."""

    def __init__(self, bundle: Bundle, runner: Runner, about: dict[str, Any]) -> None:
        self.news: queue.SimpleQueue[News] = queue.SimpleQueue()
        self.finished, self.began = threading.Event(), time.monotonic()
        self._runner, self._cancelled = runner, False
        threading.Thread(target=self._run, args=(bundle, about), daemon=True).start()

    def cancel(self) -> bool:
        """Stop what is left of the bundle, and return whether the thread has ended."""
        self._cancelled = True
        self._runner.interrupt()
        return self.finished.wait(_CANCEL_SECONDS)

    def _run(self, bundle: Bundle, about: dict[str, Any]) -> None:
        try:
            for job in bundle.jobs:
                if self._cancelled:
                    return
                self.news.put(JobStarted(bundle.key))
                result = self._runner.run(job, lambda *progress: self.news.put(JobProgress(*progress)))
                result.worker = about
                self.news.put(JobEnded(bundle.key, result))
        finally:
            self.finished.set()
