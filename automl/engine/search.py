"""A search from start to finish."""

import contextlib
import math
import queue
import random
import signal
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from automl.data.dataset import Dataset
from automl.data.table import LARGE
from automl.engine import finish
from automl.engine.blend import ROUNDS, Blend, choose_blend
from automl.engine.budget import Budget
from automl.engine.dispatch import Dispatcher
from automl.engine.executors import Events, Inline, LocalPool, RayTune
from automl.engine.journal import Journal, Trial
from automl.engine.proposals import Proposals
from automl.engine.settings import Listener, Settings
from automl.engine.tracking import Tracker
from automl.engine.trial import Workload
from automl.errors import UserError
from automl.model.archive import digest
from automl.model.calibration import Calibration
from automl.plugin.registry import registry
from automl.plugin.slots import model_of
from automl.space.naming import label
from automl.space.nodes import Problem
from automl.space.presets import load_preset


@dataclass
class Record:
    """All that is known when a search ends."""

    data: Dataset
    model: Calibration
    trials: list[Trial]
    baseline: Trial
    rows: np.ndarray
    """The row of each of a trial's held-out errors."""
    blends: list[Blend]
    plain: list[Blend]
    """The baseline's, chosen and scored as the blends are."""
    views: dict[str, tuple[Trial, dict[str, Any]]] = field(default_factory=dict)
    """Descriptions of the best linear model and of the best of each strategy."""


def problem_of(data: Dataset, splits: Sequence[tuple[np.ndarray, np.ndarray]]) -> Problem:
    form = "image" if data.layout.shape else "sequence" if data.layout.ordered else "flat"
    return Problem(
        max(len(train) for train, _ in splits),
        data.x.shape[1],
        data.y.shape[1],
        data.classes is not None,
        form,
        len(splits),
    )


class Search:
    """Checks the request when it is made; `run` does the work, inside `with`."""

    def __init__(self, data: Dataset, settings: Settings, listener: Listener, started: float) -> None:
        self._data, self._settings, self._listener = data, settings, listener
        self.folds = data.folds(settings.seed)
        problem = problem_of(data, self.folds.splits)
        self._preset = load_preset(settings.space, registry().catalogue(), problem)
        self._driver = self._preset.start_driver(registry().get("driver", settings.driver), settings.seed)
        self._blend = settings.blend and self._preset.blend
        self.budget = Budget(settings.seconds, started, problem, settings.trial_seconds)
        self._workload = Workload.of(data, self.folds, settings.seed)
        self._events: Events = queue.SimpleQueue()
        self._interrupted = False
        self._best: Trial | None = None
        self._next_review = 0.4 * self.budget.total
        self.tracker: Tracker | None = None
        self._exits = contextlib.ExitStack()

    def __enter__(self) -> "Search":
        # Some libraries draw from the global generators as they are imported.
        self._exits.callback(random.setstate, random.getstate())
        self._exits.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        return self

    def __exit__(self, *_: object) -> None:
        self._exits.close()

    def run(self, folder: Path | None, describe: bool) -> Record:
        data, settings = self._data, self._settings
        about = {
            "data": data.fingerprint(),
            "seed": settings.seed,
            "folds": digest([test for _, test in self.folds.splits])[:32],
            "space": Path(settings.space).name,
            "driver": settings.driver,
        }
        self._journal = Journal(folder, about, settings.resume)
        self._describe = describe
        executor = settings.executor_for(data.x.size)
        dispatcher = self._start(executor, folder)
        self._listener.say(f"Validation: {self.folds.description}. Searching with the {executor} executor.")
        with self._catching_interrupt():
            self._explore(dispatcher)
        if dispatcher.ray:
            dispatcher.ray.close()
        dispatcher.drain(0)
        self._local.clear()
        self._listener.end_of_trials()
        return self._finish("ray" if dispatcher.ray else self._local.name)

    def _start(self, executor: str, folder: Path | None) -> Dispatcher:
        data, settings, exits = self._data, self._settings, self._exits
        resources, ray = settings.resources(len(data.x)), None
        # Ray's socket paths must be short, whatever TMPDIR is.
        short = None if len(tempfile.gettempdir()) <= 16 or not Path("/tmp").is_dir() else "/tmp"
        scratch = Path(exits.enter_context(tempfile.TemporaryDirectory("", "aml", short, ignore_cleanup_errors=True)))
        self._local: Inline | LocalPool
        if executor == "inline":
            self._local, self._workers = Inline(data.x, self._workload, resources, self._events), 1
        else:
            np.save(scratch / "x.npy", data.x)
            if data.x.size > LARGE:
                # From here on, this process shares the workers' copy.
                data.x = np.load(scratch / "x.npy", mmap_mode="r")
            exits.enter_context(threadpool_limits(1))
            self._local = LocalPool(self._workload, resources, scratch, self._events)
            self._workers = resources.workers
            exits.callback(self._local.close)
        self._proposals = Proposals(
            self._driver, self._preset.space, data, self.folds.rows, self._journal, self.budget, settings.trials
        )
        self._proposals.on_trial = self._on_trial
        if executor == "ray":
            ray = RayTune(self._workload, resources, scratch, self._events)
            exits.callback(ray.close)
        if settings.track:
            asked = {
                "targets": ", ".join(data.targets),
                "rows": len(data.x),
                "channels": data.x.shape[1],
                "folder": folder,
            }
            self.tracker = Tracker(scratch, f"{settings.title}: {', '.join(data.targets)}", asked | vars(settings))
            exits.callback(self.tracker.close)
        head_start = self.budget.timed and data.x.size <= LARGE and not settings.trials
        dispatcher = Dispatcher(
            self._proposals,
            self._events,
            self._local,
            ray,
            self._workers,
            self.budget.timed,
            head_start,
            self._listener.say,
        )
        dispatcher.submit(self._local, [self._proposals.begin(self._preset.baseline)])
        return dispatcher

    @contextlib.contextmanager
    def _catching_interrupt(self) -> Iterator[None]:
        """The first Ctrl-C ends the trials and keeps the best so far. A second one ends everything."""
        if threading.current_thread() is not threading.main_thread():
            yield
            return

        def interrupt(*_: object) -> None:
            self._interrupted = True
            signal.signal(signal.SIGINT, before)

        before = signal.signal(signal.SIGINT, interrupt)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, before)

    def _explore(self, dispatcher: Dispatcher) -> None:
        proposals, budget = self._proposals, self.budget
        while not proposals.baseline or not (
            self._interrupted or budget.left <= 0 or (proposals.exhausted and not proposals.open)
        ):
            # Tiny trials can outrun MLflow. Pausing gives it the processor.
            behind = self.tracker.backlog_seconds if self.tracker else 0.0
            if behind < max(budget.left, 1.0):
                dispatcher.step()
            else:
                dispatcher.drain(0.05)
            self._listener.progress(budget.total - budget.elapsed, len(self._journal.trials), self._best)
            if budget.timed and self._journal.finished and budget.elapsed > self._next_review:
                self._review_reserve()
                self._next_review = budget.elapsed + max(0.4 * budget.left, 0.05 * budget.total)
        if self._interrupted:
            self._listener.say("Interrupted: finishing with the best model so far.")

    def _on_trial(self, trial: Trial, driver_metrics: dict[str, Any]) -> None:
        if trial.line.get("loss", math.inf) < (self._best.line["loss"] if self._best else math.inf):
            self._best = trial
        if trial.line["seconds"] > 0.06 * self.budget.total and self.budget.elapsed > 0.4 * self.budget.total:
            self._next_review = 0.0
        if self.tracker:
            self.tracker.trial(f"{trial.line['number']}: {label(trial.candidate)}", trial.line, driver_metrics)

    def _choose(self, trials: Sequence[Trial], blend: bool, rounds: int = ROUNDS) -> list[Blend]:
        rows, seed = self.folds.rows, self._settings.seed
        return [
            choose_blend(trials, self._data, rows, target, blend, seed, rounds)
            for target in range(len(self._data.targets))
        ]

    def _plan(
        self, trials: Sequence[Trial], blends: Sequence[Blend]
    ) -> tuple[finish.Refits, dict[str, tuple[Trial, finish.Refit]]]:
        refits, shown = finish.Refits(self._data, self._workload, self.budget), {}
        refits.add_blends(blends)
        baseline = self._proposals.baseline
        assert baseline
        for trial in sorted([*trials, baseline] if self._describe else [], key=lambda trial: trial.line["loss"]):
            model = model_of(trial.candidate)
            if (model.kind == "strategy" or model.name == baseline.candidate["model"]) and model.name not in shown:
                refit = refits.add(trial, trial.line["scores"][self._data.targets[0]]["setting"], 0)
                refit.described, shown[model.name] = True, (trial, refit)
        return refits, shown

    def _review_reserve(self) -> None:
        """Price a quick blend of what there is now."""
        start, trials = time.monotonic(), self._journal.finished
        refits, _ = self._plan(trials, self._choose(trials, self._blend, rounds=8))
        other = 3 * (time.monotonic() - start) + 2e-8 * self._data.x.size
        self.budget.keep_back(refits.costs(), self._workers, other)

    def _finish(self, executor: str) -> Record:
        data, baseline, trials = self._data, self._proposals.baseline, self._journal.finished
        assert baseline
        self._report_failures(trials)
        trials = trials or [baseline]
        plain = self._choose([baseline], blend=False)
        while True:
            blends = self._choose(trials, self._blend)
            refits, shown = self._plan(trials, blends)
            refits.start(self._local, self._workers)
            half_widths, domain = finish.limits(data, self._workload, blends)
            refits.collect(self._events, lambda: self.budget.overtime - 0.7)
            broken = {
                r.candidate["model"]: r.result.message
                for r in refits.planned.values()
                if r.result and not r.fitted and r.weights.any()
            }
            if not broken or refits.covered().min() >= 0.9:
                break
            for name, message in broken.items():
                self._listener.say(f"'{name}' could not be fitted to all rows and is left out: {message}")
            if trials == [baseline]:
                raise UserError("No model could be fitted to all rows.")
            trials = [trial for trial in trials if trial.candidate["model"] not in broken] or [baseline]
        if (covered := refits.covered().min()) < 0.999:
            self._listener.say(
                f"Members with {1 - covered:.0%} of the blend's weight were not fitted in time, and are left out."
            )
        summary = {
            "executor": executor,
            "driver": self._settings.driver,
            "space": str(self._settings.space),
            "seed": self._settings.seed,
            "validation": self.folds.description,
            "trials": len(self._journal.trials),
            "families": dict(Counter(trial.candidate["model"] for trial in self._journal.finished)),
            "estimate": finish.estimates(data, blends),
            "baseline": finish.estimates(data, plain),
        }
        model = finish.calibration(data, refits.members(), half_widths, domain, summary)
        model.recipe["optimism"] = finish.optimism(data, self.folds.rows, blends)
        views = {
            kind: (trial, refit.result.description)
            for kind, (trial, refit) in shown.items()
            if refit.result and refit.result.description
        }
        return Record(data, model, self._journal.trials, baseline, self.folds.rows, blends, plain, views)

    def _report_failures(self, finished: Sequence[Trial]) -> None:
        failed = [trial for trial in self._journal.trials if trial.line["status"] == "failed"]
        reasons = Counter(f"{trial.candidate['model']}: {trial.line['message']}" for trial in failed)
        if failed and len(failed) == len(self._journal.trials):
            raise UserError(f"All {len(failed)} trials failed. {reasons.most_common(1)[0][0]}")
        for reason, count in reasons.most_common(3):
            self._listener.say(f"{count} of the trials failed with {reason}")
        if not finished:
            self._listener.say("No trial finished, so the model is the baseline. Give the search more --time.")
