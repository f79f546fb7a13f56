"""The process that runs Ray Tune. A Tune trial is one bundle of jobs; a network is a bundle by itself."""

import os
import queue
import threading
import time
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import ray
from ray import tune
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search import Searcher

from automl.execution.crew import Crew, plan_crew, usable_gpus
from automl.execution.jobs import Resources
from automl.execution.local_worker import SPECTRA_FILE
from automl.execution.ray_messages import Bundle, Ready, WorkerDied
from automl.execution.ray_worker import BundleTrainable
from automl.processes import Parent

_NO_JOBS = Bundle("", [])
# The search starts without the workers that are not up this long after the first.
_STRAGGLER_SECONDS = 8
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

    def __init__(self, parent: Parent, orders: _Orders, crew: Crew) -> None:
        super().__init__(parent, orders)
        self._crew = crew
        self._to_start = [place < crew.with_gpu for place in range(crew.workers)]
        self._live: dict[str, tuple[Bundle, bool]] = {}

    def suggest(self, trial_id: str) -> dict[str, Any] | None:
        if self._to_start:
            bundle, gpu = _NO_JOBS, self._to_start.pop()
        else:
            try:
                # With no trial alive, Tune would sleep for a second after an empty answer.
                bundle = self._orders.unstarted.get(block=not self._live)
            except queue.Empty:
                return None
            gpu = self._gets_gpu(bundle)
        self._live[trial_id] = (bundle, gpu)
        parameters = bundle.jobs[0].parameters if len(bundle.jobs) == 1 else {}
        return {**parameters, "bundle": bundle, "gpu": gpu}

    def _gets_gpu(self, bundle: Bundle) -> bool:
        """A network goes to a worker with a GPU. Other work goes to the kind that is less busy."""
        crew = self._crew
        if not crew.with_gpu or not crew.size(gpu=False) or any(job.network for job in bundle.jobs):
            return crew.with_gpu > 0
        busy = Counter(gpu for own, gpu in self._live.values() if own.key in self._orders.wanted)
        return busy[True] / crew.size(gpu=True) < busy[False] / crew.size(gpu=False)

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        bundle, _ = self._live.pop(trial_id, (_NO_JOBS, False))
        if bundle.key in self._orders.wanted:
            self._orders.wanted.discard(bundle.key)
            self._parent.send(WorkerDied(bundle.key))


class RelayScheduler(_Linked, FIFOScheduler):
    """Passes on what the workers say. ASHA acts between a candidate's trials, in the search itself."""

    def __init__(self, parent: Parent, orders: _Orders, workers: int) -> None:
        super().__init__(parent, orders)
        self._workers, self._up, self._ready = workers, set[str](), False
        self._releases: dict[bool, list[float]] = {False: [], True: []}

    def on_trial_result(self, tune_controller: Any, trial: Any, result: dict[str, Any]) -> str:
        bundle, news = trial.config["bundle"], result["news"].take()
        if not self._ready:
            self._up.add(trial.trial_id)
            if len(self._up) >= self._workers or result["seconds"] > _STRAGGLER_SECONDS:
                self._ready = True
                self._parent.send(Ready(self._workers))
        for item in news if bundle.key in self._orders.wanted else ():
            self._parent.send(item)
        if result["finished"]:
            self._orders.wanted.discard(bundle.key)
        if bundle.key in self._orders.wanted:
            return self.CONTINUE
        return self._release(tune_controller, trial.config["gpu"])

    def _release(self, controller: Any, gpu: bool) -> str:
        """Stop a trial that is over only when another waits for its worker. Tune would end a worker that is idle."""
        waiting = sum(
            trial.status == "PENDING" and bool(trial.config["bundle"].jobs) and trial.config["gpu"] == gpu
            for trial in controller.get_live_trials()
        )
        now = time.monotonic()
        releases = self._releases[gpu] = [moment for moment in self._releases[gpu] if now - moment < _HANDOVER_SECONDS]
        if waiting <= len(releases):
            return self.CONTINUE
        releases.append(now)
        return self.STOP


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
    # Ray starts these whatever it is told. A search on one machine needs none, and each holds about 60 MB.
    node = ray._private.worker.global_worker.node
    for end in (node.kill_monitor, node.kill_log_monitor, node.kill_dashboard):
        end(check_alive=False)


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
    crew = plan_crew(resources, usable_gpus(resources, cluster.get("GPU", 0)), workers)
    trainable = tune.with_resources(
        tune.with_parameters(BundleTrainable, x=np.asarray(x), open_workspace=open_workspace),
        lambda config: {"cpu": cpus, "gpu": crew.gpu_share if config["gpu"] else 0},
    )
    del x
    os.environ["TUNE_MAX_PENDING_TRIALS_PG"] = str(2 * workers + 1)
    tune.Tuner(
        trainable,
        tune_config=tune.TuneConfig(
            search_alg=BundleSearcher(parent, orders, crew),
            scheduler=RelayScheduler(parent, orders, workers),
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
