"""The process that runs Ray Tune. A Tune trial is one bundle of jobs; a network is a bundle by itself."""

import math
import os
import queue
import threading
import time
from pathlib import Path
from typing import Any

import numpy as np
import ray
from ray import tune
from ray.tune.schedulers import AsyncHyperBandScheduler, FIFOScheduler
from ray.tune.search import Searcher

from automl.execution.jobs import JobResult, Resources, Status
from automl.execution.local_worker import SPECTRA_FILE
from automl.execution.ray_messages import Bundle, JobEnded, JobProgress, Ready, WorkerDied
from automl.execution.ray_worker import BundleTrainable
from automl.processes import Parent

_NO_JOBS = Bundle("", [])
# The search starts without the workers that are not up this long after the first.
_STRAGGLER_SECONDS = 8
# No network is judged before it has had this many epochs, and has seen this many rows.
_GRACE_EPOCHS, _GRACE_ROWS = 3, 10_000
# For about this long after a worker is released, the trial that gets it still looks as if it were waiting.
_HANDOVER_SECONDS = 0.1
_OBJECT_STORE_BYTES = 200_000_000


class _Orders:
    """The bundles that the executor has sent."""

    def __init__(self, parent: Parent) -> None:
        self.unstarted: queue.SimpleQueue[Bundle] = queue.SimpleQueue()
        self.wanted: set[str] = set()
        """The keys of those that are neither over nor cancelled."""
        threading.Thread(target=self._read, args=(parent,), daemon=True).start()

    def _read(self, parent: Parent) -> None:
        while message := parent.inbox.get():
            if isinstance(message, Bundle):
                self.wanted.add(message.key)
                self.unstarted.put(message)
            else:
                self.wanted.clear()


class _Linked:
    """Holds the line to the executor. Tune pickles its parts, but the journal is our record, so they save nothing."""

    def __init__(self, parent: Parent, orders: _Orders) -> None:
        super().__init__()
        self._parent, self._orders = parent, orders

    def __getstate__(self) -> dict[str, Any]:
        return {}

    def save(self, checkpoint_path: str) -> None:
        pass


class BundleSearcher(_Linked, Searcher):
    """Hands Tune each bundle as a trial, after an empty one to start each worker."""

    def __init__(self, parent: Parent, orders: _Orders, workers: int) -> None:
        super().__init__(parent, orders)
        self._workers_to_start = workers
        self._live: dict[str, Bundle] = {}

    def suggest(self, trial_id: str) -> dict[str, Any] | None:
        if self._workers_to_start:
            self._workers_to_start -= 1
            bundle = _NO_JOBS
        else:
            try:
                # With no trial alive, Tune would sleep for a second after an empty answer.
                bundle = self._orders.unstarted.get(block=not self._live)
            except queue.Empty:
                return None
        self._live[trial_id] = bundle
        return {"bundle": bundle}

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        if (bundle := self._live.pop(trial_id, _NO_JOBS)).key in self._orders.wanted:
            self._orders.wanted.discard(bundle.key)
            self._parent.send(WorkerDied(bundle.key))


class RelayScheduler(_Linked, FIFOScheduler):
    """Passes on what the workers say, and lets ASHA stop poor networks among those whose losses compare."""

    def __init__(self, parent: Parent, orders: _Orders, *, rows: int, workers: int) -> None:
        super().__init__(parent, orders)
        self._workers, self._up, self._ready = workers, set[str](), False
        self._grace = max(_GRACE_EPOCHS, _GRACE_ROWS // rows)
        self._leagues: dict[tuple[str, str], AsyncHyperBandScheduler] = {}
        self._curves: dict[str, list[tuple[int, float]]] = {}
        self._releases: list[float] = []

    def on_trial_result(self, tune_controller: Any, trial: Any, result: dict[str, Any]) -> str:
        bundle, news = trial.config["bundle"], result["news"].take()
        if not self._ready:
            self._up.add(trial.trial_id)
            if len(self._up) >= self._workers or result["seconds"] > _STRAGGLER_SECONDS:
                self._ready = True
                self._parent.send(Ready(self._workers))
        for item in news if bundle.key in self._orders.wanted else ():
            if not isinstance(item, JobProgress):
                self._parent.send(item)
            elif self._lags(tune_controller, trial, item) and not result["finished"]:
                stopped = JobResult[Any](
                    status=Status.STOPPED,
                    seconds=result["seconds"],
                    message=f"stopped early by ASHA at epoch {item.step}",
                    curve=self._curves[trial.trial_id],
                )
                self._parent.send(JobEnded(bundle.key, stopped))
                self._orders.wanted.discard(bundle.key)
                break
        if result["finished"]:
            self._orders.wanted.discard(bundle.key)
        return self.CONTINUE if bundle.key in self._orders.wanted else self._release(tune_controller)

    def _release(self, controller: Any) -> str:
        """Stop a trial that is over only when another waits for its worker. Tune would end a worker that is idle."""
        waiting = sum(
            trial.status == "PENDING" and bool(trial.config["bundle"].jobs) for trial in controller.get_live_trials()
        )
        now = time.monotonic()
        self._releases = [moment for moment in self._releases if now - moment < _HANDOVER_SECONDS]
        if waiting <= len(self._releases):
            return self.CONTINUE
        self._releases.append(now)
        return self.STOP

    def _lags(self, controller: Any, trial: Any, progress: JobProgress) -> bool:
        job, *others = trial.config["bundle"].jobs
        if others or job.league is None:
            return False
        if (job.league, progress.scale) not in self._leagues:
            self._leagues[job.league, progress.scale] = AsyncHyperBandScheduler(
                time_attr="epoch",
                metric="loss",
                mode="min",
                max_t=2 * self._grace + 1,
                grace_period=self._grace,
                reduction_factor=2,
                stop_last_trials=False,
            )
        league, curve = self._leagues[job.league, progress.scale], self._curves.setdefault(trial.trial_id, [])
        if not curve:
            league.on_trial_add(controller, trial)
        curve.append((progress.step, progress.loss))
        return league.on_trial_result(controller, trial, {"epoch": progress.step, "loss": progress.loss}) == self.STOP


def _start_ray(resources: Resources, data_bytes: int, scratch: Path) -> None:
    common = {"include_dashboard": False, "log_to_driver": False}
    if resources.ray_address:
        ray.init(address=resources.ray_address, **common)
        return
    ray.init(
        address="local",
        num_cpus=resources.workers * resources.threads,
        num_gpus=resources.gpus,
        object_store_memory=_OBJECT_STORE_BYTES + int(1.1 * data_bytes),
        _temp_dir=str(scratch / "r"),
        **common,
    )


def _gpu_share(resources: Resources, gpus: float, workers: int) -> float:
    """Return a network's share of a GPU: what the user asked for, or an equal one for each worker."""
    if not (gpus and resources.use_gpu):
        return 0
    share = resources.gpus_per_trial or math.floor(100 / math.ceil(workers / gpus)) / 100
    if share > gpus:
        raise SystemExit(f"--gpus-per-trial is {share:g}, but Ray has {gpus:g} GPUs")
    return share


def main() -> None:
    parent = Parent()
    open_workspace, resources = parent.inbox.get()
    orders = _Orders(parent)
    x = np.load(parent.scratch / SPECTRA_FILE, mmap_mode="r")
    _start_ray(resources, x.nbytes, parent.scratch)
    cluster = ray.cluster_resources()
    cluster_cpus = max(1, int(cluster.get("CPU", 1)))
    workers = cluster_cpus if resources.all_cluster_cpus else resources.workers
    cpus = 1 if resources.ray_address else max(1, cluster_cpus // workers)
    gpu = _gpu_share(resources, cluster.get("GPU", 0), workers)
    trainable = tune.with_resources(
        tune.with_parameters(BundleTrainable, x=np.asarray(x), open_workspace=open_workspace),
        lambda config: {"cpu": cpus, "gpu": gpu if any(job.network for job in config["bundle"].jobs) else 0},
    )
    scheduler = RelayScheduler(parent, orders, rows=len(x), workers=workers)
    del x
    os.environ["TUNE_MAX_PENDING_TRIALS_PG"] = str(2 * workers + 1)
    tune.Tuner(
        trainable,
        tune_config=tune.TuneConfig(
            search_alg=BundleSearcher(parent, orders, workers),
            scheduler=scheduler,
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
