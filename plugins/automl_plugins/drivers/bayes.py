"""A fixed portfolio, then Optuna's TPE sampler within the model family that has earned the time."""

import math
from collections import deque
from dataclasses import dataclass, field
from typing import Any

from automl.plugin import Choice, DeadEnd, Decision, Driver, Float, Int, Outcome, Proposal, Space, identity

# The sampler's time per proposal grows with the history that it sees.
_LONGEST_HISTORY = 150
_RANDOM_STARTS = 6
# A family is given up after this many wasted proposals in a row.
_MOST_WASTED = 40
# A family's promise falls by a factor of e for each such share that its best loss is behind, down to a floor.
_PROMISE_SCALE, _LEAST_PROMISE = 0.12, 0.04
# Wasted proposals count as time spent: their number squared, times this share of a typical trial.
_WASTE_COST = 0.2


def _distribution(decision: Decision) -> Any:
    from optuna import distributions

    domain = decision.domain
    if isinstance(domain, Choice):
        return distributions.CategoricalDistribution(domain.options)
    if isinstance(domain, Int):
        high = domain.high - (domain.high - domain.low) % domain.step
        return distributions.IntDistribution(domain.low, high, domain.log, domain.step)
    return distributions.FloatDistribution(domain.low, domain.high, domain.log) if isinstance(domain, Float) else None


@dataclass
class _Family:
    space: Space
    seed: int
    best: float = math.inf
    spent: float = 0.0
    told: int = 0
    running: int = 0
    wasted: int = 0
    """Proposals in a row that were repeats or could not be run."""
    history: dict[str, tuple[float, Proposal]] = field(default_factory=dict)
    study: Any = None
    asked: dict[str, list[Any]] = field(default_factory=dict)
    """The study's open trials, by their candidate. The sampler steers away from a trial until it is told."""
    draws: int = 0

    def propose(self) -> Proposal:
        import optuna

        if self.study is None or len(self.study.get_trials(deepcopy=False)) > 2 * _LONGEST_HISTORY:
            self._restart()
        study = self.study
        if self.wasted:
            # The sampler keeps returning to a known best; a random draw gets past it.
            self.draws += 1
            study = optuna.create_study(sampler=optuna.samplers.RandomSampler(self.seed + self.draws))
        trial = study.ask()

        def suggest(decision: Decision) -> Any:
            domain = decision.domain
            if isinstance(domain, Choice):
                return trial.suggest_categorical(decision.name, domain.options)
            if isinstance(domain, Int):
                high = _distribution(decision).high
                return trial.suggest_int(decision.name, domain.low, high, step=domain.step, log=domain.log)
            if isinstance(domain, Float):
                return trial.suggest_float(decision.name, domain.low, domain.high, log=domain.log)
            return None

        try:
            proposal = self.space.build(suggest)
        except DeadEnd:
            study.tell(trial, state=optuna.trial.TrialState.FAIL)
            raise
        if study is self.study:
            self.asked.setdefault(identity(proposal.candidate), []).append(trial)
        return proposal

    def _restart(self) -> None:
        import optuna

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self.seed, self.asked = self.seed + 1000, {}
        self.study = optuna.create_study(
            sampler=optuna.samplers.TPESampler(seed=self.seed, n_startup_trials=_RANDOM_STARTS)
        )
        for loss, proposal in sorted(self.history.values(), key=lambda pair: pair[0])[: _LONGEST_HISTORY // 2]:
            self._teach(proposal, loss)

    def _teach(self, proposal: Proposal, loss: float) -> None:
        import optuna

        distributions = {}

        def recall(decision: Decision) -> Any:
            if (distribution := _distribution(decision)) is not None:
                distributions[decision.name] = distribution
            return proposal.answers[decision.name]

        self.space.build(recall)
        values = {name: proposal.answers[name] for name in distributions}
        self.study.add_trial(optuna.trial.create_trial(params=values, distributions=distributions, value=loss))

    def learn(self, outcome: Outcome) -> None:
        key = identity(outcome.candidate)
        self.running = max(0, self.running - 1)
        self.wasted = self.wasted + 1 if outcome.cost == 0 or key in self.history else 0
        self.spent += outcome.cost
        self.told += 1
        loss = math.inf if outcome.loss is None else outcome.loss
        self.best = min(self.best, loss)
        is_new = bool(outcome.proposal.answers) and key not in self.history
        if is_new:
            self.history[key] = (loss, outcome.proposal)
        if self.asked.get(key):
            self._close(self.asked[key].pop(0), loss if is_new else None)
        elif is_new and self.study is not None:
            self._teach(outcome.proposal, loss)

    def _close(self, trial: Any, loss: float | None) -> None:
        """A repeat has no loss, and ends as failed: the sampler must not count one result twice."""
        from optuna.trial import TrialState

        self.study.tell(trial, loss, TrialState.FAIL if loss is None else TrialState.COMPLETE)

    def claim(self, best: float, typical_cost: float) -> float:
        """Return the time spent for the promise shown. The family with the least goes next."""
        behind = self.best / best - 1 if 0 < best <= self.best < math.inf else 1.0
        promise = _LEAST_PROMISE + math.exp(-behind / _PROMISE_SCALE)
        each = self.spent / self.told if self.told else typical_cost
        return (self.spent + (self.running + 0.5) * each + _WASTE_COST * typical_cost * self.wasted**2) / promise


class Bayes:
    def __init__(self, space: Space, seed: int) -> None:
        self._families = {name: _Family(space.only(name), seed + place) for place, name in enumerate(space.families())}
        self._portfolio = deque(Proposal(candidate) for candidate in space.portfolio)

    def ask(self) -> Proposal | None:
        if self._portfolio:
            proposal = self._portfolio.popleft()
            self._families[proposal.candidate["model"]].running += 1
            return proposal
        families = [family for family in self._families.values() if family.wasted < _MOST_WASTED]
        if not families:
            return None
        best = min(family.best for family in families)
        typical = max(sum(f.spent for f in families), 1e-3) / max(1, sum(f.told for f in families))
        family = min(families, key=lambda f: (f.told + f.running > 0, f.claim(best, typical)))
        try:
            proposal = family.propose()
        except DeadEnd:
            family.wasted += 1
            raise
        family.running += 1
        return proposal

    def tell(self, outcome: Outcome) -> None:
        self._families[outcome.candidate["model"]].learn(outcome)


PLUGIN = Driver("bayes", "A portfolio of good candidates, then Optuna's TPE sampler", start=Bayes)
