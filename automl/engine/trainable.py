"""What runs on a Ray worker."""

import pickle
import queue
import threading
import time
from typing import Any

import numpy as np
import ray
from ray import tune

from automl.engine.trial import Evaluator, Job, Workload

# Each step is a round trip through Tune, so events are gathered for a moment.
_GATHER_SECONDS = 0.4


def unpack(result: dict[str, Any]) -> list[tuple[str, Any]]:
    """The events of a step. Tune keeps every trial's last result, so they are taken out of it."""
    return pickle.loads(result["events"].pop())


class BatchTrainable(tune.Trainable):
    """Works through a batch in a thread; each step returns what has happened since the last."""

    def setup(self, config: dict[str, Any], x: np.ndarray, workload: Workload) -> None:
        gpus = ray.get_gpu_ids()
        self._evaluator = Evaluator(x, workload, "auto" if gpus else "cpu")
        self._about = {"node": ray.get_runtime_context().get_node_id()[:8], "gpus": [str(gpu) for gpu in gpus]}
        self._begin(config["batch"])

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        while self._thread.is_alive():
            self._evaluator.cancel()
            self._thread.join(0.05)
        self._begin(new_config["batch"])
        return True

    def step(self) -> dict[str, Any]:
        finished = self._finished.wait(_GATHER_SECONDS)
        if not self.config["batch"]:
            time.sleep(0.05)
        events = [self._events.get() for _ in range(self._events.qsize())]
        return {"events": [pickle.dumps(events)], "finished": finished, "seconds": time.monotonic() - self._began}

    def _begin(self, batch: list[Job]) -> None:
        self._events: queue.SimpleQueue[tuple[str, Any]] = queue.SimpleQueue()
        self._finished, self._began = threading.Event(), time.monotonic()
        self._thread = threading.Thread(target=self._work, args=(batch,), daemon=True)
        self._thread.start()

    def _work(self, batch: list[Job]) -> None:
        try:
            for job in batch:
                self._events.put(("started", job.number))
                result = self._evaluator.run(job, lambda *progress: self._events.put(("progress", progress)))
                result.worker = self._about
                self._events.put(("result", result))
        finally:
            self._finished.set()
