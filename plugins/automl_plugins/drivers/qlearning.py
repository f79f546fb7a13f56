"""Tabular ε-greedy Q-learning (Kästner et al., section IV), with Peng's λ-returns."""

import itertools
import json
import random
from collections import defaultdict
from collections.abc import Generator, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from automl.plugin import WAIT, Driver, Fixed, Float, Growth, Outcome, Position, Proposal, Space, identity

_REPLAYED_EPISODES = 4
# New episodes are started until this many wait for each running trial.
_WAITING_PER_TRIAL = 6
_ATTEMPTS_PER_ASK = 200


class Episode(NamedTuple):
    number: int
    steps: Generator[Proposal, Outcome, None]


class Step(NamedTuple):
    state: Hashable
    action: int
    reward: float | None
    """None where nothing was trained."""
    next_state: Hashable
    next_actions: list[int]


@dataclass(frozen=True, kw_only=True)
class AgentSettings:
    target: float
    """An episode ends at a deviation below this."""
    discount: float
    trace: float
    """λ: how far a step is judged by what its own episode went on to earn, and not by the table."""
    rate: float
    half_life: float
    """ε has fallen to a half after this many trained candidates."""
    least_epsilon: float
    stepwise: bool
    learn: bool


class QLearning:
    """Each episode is a generator, suspended while its trial runs. A new one starts whenever a worker is free."""

    def __init__(self, space: Space, seed: int, **settings: Any) -> None:
        self._settings = AgentSettings(**settings)
        self._growth, self._rng = Growth(space, self._settings.target, self._settings.stepwise), random.Random(seed)
        self.table: dict[Hashable, dict[int, float]] = defaultdict(dict)
        self._memory: list[list[Step]] = []
        self._numbers = itertools.count(1)
        self._ready: list[tuple[Episode, Outcome]] = []
        self._suspended: dict[str, list[Episode]] = defaultdict(list)
        self._trained: set[str] = set()
        self._spent: set[Position] = set()

    @property
    def _decay(self) -> float:
        """Falls with the networks trained, since an episode that only revisits known ones teaches nothing new."""
        return 1 / (1 + len(self._trained) / self._settings.half_life)

    @property
    def epsilon(self) -> float:
        return max(self._settings.least_epsilon, self._decay)

    def _episode(self) -> Generator[Proposal, Outcome, None]:
        growth, position, parent = self._growth, Position(), None
        if proposal := growth.look(position).proposal:
            yield proposal
        over, visited, steps = growth.ends(position), [], []
        while not over and (actions := self._open_actions(position)):
            here = growth.look(position)
            action = self._choose(here.state, actions)
            visited.append(position)
            position = growth.move(position, action)
            there, reward, deviation = growth.look(position), None, None
            if there.proposal:
                deviation = (yield replace(there.proposal, parent=parent)).deviation
                parent, reward = there.proposal.candidate, growth.reward(deviation)
            over = growth.ends(position, deviation)
            steps.append(Step(here.state, action, reward, there.state, [] if over else _allowed(there.mask)))
            if reward is not None and self._settings.stepwise:
                # Such an episode can run through hundreds of trials, and the others should not wait for its end.
                self._learn(steps[-1:])
        self._spent.add(position)
        while visited and not self._open_actions(visited[-1]):
            self._spent.add(visited.pop())
        self._memory.append(steps)
        for episode in [*self._rng.choices(self._memory, k=_REPLAYED_EPISODES), steps]:
            self._learn(episode)

    def _open_actions(self, position: Position) -> list[int]:
        """The legal actions with something untried behind them, or a settled agent would only repeat itself."""
        actions = _allowed(self._growth.look(position).mask)
        return [action for action in actions if self._growth.move(position, action) not in self._spent]

    def _values(self, state: Hashable, actions: Sequence[int]) -> dict[int, float]:
        return {action: value for action, value in self.table[state].items() if action in actions}

    def _choose(self, state: Hashable, actions: list[int]) -> int:
        known = self._values(state, actions)
        if not known or self._rng.random() < self.epsilon:
            return self._rng.choice(actions)
        untried = [action for action in actions if action not in known]
        return self._rng.choice(untried) if untried else max(known, key=known.__getitem__)

    def _learn(self, steps: Sequence[Step]) -> None:
        """Values are discounted means of reward, not sums, so that a long episode is no aim in itself."""
        settings = self._settings
        if not settings.learn:
            return
        earned = next((step.reward for step in reversed(steps) if step.reward is not None), 0.0)
        for step in reversed(steps):
            # All answers to a decision lead to one state, so only the episode's own rewards can tell them apart.
            if step.reward is not None:
                by_table = max(self._values(step.next_state, step.next_actions).values(), default=earned)
                future = settings.trace * earned + (1 - settings.trace) * by_table
                earned = (1 - settings.discount) * step.reward + settings.discount * future
            values = self.table[step.state]
            before = values.get(step.action, earned)
            values[step.action] = before + settings.rate * (0.5 + 0.5 * self._decay) * (earned - before)

    def preferences(self) -> dict[str, str]:
        """Return the choices of an episode that never explores, as far as the agent has had a choice to learn."""
        position, chosen = Position(), {}
        while known := self._values((here := self._growth.look(position)).state, _allowed(here.mask)):
            action = max(known, key=known.__getitem__)
            question, answer = self._growth.in_words(position, action)
            chosen[question] = answer
            position = self._growth.move(position, action)
        return chosen

    def ask(self) -> Proposal | Literal["wait"] | None:
        for _ in range(_ATTEMPTS_PER_ASK):
            if self._ready:
                episode, outcome = self._ready.pop(0)
            elif Position() in self._spent:
                return WAIT if self._suspended else None
            elif sum(map(len, self._suspended.values())) <= _WAITING_PER_TRIAL * len(self._suspended):
                episode, outcome = Episode(next(self._numbers), self._episode()), None
            else:
                return WAIT
            try:
                proposal = episode.steps.send(outcome) if outcome else next(episode.steps)
            except StopIteration:
                continue
            self._suspended[identity(proposal.candidate)].append(episode)
            return proposal
        return None

    def tell(self, outcome: Outcome) -> dict[str, Any] | None:
        key, logged = identity(outcome.candidate), dict[str, Any]()
        if key in self._suspended:
            episode = self._suspended[key].pop(0)
            self._ready.append((episode, outcome))
            logged["episode"] = episode.number
            if not self._suspended[key]:
                del self._suspended[key]
        if not outcome.cost:
            return None
        self._trained.add(key)
        return logged | {
            "reward": self._growth.reward(outcome.deviation),
            "epsilon": self.epsilon,
            "q_table.json": json.dumps({str(state): values for state, values in self.table.items() if values}),
            "preferences.json": json.dumps(self.preferences()),
        }


def _allowed(mask: tuple[bool, ...]) -> list[int]:
    return [action for action, allowed in enumerate(mask) if allowed]


PLUGIN = Driver(
    "qlearning",
    "A tabular Q-learning agent that answers decisions and grows networks block by block",
    parameters={
        "target": Fixed(0.0),
        "discount": Fixed(0.9),
        "trace": Float(0, 1, default=0.5),
        "rate": Fixed(0.5),
        "half_life": Fixed(20.0),
        "least_epsilon": Fixed(0.1),
        "stepwise": Fixed(False),
        "learn": Fixed(True),
    },
    start=QLearning,
)
