"""Random search."""

import math
import random
from typing import Any

from automl.plugin import Choice, Decision, Driver, Float, Int, Outcome, Proposal, Space


def draw(decision: Decision, rng: random.Random) -> Any:
    domain = decision.domain
    if isinstance(domain, Choice):
        return rng.choice(domain.options)
    if isinstance(domain, Int) and not domain.log:
        return rng.randrange(domain.low, domain.high + 1, domain.step)
    if not isinstance(domain, Float | Int):
        return None
    low, high = domain.low, domain.high
    value = math.exp(rng.uniform(math.log(low), math.log(high))) if domain.log else rng.uniform(low, high)
    return round(value) if isinstance(domain, Int) else value


class RandomSearch:
    def __init__(self, space: Space, seed: int) -> None:
        self._space, self._rng = space, random.Random(seed)

    def ask(self) -> Proposal:
        return self._space.build(lambda decision: draw(decision, self._rng))

    def tell(self, outcome: Outcome) -> None:
        pass


PLUGIN = Driver("random", "Draw every decision at random", start=RandomSearch)
