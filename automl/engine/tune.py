"""The process that runs Ray Tune. A Tune trial is one batch of jobs; a network is a batch by itself."""

import math
import os
import queue
from pathlib import Path
from typing import Any

import numpy as np
import ray
from ray import tune
from ray.tune.schedulers import AsyncHyperBandScheduler, FIFOScheduler
from ray.tune.search import Searcher

from automl.engine.child import Parent
from automl.engine.executors import Resources
from automl.engine.trainable import BatchTrainable, unpack
from automl.engine.trial import Job, Result


class Linked:
    """Holds the line to the search. Tune pickles its parts, but the journal is our record, so they save nothing."""

    def __init__(self, parent: Parent) -> None:
        super().__init__()
        self._parent = parent

    def __getstate__(self) -> dict[str, Any]:
        return {}

    def save(self, checkpoint_path: str) -> None:
        pass


class Proposals(Linked, Searcher):
    """Hands Tune whatever the search's driver has proposed, after an empty batch to start each worker."""

    def __init__(self, parent: Parent, workers: int) -> None:
        super().__init__(parent)
        self._unstarted = workers
        self.batches: dict[str, list[Job]] = {}

    def suggest(self, trial_id: str) -> dict[str, Any] | None:
        if self._unstarted:
            self._unstarted -= 1
            self.batches[trial_id] = []
            return {"batch": []}
        try:
            # With no trial alive, Tune would sleep for a second after an empty answer.
            batch = self._parent.inbox.get(block=not self.batches)
        except queue.Empty:
            return None
        self.batches[trial_id] = batch
        return {"batch": batch}

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        if batch := self.batches.pop(trial_id, None):
            self._parent.send(("done", batch[0].number))


class Relay(Linked, FIFOScheduler):
    """Passes on what the workers say, and lets ASHA stop poor networks among those whose losses compare."""

    def __init__(self, parent: Parent, rows: int, workers: int) -> None:
        super().__init__(parent)
        self._workers, self._up, self._ready = workers, set[str](), False
        # No network is judged before it has seen some thousands of rows.
        self._grace = max(3, 10_000 // rows)
        self._leagues: dict[str, AsyncHyperBandScheduler] = {}
        self._curves: dict[str, list[tuple[int, float]]] = {}

    def on_trial_result(self, tune_controller: Any, trial: Any, result: dict[str, Any]) -> str:
        if not trial.config["batch"]:
            return self._hold(tune_controller, trial, result["seconds"])
        for kind, value in unpack(result):
            if kind != "progress":
                self._parent.send((kind, value))
                continue
            step, loss, scale = value
            if scale not in self._leagues:
                self._leagues[scale] = AsyncHyperBandScheduler(
                    "epoch",
                    "loss",
                    "min",
                    max_t=2 * self._grace + 1,
                    grace_period=self._grace,
                    reduction_factor=2,
                    stop_last_trials=False,
                )
            league, curve = self._leagues[scale], self._curves.setdefault(trial.trial_id, [])
            if not curve:
                league.on_trial_add(tune_controller, trial)
            curve.append((step, loss))
            poor = league.on_trial_result(tune_controller, trial, {"epoch": step, "loss": loss}) == self.STOP
            if poor and not result["finished"]:
                number, message = trial.config["batch"][0].number, f"stopped early by ASHA at epoch {step}"
                self._parent.send(("result", Result(number, "stopped", result["seconds"], message, curve=curve)))
                return self.STOP
        return self.STOP if result["finished"] else self.CONTINUE

    def _hold(self, controller: Any, trial: Any, seconds: float) -> str:
        """Keep a new worker until all are up and there is work for it. Tune would rather reuse one than start more."""
        self._up.add(trial.trial_id)
        if not self._ready and (len(self._up) >= self._workers or seconds > 8):
            self._ready = True
            self._parent.send(("ready", self._workers))
        waiting = any(other.status == "PENDING" and other.config["batch"] for other in controller.get_live_trials())
        return self.STOP if waiting else self.CONTINUE


def _start_ray(resources: Resources, data_bytes: int, scratch: Path) -> None:
    common = {"include_dashboard": False, "log_to_driver": False}
    if resources.ray_address:
        ray.init(address=resources.ray_address, **common)
        return
    ray.init(
        address="local",
        num_cpus=resources.workers * resources.threads,
        num_gpus=resources.gpus,
        object_store_memory=200_000_000 + int(1.1 * data_bytes),
        _temp_dir=str(scratch / "r"),
        **common,
    )


def main() -> None:
    parent = Parent()
    workload, resources = parent.inbox.get()
    x = np.load(parent.scratch / "x.npy", mmap_mode="r")
    _start_ray(resources, x.nbytes, parent.scratch)
    cluster = ray.cluster_resources()
    workers = max(1, int(cluster.get("CPU", 1))) if resources.all_cluster_cpus else resources.workers
    cpus = max(1, int(cluster.get("CPU", 1)) // workers) if not resources.ray_address else 1
    gpus = cluster.get("GPU", 0) if resources.use_gpu else 0
    share = gpus and (resources.gpus_per_trial or math.floor(100 / math.ceil(workers / gpus)) / 100)
    if share > gpus:
        raise SystemExit(f"--gpus-per-trial is {share:g}, but Ray has {gpus:g} GPUs")
    trainable = tune.with_resources(
        tune.with_parameters(BatchTrainable, x=np.asarray(x), workload=workload),
        lambda config: {"cpu": cpus, "gpu": share if any(job.network for job in config["batch"]) else 0},
    )
    del x
    os.environ["TUNE_MAX_PENDING_TRIALS_PG"] = str(workers + 1)
    tune.Tuner(
        trainable,
        tune_config=tune.TuneConfig(
            search_alg=Proposals(parent, workers),
            scheduler=Relay(parent, len(workload.y), workers),
            num_samples=-1,
            reuse_actors=True,
            trial_dirname_creator=lambda trial: trial.trial_id,
        ),
        run_config=tune.RunConfig(
            name="search",
            storage_path=str(parent.scratch / "tune"),
            verbose=0,
            checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
        ),
    ).fit()


if __name__ == "__main__":
    main()
