"""A search from start to finish."""

import contextlib
import importlib
import math
import os
import random
import signal
import threading
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from automl.data.prepare import DataOptions
from automl.data.table import LARGE
from automl.errors import UserError
from automl.execution.inline import InlineExecutor
from automl.execution.jobs import Executor, Status
from automl.fitting.labels import label_on
from automl.fitting.workspace import Workload
from automl.model.calibration import Calibration
from automl.model.summary import Rival
from automl.plugin.registry import registry
from automl.searching import mirroring
from automl.searching.assembly import Calibrated, assemble
from automl.searching.budget import Budget, problem_of
from automl.searching.delivery import Delivered, Delivery
from automl.searching.drivers import DriverCopy, DriverLog
from automl.searching.exploration import Exploration
from automl.searching.head_start import HeadStart
from automl.searching.journal import Journal, SearchIdentity
from automl.searching.settings import Listener, Settings
from automl.searching.trials import Trial, TrialLine
from automl.searching.trust import trust_seconds
from automl.selection.records import ROUNDS, ChooseWeights, Selection
from automl.selection.screening import Screened
from automl.space.nodes import Candidate
from automl.space.presets import load_preset
from automl.tracking.links import TrialsLink
from automl.tracking.records import SearchBegun, as_parameters
from automl.tracking.tracker import Tracker
from automl.wording import counted

# The time for finishing is first priced after this share of the budget, and again after this share of what is left,
# but no sooner than after the last share.
_FIRST_REVIEW, _NEXT_REVIEW, _LEAST_REVIEW_GAP = 0.4, 0.4, 0.05
# A trial that took this share of the budget may change that price.
_LONG_TRIAL_SHARE = 0.06
# The price is that of a selection with fewer rounds, times this factor, and so much for each value in the report.
_REVIEW_ROUNDS, _REVIEW_FACTOR, _SECONDS_PER_VALUE = 8, 3, 2e-8
_TRACKING_GRACE_SECONDS = 0.7
_NAMED_FAILURES = 3


@dataclass(frozen=True, eq=False, kw_only=True)
class FinishedSearch(Calibrated):
    """All that is known when a search ends."""

    trials: list[Trial]
    plain: list[Selection]
    """The baseline's, chosen and scored as the blends are. Empty if there was no time to do that across batches."""
    preprocessed: list[Selection]
    """The same for the baseline's model with the best preprocessing."""
    driver_log: DriverLog
    """With nesting, of the copy that had most to say."""


class Search:
    """Checks the request when it is made; `run` does the work, inside `with`."""

    # `run` makes these.
    _journal: Journal
    _executor: Executor
    _exploration: Exploration

    def __init__(
        self,
        screened: Screened,
        options: DataOptions,
        settings: Settings,
        *,
        listener: Listener,
        started: float,
        earlier: Sequence[Candidate] = (),
    ) -> None:
        """`earlier` are tried first. They were chosen on this data before, so the estimate does not rest on them."""
        data, self._domain = screened.data, screened.domain
        self._data, self._options, self._settings, self._listener = data, options, settings, listener
        self._plan = plan = data.plan_validation(settings.seed)
        problem = problem_of(data, plan)
        self._preset = load_preset(settings.space, registry().catalogue(), problem).starting_with(earlier)
        driver = registry().get("driver", settings.driver)
        blocks: Sequence[int | None] = plan.nesting.blocks if plan.nesting else [None]
        self._drivers = [DriverCopy(self._preset.start_driver(driver, settings.seed), block) for block in blocks]
        self.budget = Budget(
            problem,
            seconds=settings.seconds,
            started=started,
            trial_seconds=settings.trial_seconds,
            batch_folds=len(plan.across_batches.splits) if plan.across_batches else 0,
        )
        self._workload = Workload.of(data, plan, settings.seed)
        self._interrupted = False
        self._best: TrialLine | None = None
        self._next_review = _FIRST_REVIEW * self.budget.total
        self._tracker: Tracker | None = None
        self._exits = contextlib.ExitStack()

    def __enter__(self) -> "Search":
        # Some libraries draw from the global generators as they are imported.
        self._exits.callback(random.setstate, random.getstate())
        self._exits.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        return self

    def __exit__(self, *_: object) -> None:
        self._exits.close()

    def run(self, folder: Path | None, early: HeadStart) -> FinishedSearch:
        self._journal = self._open_journal(folder)
        self._tracker = early.tracker
        with contextlib.closing(self._start_executor(early.scratch)) as self._executor:
            self._begin_tracking(folder)
            self._listener.say(
                f"Validation: {self._plan.description}. Searching with the {self._executor.name} executor."
            )
            self._exploration = Exploration(
                self._drivers,
                preset=self._preset,
                data=self._data,
                plan=self._plan,
                journal=self._journal,
                budget=self.budget,
                executor=self._executor,
                most_trials=self._settings.trials,
                on_trial=self._on_trial,
            )
            with self._catching_interrupt():
                self._explore()
            self._listener.end_of_trials()
            warnings = self._warnings_about_trials()
            delivered = self._delivery(ROUNDS).deliver(self._journal.validated)
        # The workers have given back their memory by now.
        return self._finish(delivered, warnings)

    def finish_tracking(self, model: Calibration, files: Sequence[Path]) -> str | None:
        """Give MLflow the result, and return a warning if it has not got everything."""
        if self._tracker is None:
            return None
        seconds = self.budget.until_overrun + _TRACKING_GRACE_SECONDS
        trouble = self._tracker.finish(mirroring.search_ended(model.summary, files), seconds)
        return trouble and f"MLflow has only part of this search, or none: {trouble}. The run's folder is complete."

    @property
    def trials_link(self) -> TrialsLink | None:
        return self._tracker.link if self._tracker else None

    def _open_journal(self, folder: Path | None) -> Journal:
        settings, journal = self._settings, Journal(folder, self._plan, self._data.set_aside)
        identity = SearchIdentity.of(
            self._data,
            seed=settings.seed,
            space=settings.space,
            space_files=self._preset.own_files,
            driver=settings.driver,
        )
        if settings.resume:
            journal.resume(identity, self._data)
        else:
            journal.begin(identity)
        return journal

    def _start_executor(self, scratch: Path) -> Executor:
        data, resources = self._data, self._settings.resources(len(self._data.x))
        name = self._settings.executor_for(data.x.size)
        if name == "inline":
            return InlineExecutor(data.x, self._workload.open, use_gpu=resources.use_gpu)
        from automl.execution.local import LocalExecutor
        from automl.execution.local_worker import SPECTRA_FILE
        from automl.execution.ray_executor import RayExecutor

        np.save(scratch / SPECTRA_FILE, data.x)
        if data.x.size > LARGE and os.name == "posix":
            # From here on, this process shares the workers' copy. Windows could then not delete it.
            data.x = np.load(scratch / SPECTRA_FILE, mmap_mode="r")
        self._exits.enter_context(threadpool_limits(1))
        if name == "local":
            return LocalExecutor(scratch, self._workload.open, resources)
        head_start = self.budget.timed and data.x.size <= LARGE and not self._settings.trials
        return RayExecutor(scratch, self._workload.open, resources, head_start=head_start)

    def _begin_tracking(self, folder: Path | None) -> None:
        if self._tracker is None:
            return
        targets, (rows, channels) = ", ".join(self._data.targets), self._data.x.shape
        asked = {"targets": targets, "rows": rows, "channels": channels, "folder": folder} | vars(self._settings)
        search = SearchBegun(name=f"{self._settings.title}: {targets}", parameters=as_parameters(asked))
        self._tracker.begin(search)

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

    def _explore(self) -> None:
        exploration, budget = self._exploration, self.budget
        while not (exploration.scorer and (self._interrupted or budget.left <= 0 or exploration.exhausted)):
            exploration.step()
            self._listener.progress(budget.total - budget.elapsed, len(self._journal.trials), self._best)
            if budget.elapsed > self._next_review and exploration.scorer and self._journal.validated:
                self._review_reserve()
        exploration.collect()
        self._executor.cancel_all()

    def _on_trial(self, line: TrialLine, from_driver: Mapping[str, Any]) -> None:
        best_loss = self._best.scores.loss if self._best and self._best.scores else math.inf
        if line.scores and line.scores.loss < best_loss:
            self._best = line
        if line.seconds > _LONG_TRIAL_SHARE * self.budget.total:
            self._next_review = min(self._next_review, _FIRST_REVIEW * self.budget.total)
        if self._tracker:
            self._tracker.add(mirroring.trial_run(line, from_driver, is_best=self._best is line))

    def _delivery(self, rounds: int) -> Delivery:
        scorer = self._exploration.scorer
        assert scorer
        rule = ChooseWeights(
            blend=self._settings.blend and self._preset.blend,
            seed=self._settings.seed,
            rounds=rounds,
            blind_to=self._exploration.blind_to,
        )
        return Delivery(
            data=self._data,
            workload=self._workload,
            rule=rule,
            baseline=scorer.baseline,
            budget=self.budget,
            executor=self._executor,
        )

    def _review_reserve(self) -> None:
        """Price the finishing of the search as it stands."""
        # The first selection imports this, which must not be taken for the price of every one.
        importlib.import_module("scipy.special")
        budget, start = self.budget, time.monotonic()
        fits = self._delivery(_REVIEW_ROUNDS).planned_fits(self._journal.validated)
        other_seconds = _REVIEW_FACTOR * (time.monotonic() - start) + _SECONDS_PER_VALUE * self._data.x.size
        budget.keep_back(fits, self._executor.workers, other_seconds + trust_seconds(self._data))
        self._next_review = budget.elapsed + max(_NEXT_REVIEW * budget.left, _LEAST_REVIEW_GAP * budget.total)

    def _finish(self, delivered: Delivered, warnings: list[str]) -> FinishedSearch:
        data, settings, trials = self._data, self._settings, self._journal.trials
        calibrated = assemble(
            delivered.selections,
            delivered.fits,
            data=data,
            options=self._options,
            plan=self._plan,
            domain=self._domain,
            seed=settings.seed,
        )
        if self._executor.lost:
            warnings.append(f"Ray is not available ({self._executor.lost}), so the search ran on local workers.")
        summary = calibrated.model.summary
        summary["warnings"] += warnings + delivered.warnings
        summary["executor"] = self._executor.name
        summary["driver"] = settings.driver
        summary["space"] = settings.space
        summary["trials"] = len(trials)
        summary["families"] = dict(Counter(t.line.candidate["model"] for t in trials if t.line.status == Status.OK))
        summary["baseline"] = {name: own.estimate for name, own in zip(data.targets, delivered.plain, strict=False)}
        summary["best_pls"] = {
            name: Rival(name=label_on(data, own.shares[0].candidate), estimate=own.estimate)
            for name, own in zip(data.targets, delivered.preprocessed, strict=False)
        }
        return FinishedSearch(
            **vars(calibrated),
            trials=trials,
            plain=delivered.plain,
            preprocessed=delivered.preprocessed,
            driver_log=max((driver.log for driver in self._drivers), key=lambda log: len(log.figures)),
        )

    def _warnings_about_trials(self) -> list[str]:
        trials = self._journal.trials
        failed = [trial.line for trial in trials if trial.line.status == Status.FAILED]
        reasons = Counter(f"{line.candidate['model']}: {line.message}" for line in failed).most_common(_NAMED_FAILURES)
        if failed and len(failed) == len(trials):
            raise UserError(f"All {len(failed)} trials failed. {reasons[0][0]}")
        warnings = [f"{count} of the trials failed with {reason}" for reason, count in reasons]
        if outdated := sum(trial.line.status == Status.OK and not trial.validated for trial in trials):
            warnings.append(f"Validated on other folds, and so not in the blend: {counted(outdated, 'earlier trial')}.")
        if self._interrupted:
            warnings.append("Interrupted: the model is the best of the trials up to then.")
        if not self._journal.validated:
            warnings.append("No trial finished, so the model is the baseline. Give the search more --time.")
        return warnings
