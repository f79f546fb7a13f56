"""The loop of trials: ask a driver, submit a job, write its result to the journal, tell the driver."""

import concurrent.futures
import math
from collections import defaultdict, deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from typing import Any

from automl.data.dataset import Dataset
from automl.data.folds import ValidationPlan
from automl.errors import UserError
from automl.execution.jobs import Executor, Job, JobResult, Status
from automl.fitting.audition import Audition, Auditioned
from automl.fitting.slots import settle, uses_network
from automl.fitting.validation import Validate, Validated
from automl.plugin.records import WAIT, Outcome
from automl.searching import halving
from automl.searching.budget import Budget
from automl.searching.drivers import DriverCopy, usable_answers
from automl.searching.journal import Journal
from automl.searching.trials import Scorer, Stage, Trial, TrialLine
from automl.space.nodes import Candidate
from automl.space.presets import Preset
from automl.space.walk import Proposal, identity

TrialListener = Callable[[TrialLine, Mapping[str, Any]], None]
"""Is given each trial, and what its driver wants logged."""

_WAIT_SECONDS = 0.05
# Between two looks at the clock and the results, the drivers are asked at most this often.
_ASKS_PER_STEP = 25
# A driver is told that a trial took at least this long, for the work around it.
_LEAST_COST = 0.02


@dataclass
class _Running:
    """A candidate on its way through its auditions to the validation on all folds."""

    candidate: Candidate
    efforts: Sequence[float]
    askers: list[tuple[DriverCopy, Proposal]]
    """Those who proposed it, the first one first."""
    stages: list[Stage] = field(default_factory=list)
    number: int = 0
    future: Future[JobResult[Any]] = field(default_factory=Future)

    @property
    def effort(self) -> float | None:
        """The effort of the audition that is due, or None after the last."""
        return self.efforts[len(self.stages)] if len(self.stages) < len(self.efforts) else None


class Exploration:
    """No candidate is run twice: a repeat is answered from the journal."""

    def __init__(
        self,
        drivers: Sequence[DriverCopy],
        *,
        preset: Preset,
        data: Dataset,
        plan: ValidationPlan,
        journal: Journal,
        budget: Budget,
        executor: Executor,
        most_trials: int | None,
        on_trial: TrialListener,
    ) -> None:
        self._drivers, self._space, self._data, self._plan = deque(drivers), preset.space, data, plan
        self._journal, self._budget, self._executor = journal, budget, executor
        self._most_trials, self._on_trial = most_trials or math.inf, on_trial
        self._nursery = halving.Nursery()
        self._known = {identity(trial.line.candidate): trial for trial in journal.trials}
        self._outdated = {key for key, trial in self._known.items() if self._is_outdated(trial)}
        self._running: dict[str, _Running] = {}
        self._last_number = max((trial.line.number for trial in journal.trials), default=0)
        self._trial_count = len(journal.trials)
        self.blind_to: dict[Validated, set[int]] = defaultdict(set)
        """For each trial, the blocks whose own driver proposed it."""
        self.scorer: Scorer | None = None
        """There is one once the baseline is validated."""
        self._baseline = settle(preset.baseline, self._space.problem)
        self._portfolio = {identity(settle(own, self._space.problem)) for own in self._space.portfolio}
        usual = {
            identity(settle(own, self._space.problem)) for own in self._space.portfolio if own not in preset.earlier
        }
        self._seen_all_blocks = self._portfolio - usual
        self._baseline_future = executor.submit(
            Job(Validate(self._baseline), expected_seconds=budget.expected(self._baseline))
        )

    @property
    def exhausted(self) -> bool:
        return not self._running and all(driver.done for driver in self._drivers)

    def step(self) -> None:
        """Submit what there is room for, and then see to the results, waiting a moment if there is nothing to do."""
        busy = self._submit()
        futures = [running.future for running in self._running.values()] if self.scorer else [self._baseline_future]
        concurrent.futures.wait(futures, 0 if busy else _WAIT_SECONDS, concurrent.futures.FIRST_COMPLETED)
        self.collect()

    def collect(self) -> None:
        """See to the results that have come. Losses are relative to the baseline's, so they wait for it."""
        if not self.scorer and self._baseline_future.done():
            self._accept_baseline(self._baseline_future.result())
        for key in [key for key, running in self._running.items() if self.scorer and running.future.done()]:
            self._end_stage(key, self._running.pop(key))

    def _is_outdated(self, trial: Trial) -> bool:
        """An earlier release's trial may lack the errors that we need. It is validated anew if it is proposed."""
        complete = trial.validated and (trial.validated.nested or not self._plan.nesting)
        return trial.line.status == Status.OK and not complete

    def _may_submit(self) -> bool:
        if not self.scorer and (self._journal.trials or not self._budget.timed):
            return False
        # One worker with no time limit gets one job at a time, so that a seed gives one order of asking and telling.
        one_at_a_time = self._executor.workers == 1 and (not self._budget.timed or self._executor.name == "inline")
        return self._budget.left > 0 and not (one_at_a_time and self._running) and self._executor.has_room()

    def _submit(self) -> bool:
        """Ask the drivers in turn. Return whether they may have more to submit at once."""
        waiting: set[DriverCopy] = set()
        for _ in range(_ASKS_PER_STEP):
            if self._trial_count >= self._most_trials and len(self._drivers) == 1 and not self._outdated:
                self._drivers[0].done = True
            able = [driver for driver in self._drivers if not (driver.done or driver in waiting)]
            if not (able and self._may_submit()):
                return False
            driver = able[0]
            self._drivers.remove(driver)
            self._drivers.append(driver)
            answer = driver.ask(results_to_come=bool(self._running))
            if answer == WAIT:
                waiting.add(driver)
            elif isinstance(answer, Proposal):
                self._admit(driver, answer)
        return True

    def _admit(self, driver: DriverCopy, proposal: Proposal) -> None:
        candidate = settle(proposal.candidate, self._space.problem)
        key = identity(candidate)
        known, renewed = self._known.get(key), key in self._outdated
        if key in self._running:
            self._running[key].askers.append((driver, proposal))
        elif known and not renewed and not self._reopens(driver, known.line):
            self._tell(driver, proposal, known)
        elif not renewed and self._trial_count >= self._most_trials:
            # Up to here, it has caught up with the trials that other copies proposed first.
            driver.done = True
        else:
            efforts = halving.efforts(candidate, self._budget.nominal(candidate), self._plan, key in self._portfolio)
            efforts = () if renewed or candidate == self._baseline else efforts
            running = _Running(candidate, efforts, [(driver, proposal)], list(known.line.stages) if known else [])
            if not self._start_stage(key, running):
                driver.tell(Outcome(proposal, loss=None))
                return
            if not renewed:
                self._trial_count, self._last_number = self._trial_count + 1, self._last_number + 1
            running.number = self._last_number
            driver.made_progress()

    def _reopens(self, driver: DriverCopy, line: TrialLine) -> bool:
        """Other copies have seen this one's block, so their giving up a candidate must not keep it from this one."""
        return line.halted and line.blind_to != driver.blind_to and driver.stops_at(line.candidate, line.stages) is None

    def _start_stage(self, key: str, running: _Running) -> bool:
        """Submit the stage that is due. Return False if there is no time for it."""
        candidate = running.candidate
        job: Job[Any] | None
        if running.effort is None:
            job = self._budget.trial_job(candidate)
        else:
            parent = running.askers[0][1].parent
            heritage = self._nursery.heritage(candidate, parent and settle(parent, self._space.problem))
            job = self._budget.audition_job(Audition(candidate, running.effort, heritage))
        if job is None:
            return False
        running.future = self._baseline_future if candidate == self._baseline else self._executor.submit(job)
        self._running[key] = running
        return True

    def _accept_baseline(self, result: JobResult[Validated]) -> None:
        if result.value is None:
            raise UserError(f"The baseline could not be validated: {result.message}")
        self.scorer = Scorer(self._data, self._plan, result.value)
        self._budget.learn(self._baseline, result.seconds)
        for trial in self._journal.trials:
            self._replay(trial)

    def _replay(self, trial: Trial) -> None:
        """Tell an earlier command's trial to the driver that proposed it, as if it had just run."""
        line, logged = trial.line, dict[str, Any]()
        if trial.validated:
            self._budget.learn(line.candidate, line.validation_seconds)
        if line.candidate["model"] in self._space.families() and not self._is_outdated(trial):
            proposal = Proposal(line.candidate, usable_answers(line.answers, line.candidate["model"], self._space))
            for driver in self._drivers:
                if driver.blind_to == line.blind_to:
                    logged |= self._tell(driver, proposal, trial)
        self._on_trial(line, logged)

    def _end_stage(self, key: str, running: _Running) -> None:
        """Promote a candidate if any driver that proposed it wants that. Otherwise its trial is over."""
        assert self.scorer
        result, candidate = running.future.result(), running.candidate
        if not isinstance(result.value, Auditioned):
            self._record(key, running, result)
            return
        assert running.effort
        self._nursery.keep(candidate, result.value.heritage)
        running.stages.append(self.scorer.stage(result.value.validated, running.effort, result.seconds))
        promoted = any(driver.stops_at(candidate, running.stages) is None for driver, _ in running.askers)
        if promoted and self._budget.left > 0 and self._start_stage(key, running):
            return
        stage = f"after stage {len(running.stages)} of {len(running.efforts) + 1}"
        message = f"stopped {stage}, with no time for the next" if promoted else f"stopped by ASHA {stage}"
        halt = replace(result, status=Status.STOPPED, value=None, seconds=0.0, message=message)
        self._record(key, running, halt, halted=True)

    def _record(self, key: str, running: _Running, result: JobResult[Validated], halted: bool = False) -> None:
        assert self.scorer
        candidate = running.candidate
        if result.value:
            self._budget.learn(candidate, result.seconds)
        if renewed := key in self._outdated:
            self._outdated.remove(key)
            trial = self._known[key]
            trial.validated = result.value
            self._journal.store_errors(trial)
        else:
            first_driver, first_proposal = running.askers[0]
            line = TrialLine(
                number=running.number,
                status=result.status,
                candidate=candidate,
                seconds=round(result.seconds + sum(stage.seconds for stage in running.stages), 4),
                at=round(self._budget.elapsed, 2),
                answers=first_proposal.answers,
                blind_to=first_driver.blind_to,
                message=result.message,
                curve=result.curve,
                worker=result.worker,
                scores=self.scorer.scores(result.value) if result.value else None,
                stages=running.stages,
                halted=halted,
                weight_count=result.weight_count,
            )
            trial = self._known[key] = Trial(line, result.value)
            self._journal.add(trial)
        logged = [self._tell(driver, proposal, trial) for driver, proposal in running.askers]
        if not renewed:
            self._on_trial(trial.line, logged[0])

    def _tell(self, driver: DriverCopy, proposal: Proposal, trial: Trial) -> Mapping[str, Any]:
        """A driver hears nothing of the stages past the one at which its own ladder stops the candidate."""
        assert self.scorer
        line, loss, deviation = trial.line, None, None
        last = driver.stops_at(line.candidate, line.stages)
        stages = line.stages if last is None else line.stages[: last + 1]
        if last is not None or line.halted:
            loss = stages[-1].losses[driver.place]
        elif trial.validated:
            scores = self.scorer.scores(trial.validated, without_block=driver.blind_to)
            loss, deviation = scores.loss, scores.deviation
            if driver.blind_to is not None and identity(line.candidate) not in self._seen_all_blocks:
                self.blind_to[trial.validated].add(driver.blind_to)
            elif driver.blind_to is None and not stages:
                self._set_standard(driver, trial.validated)
        if stages and loss is not None:
            deviation = stages[0].deviations[driver.place]
        cost = self._cost(line, stages, validated=last is None and not line.halted)
        return driver.tell(Outcome(proposal, loss=loss, cost=cost, deviation=deviation))

    def _set_standard(self, driver: DriverCopy, validated: Validated) -> None:
        """Without a network, the first fold of a validation is what an audition would have shown."""
        assert self.scorer
        if not uses_network(validated.candidate):
            first_fold = replace(validated, errors=validated.errors[:, self.scorer.quick.places])
            driver.stops_at(validated.candidate, [self.scorer.stage(first_fold, effort=1.0, seconds=0.0)])

    def _cost(self, line: TrialLine, stages: Sequence[Stage], validated: bool) -> float:
        budget = self._budget
        if budget.timed:
            return max(sum(stage.seconds for stage in stages) + validated * line.validation_seconds, _LEAST_COST)
        share = sum(budget.audition_share(stage.effort) for stage in stages) + validated
        return share * budget.nominal(line.candidate) + _LEAST_COST
