"""What it costs to predict with some members, by their plugins' own guesses."""

from collections.abc import Iterable
from dataclasses import dataclass

from automl.data.dataset import Dataset
from automl.fitting.slots import model_of, predict_cost, step_cost
from automl.plugin.records import Transform
from automl.plugin.registry import registry
from automl.space.nodes import Candidate, Problem
from automl.space.walk import identity

# A plain pipeline of SNV, a derivative and PLS takes about the first figure. A blend is allowed the multiple of it.
_PLAIN_SECONDS_PER_CHANNEL, _ALLOWED_MULTIPLE = 2e-8, 8
# However few the channels, so many seconds for each spectrum are no burden.
_LEAST_SECONDS = 1e-5

Price = dict[str, float]
"""Shares of the allowance, by the piece of work. Members that need the same piece pay for it once."""


@dataclass(frozen=True)
class Prices:
    data: Dataset

    def of(self, candidate: Candidate) -> Price:
        """Return the price to one target's blend. The targets share the allowance, and most preprocessing."""
        data, (rows, channels) = self.data, self.data.x.shape
        problem = Problem(rows, channels, data.y.shape[1] if data.classes else 1, data.classes is not None)
        allowance = max(_ALLOWED_MULTIPLE * _PLAIN_SECONDS_PER_CHANNEL * channels, _LEAST_SECONDS)
        steps, targets = list(candidate["transforms"]), len(data.targets)
        while steps and model_of(candidate).projections and _transform(steps[-1]).transpose:
            steps.pop()
        price = {
            identity(steps[: place + 1]): step_cost(step, channels) * targets**0.5 / allowance
            for place, step in enumerate(steps)
        }
        return price | {identity(candidate): predict_cost(candidate, problem) * targets / allowance}


def _transform(step: Candidate) -> Transform:
    return registry().get("transform", step["transform"])


def total_price(prices: Iterable[Price]) -> float:
    return sum({piece: share for price in prices for piece, share in price.items()}.values())
