"""A neural network made of blocks."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from automl.plugin import AUTO, Base, Blocks, Choice, Float, Problem, State, Swept, Training


def fit_many(trainings: Sequence[Training], **plan: Any) -> list[State]:
    from automl.nets.trainer import TrainingPlan, train

    return train(trainings, TrainingPlan(**plan))


def predict(state: State, x: np.ndarray) -> np.ndarray:
    from automl.nets import inference

    return inference.predict(state, x)


def explain(state: State, x: np.ndarray) -> dict[str, Any]:
    from automl.nets import inference

    return {"importance": inference.vargrad(state, x), "method": "VarGrad"}


def cost(problem: Problem, blocks: list[Any], batch_size: int, epochs: Any, seeds: int, **_: Any) -> float:
    per_epoch = max(1, problem.rows / batch_size)
    steps = max(1500, 50 * per_epoch) if epochs == AUTO else epochs * per_epoch
    layers = sum(block.get("repeat", 1) for block in blocks)
    return seeds * steps * layers * (8e-5 + 3e-9 * batch_size * problem.channels)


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
        "epochs": Swept(whole=True),
    },
    fit_many=fit_many,
    predict=predict,
    explain=explain,
    cost=cost,
    network=True,
)
