"""A neural network made of blocks."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from automl.plugin import (
    AUTO,
    Base,
    Blocks,
    Choice,
    Explanation,
    Fixed,
    Float,
    Problem,
    State,
    Swept,
    Training,
    in_time,
)
from automl_plugins.bases import _network_inputs

_NOISE_PER_AUGMENT = 2


def fit_many(trainings: Sequence[Training], components: int, whiten: float, bypass: bool, **plan: Any) -> list[State]:
    from automl.plugin.nets import TrainingPlan, train

    prepared = [
        _network_inputs.prepare(data, plan["blocks"], components, whiten, bypass) for data in in_time(trainings)
    ]
    if "directions" in prepared[0][1]:
        # An offset or a slope means nothing among principal components, so they get noise instead.
        plan |= {"augment": 0.0, "noise": _NOISE_PER_AUGMENT * plan["augment"]}
    states = train([data for data, _ in prepared], TrainingPlan(**plan))
    return [state | {"front": front} for state, (_, front) in zip(states, prepared, strict=True)]


def predict(state: State, x: np.ndarray) -> np.ndarray:
    from automl.plugin import nets

    inputs, bypassed = _network_inputs.inputs(state.get("front", {}), x)
    return nets.predict(state, inputs) + bypassed


def explain(state: State, x: np.ndarray) -> Explanation:
    """Gradients speak of wavelengths only where the network sees those and nothing bypasses it."""
    from automl.plugin import nets

    if state.get("front"):
        return Explanation()
    return Explanation(importance=nets.vargrad(state, x), method="VarGrad")


def settle(problem: Problem, components: int, whiten: float, **_: Any) -> dict[str, Any]:
    return {"whiten": whiten if components else 0.0}


def cost(
    problem: Problem, blocks: list[Any], components: int, batch_size: int, epochs: Any, seeds: int, **_: Any
) -> float:
    per_epoch = max(1, problem.rows / batch_size)
    steps = max(1500, 50 * per_epoch) if epochs == AUTO else epochs * per_epoch
    layers = sum(block.get("repeat", 1) for block in blocks)
    inputs = min(problem.channels, _network_inputs.POINTS_PER_COMPONENT * components or problem.channels)
    return seeds * steps * layers * (8e-5 + 3e-9 * batch_size * inputs)


def predict_cost(problem: Problem, blocks: list[Any], components: int, seeds: int, **_: Any) -> float:
    inputs = min(problem.channels, _network_inputs.POINTS_PER_COMPONENT * components or problem.channels)
    layers = sum(block.get("repeat", 1) for block in blocks)
    return 6e-9 * problem.channels + seeds * layers * (2e-6 + 1.5e-8 * inputs)


PLUGIN = Base(
    "network",
    "A neural network from any blocks, trained with Adam and early stopping",
    parameters={
        "blocks": Blocks("mlp"),
        "learning_rate": Float(3e-4, 1e-2, default=2e-3, log=True),
        "weight_decay": Choice([0.01, 0.0, 0.1, 0.5]),
        "batch_size": Choice([32, 64, 128, 256]),
        "augment": Choice([0.0, 0.03, 0.15]),
        "seeds": Choice([1, 2]),
        # These three are searched only where a space lists values, since they change what its blocks are given.
        "components": Choice([0]),
        "whiten": Choice([0.0]),
        "bypass": Fixed(False),
        "epochs": Swept(whole=True),
    },
    fit_many=fit_many,
    predict=predict,
    explain=explain,
    settle=settle,
    cost=cost,
    predict_cost=predict_cost,
    network=True,
    version=2,
)
