"""Turn a driver's proposals into jobs, and results into journal lines and outcomes."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from automl.data.dataset import Dataset
from automl.engine.budget import Budget
from automl.engine.journal import Journal, Trial
from automl.engine.trial import Job, Result
from automl.errors import UserError
from automl.model.metrics import log_loss, losses
from automl.plugin.records import WAIT, Outcome, Proposer
from automl.plugin.slots import settle, uses_network
from automl.space.nodes import Candidate
from automl.space.walk import DeadEnd, Proposal, Space, identity

BASELINE = 0
# This many proposals in a row with nothing new to run, and the space counts as used up.
_PATIENCE = 3000


@dataclass
class _Open:
    job: Job
    expected: float
    proposals: list[Proposal] = field(default_factory=list)


class Proposals:
    """No candidate is run twice: a repeat is answered from the journal."""

    def __init__(
        self,
        driver: Proposer,
        space: Space,
        data: Dataset,
        rows: np.ndarray,
        journal: Journal,
        budget: Budget,
        most: int | None,
    ) -> None:
        self._driver, self._space, self._journal, self._budget = driver, space, journal, budget
        self._data, self._rows, self._most = data, rows, most or math.inf
        self.open: dict[int, _Open] = {}
        self.baseline: Trial | None = None
        self.on_trial: Callable[[Trial, dict[str, Any]], None] = lambda trial, metrics: None
        self._known: dict[str, Trial | _Open] = {}
        self._early: list[tuple[_Open, Result]] = []
        self._last = max((trial.line["number"] for trial in journal.trials), default=BASELINE)
        self._fruitless = 0
        self._network_only = all(uses_network(c) for c in space.portfolio) if space.portfolio else True

    @property
    def exhausted(self) -> bool:
        return (
            self._fruitless >= _PATIENCE
            or len(self._journal.trials) + len(self._early) + len(self.open.keys() - {BASELINE}) >= self._most
        )

    def begin(self, baseline: Candidate) -> Job:
        """The baseline's job. Earlier trials are told to the driver, as if they had just run."""
        for trial in self._journal.trials:
            self._known[identity(trial.candidate)] = trial
            if trial.candidate["model"] in self._space.families():
                proposal = Proposal(trial.candidate, trial.line["answers"])
                self.on_trial(trial, self._tell(proposal, trial, self._cost(trial)))
        self.open[BASELINE] = _Open(Job(BASELINE, settle(baseline, self._space.problem)), 0)
        return self.open[BASELINE].job

    def next_job(self) -> tuple[Job, float] | None:
        """A job with its expected seconds, or None if there is none just now."""
        for _ in range(20):
            if self.exhausted or self._budget.left <= 0:
                break
            self._fruitless += 1
            try:
                proposal = self._driver.ask()
            except DeadEnd:
                continue
            if proposal is None or proposal == WAIT:
                self._fruitless = self._fruitless - 1 if self.open else _PATIENCE
                break
            assert isinstance(proposal, Proposal)
            if found := self._admit(proposal):
                self._fruitless = 0
                return found.job, found.expected
        return None

    def _admit(self, proposal: Proposal) -> _Open | None:
        budget, candidate = self._budget, settle(proposal.candidate, self._space.problem)
        known = self._known.get(identity(candidate))
        if isinstance(known, _Open):
            known.proposals.append(proposal)
            return None
        network, expected = uses_network(candidate), budget.expected(candidate)
        allowance = budget.allowance(self._network_only) if network else math.inf
        too_hurried = network and allowance < min(expected, 0.8)
        expected = min(expected, allowance)
        if known or too_hurried or not budget.fits(expected, network):
            self._tell(proposal, known, 0.0)
            return None
        self._last += 1
        latest = time.time() + budget.left - 0.5 if budget.timed else math.inf
        job = Job(self._last, candidate, budget.limit(allowance if network else expected), allowance, latest, network)
        self._known[identity(candidate)] = self.open[job.number] = _Open(job, expected, [proposal])
        return self.open[job.number]

    def record(self, result: Result) -> None:
        if result.number not in self.open:
            return
        waiting = self.open.pop(result.number)
        if result.number == BASELINE:
            if result.errors is None:
                raise UserError(f"The baseline could not be validated: {result.message}")
            self.baseline = self._trial(waiting, result)
        else:
            self._early.append((waiting, result))
        # Losses are relative to the baseline's, so results that beat it here wait for it.
        while self.baseline and self._early:
            waiting, result = self._early.pop(0)
            trial = self._known[identity(waiting.job.candidate)] = self._trial(waiting, result)
            self._journal.add(trial)
            if result.status == "ok":
                self._budget.learn(trial.candidate, result.seconds)
            metrics = self._tell(waiting.proposals[0], trial, self._cost(trial))
            for repeat in waiting.proposals[1:]:
                self._tell(repeat, trial, 0.0)
            self.on_trial(trial, metrics)

    def _cost(self, trial: Trial) -> float:
        return max(trial.line["seconds"], 0.02) if self._budget.timed else self._budget.nominal(trial.candidate) + 0.02

    def _tell(self, proposal: Proposal, trial: Trial | None, cost: float) -> dict[str, Any]:
        line = trial.line if trial else {}
        return dict(self._driver.tell(Outcome(proposal, line.get("loss"), cost, line.get("deviation"))) or {})

    def _trial(self, waiting: _Open, result: Result) -> Trial:
        line = {
            "number": result.number,
            "status": result.status,
            "candidate": waiting.job.candidate,
            "seconds": round(result.seconds, 4),
            "at": round(self._budget.elapsed, 2),
            "answers": waiting.proposals[0].answers if waiting.proposals else {},
        }
        line |= {name: value for name in ("message", "curve", "worker") if (value := getattr(result, name))}
        if result.errors is not None:
            line |= score(result, self._data, self._rows, self.baseline)
        return Trial(line, result.settings, result.errors)


def score(result: Result, data: Dataset, rows: np.ndarray, baseline: Trial | None = None) -> dict[str, Any]:
    """A finished trial's loss and deviation, and each target's best setting with its figures."""
    assert result.errors is not None
    errors, y = result.errors.astype(float), data.y[rows]
    if data.classes is not None:
        best = int((errors**2).sum(axis=(1, 2)).argmin())
        wrong, loss = float(losses(errors[best], y, True).mean()), log_loss(errors[best], y)
        figures = {"accuracy": 1 - wrong, "log_loss": loss, "setting": result.settings[best]}
        return {"loss": loss, "deviation": wrong, "scores": {data.targets[0]: figures}}
    scores: dict[str, Any] = {}
    deviations = []
    for column, name in enumerate(data.targets):
        own = errors[:, ~np.isnan(y[:, column]), column]
        rmse = np.sqrt((own**2).mean(axis=1))
        best = int(np.nanargmin(rmse))
        scores[name] = {"rmse": float(rmse[best]), "setting": result.settings[best]}
        deviations.append(np.abs(own[best]).mean())
    reference = baseline.line["scores"] if baseline else scores
    ratios = [(scores[name]["rmse"] + 1e-30) / (reference[name]["rmse"] + 1e-30) for name in scores]
    return {"loss": float(np.mean(ratios)), "deviation": float(np.mean(deviations)), "scores": scores}
