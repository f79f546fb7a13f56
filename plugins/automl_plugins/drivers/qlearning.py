"""Tabular ε-greedy Q-learning (Kästner et al., section IV)."""

import json
import random
from collections import defaultdict
from collections.abc import Generator, Hashable
from typing import Any, Literal, NamedTuple

from automl.plugin import WAIT, Driver, Fixed, Outcome, Proposal, Space
from automl.space.growth import Growth, Position
from automl.space.walk import identity

Episode = Generator[Proposal, Outcome, None]
_REPLAYED_EPISODES = 4


class Step(NamedTuple):
    state: Hashable
    action: int
    reward: float | None
    """None where nothing was trained."""
    next_state: Hashable
    next_actions: list[int]
    last_reward: float


class QLearning:
    """Each episode is a generator, suspended while its trial runs. A new one starts whenever a worker is free."""

    def __init__(
        self,
        space: Space,
        seed: int,
        target: float,
        discount: float,
        rate: float,
        half_life: float,
        least_epsilon: float,
        learn: bool,
    ) -> None:
        self._growth, self._rng = Growth(space, target), random.Random(seed)
        self._discount, self._rate, self._half_life, self._least_epsilon, self._learn = (
            discount,
            rate,
            half_life,
            least_epsilon,
            learn,
        )
        self.table: dict[Hashable, dict[int, float]] = defaultdict(dict)
        self._memory: list[list[Step]] = []
        self._ready: list[tuple[Episode, Outcome]] = []
        self._suspended: dict[str, list[Episode]] = defaultdict(list)
        self._trained: set[str] = set()
        self._spent: set[Position] = set()

    @property
    def _decay(self) -> float:
        """Falls with the networks trained, since an episode that only revisits known ones teaches nothing new."""
        return 1 / (1 + len(self._trained) / self._half_life)

    @property
    def epsilon(self) -> float:
        return max(self._least_epsilon, self._decay)

    def _episode(self) -> Episode:
        growth, position, steps, last_reward = self._growth, Position(), [], 0.0
        if proposal := growth.look(position).proposal:
            yield proposal
        over, visited = growth.ends(position), []
        while not over and (actions := self._open_actions(position)):
            here = growth.look(position)
            action = self._choose(here.state, actions)
            visited.append(position)
            position = growth.move(position, action)
            there, reward, deviation = growth.look(position), None, None
            if there.proposal:
                deviation = (yield there.proposal).deviation
                last_reward = reward = growth.reward(deviation)
            over = growth.ends(position, deviation)
            steps.append(
                Step(here.state, action, reward, there.state, [] if over else _allowed(there.mask), last_reward)
            )
            self._update(steps[-1])
        self._spent.add(position)
        while visited and not self._open_actions(visited[-1]):
            self._spent.add(visited.pop())
        self._memory.append(steps)
        for episode in [*self._rng.choices(self._memory, k=_REPLAYED_EPISODES), steps]:
            for step in reversed(episode):
                self._update(step)

    def _open_actions(self, position: Position) -> list[int]:
        """The legal actions with something untried behind them, or a settled agent would only repeat itself."""
        actions = _allowed(self._growth.look(position).mask)
        return [action for action in actions if self._growth.move(position, action) not in self._spent]

    def _choose(self, state: Hashable, actions: list[int]) -> int:
        known = {action: value for action, value in self.table[state].items() if action in actions}
        if not known or self._rng.random() < self.epsilon:
            return self._rng.choice(actions)
        untried = [action for action in actions if action not in known]
        return self._rng.choice(untried) if untried else max(known, key=known.__getitem__)

    def _update(self, step: Step) -> None:
        """Values are discounted means of reward, not sums, so that a long episode is no aim in itself."""
        if not self._learn:
            return
        ahead = [value for action, value in self.table[step.next_state].items() if action in step.next_actions]
        if step.reward is None and step.next_actions and not ahead:
            return
        future = max(ahead, default=step.last_reward)
        wanted = future if step.reward is None else (1 - self._discount) * step.reward + self._discount * future
        values = self.table[step.state]
        before = values.get(step.action, wanted)
        values[step.action] = before + self._rate * (0.5 + 0.5 * self._decay) * (wanted - before)

    def ask(self) -> Proposal | Literal["wait"] | None:
        for _ in range(200):
            if self._ready:
                episode, outcome = self._ready.pop(0)
            elif Position() in self._spent:
                return WAIT if self._suspended else None
            elif sum(map(len, self._suspended.values())) < 6 * len(self._suspended) + 1:
                episode, outcome = self._episode(), None
            else:
                return WAIT
            try:
                proposal = episode.send(outcome) if outcome else next(episode)
            except StopIteration:
                continue
            self._suspended[identity(proposal.candidate)].append(episode)
            return proposal
        return None

    def tell(self, outcome: Outcome) -> dict[str, Any] | None:
        key = identity(outcome.candidate)
        if key in self._suspended:
            self._ready.append((self._suspended[key].pop(0), outcome))
            if not self._suspended[key]:
                del self._suspended[key]
        if not outcome.cost:
            return None
        self._trained.add(key)
        table = json.dumps({str(state): values for state, values in self.table.items() if values})
        return {"reward": self._growth.reward(outcome.deviation), "epsilon": self.epsilon, "q_table.json": table}


def _allowed(mask: tuple[bool, ...]) -> list[int]:
    return [action for action, allowed in enumerate(mask) if allowed]


PLUGIN = Driver(
    "qlearning",
    "A tabular Q-learning agent that answers decisions and grows networks block by block",
    parameters={
        "target": Fixed(0.0),
        "discount": Fixed(0.7),
        "rate": Fixed(0.5),
        "half_life": Fixed(8.0),
        "least_epsilon": Fixed(0.1),
        "learn": Fixed(True),
    },
    start=QLearning,
)
