"""The one trainer: folds and seeds as a stack, on a CPU or a GPU."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from automl.fitting.training import Training
from automl.nets.assemble import Network, input_shape
from automl.nets.minibatches import Minibatch, Minibatches, StackMember, members_of
from automl.nets.stack import Adam, Stack, can_stack
from automl.plugin.records import State
from automl.space.nodes import AUTO

# Beyond about this many weights, a CPU's time goes into arithmetic and stacking gains nothing.
_STACK_WEIGHTS = {"cpu": 3_000_000, "cuda": 200_000_000}
_PATIENCE = 0.4
_WARM_UP = 0.05
Weights = dict[str, np.ndarray]


@dataclass(frozen=True)
class TrainingPlan:
    blocks: Sequence[dict[str, Any]]
    learning_rate: float = 2e-3
    weight_decay: float = 0.01
    batch_size: int = 32
    epochs: int | str = AUTO
    """A number is trained in full, early stopping aside. "auto" fits the schedule into the time allowed."""
    seeds: int = 1
    augment: float = 0.0


def find_device(wanted: str) -> torch.device:
    """`auto:3` spreads workers over the GPUs, if there are any."""
    kind, _, slot = wanted.partition(":")
    if kind != "auto":
        return torch.device(wanted)
    return (
        torch.device("cuda", int(slot or 0) % torch.cuda.device_count())
        if torch.cuda.is_available()
        else torch.device("cpu")
    )


def train(trainings: Sequence[Training], plan: TrainingPlan, most_stacked: int = 64) -> list[State]:
    """A state for each training. Out of memory, it tries again with fewer members at a time, then smaller batches."""
    members = [member for data in trainings for member in members_of(data, plan.seeds)]
    first, device = trainings[0], find_device(trainings[0].run.device)
    design = {
        "blocks": list(plan.blocks),
        "shape": input_shape(first.layout),
        "extras": first.layout.extras,
        "outputs": first.y.shape[1],
    }
    found: list[Weights] = []
    with torch.random.fork_rng([device] if device.type == "cuda" else []):
        sample = Network(**design).to(device)
        fitting = _STACK_WEIGHTS.get(device.type, 0) // sum(weight.numel() for weight in sample.parameters())
        size = min(most_stacked, fitting, len(members))
        size = size if size > 1 and can_stack(sample, first.view.x.shape[1]) else 1
        while left := members[len(found) :]:
            group = left[: math.ceil(len(left) / math.ceil(len(left) / size))]
            seconds = (first.run.aim - time.monotonic()) * len(group) / len(left)
            try:
                found += _train_stack(group, design, plan, device, seconds)
            except (MemoryError, RuntimeError) as error:
                full = isinstance(error, MemoryError | torch.OutOfMemoryError) or "allocate memory" in str(error)
                if not full or (size == 1 and plan.batch_size <= 8):
                    raise
                plan = plan if size > 1 else replace(plan, batch_size=plan.batch_size // 2)
                size = max(1, size // 2)
    return [
        {"design": design, **members[start].scaling, "weights": found[start : start + plan.seeds]}
        for start in range(0, len(members), plan.seeds)
    ]


def _row_losses(outputs: torch.Tensor, batch: Minibatch, data: Training) -> torch.Tensor:
    _, y, offsets = batch
    if not data.classes:
        return (outputs - y).square().mean(dim=2)
    losses = -((outputs + offsets).log_softmax(dim=2) * y).sum(dim=2)
    return losses + data.offset_penalty * outputs.square().sum(dim=2) if data.offset_penalty else losses


class _Watch:
    """Early stopping. A member that has run out of patience keeps its best weights while the others go on."""

    def __init__(self, stack: Stack, batches: Minibatches, data: Training) -> None:
        self._stack, self._batches, self._data = stack, batches, data
        self.best = {name: tensor.clone() for name, tensor in stack.tensors.items()}
        self.losses = self._measure()
        self._improved = torch.zeros_like(self.losses)

    def _measure(self) -> torch.Tensor:
        self._stack.train(False)
        with torch.no_grad():
            rows = torch.cat([_row_losses(self._stack(b[0]), b, self._data) for b in self._batches.watched()], dim=1)
        self._stack.train(True)
        return (rows * self._batches.watch_weights).sum(dim=1)

    def update(self, progress: float) -> bool:
        """Whether any member is still improving."""
        losses, patient = self._measure(), progress - self._improved <= _PATIENCE
        better = ((losses < self.losses) & patient).nonzero()[:, 0]
        self.losses[better], self._improved[better] = losses[better], progress
        for name, tensor in self._stack.tensors.items() if len(better) else ():
            self.best[name][better] = tensor[better]
        return bool(patient.any())


def _train_stack(
    members: Sequence[StackMember], design: dict[str, Any], plan: TrainingPlan, device: torch.device, seconds: float
) -> list[Weights]:
    start, data, networks = time.monotonic(), members[0].data, []
    for member in members:
        torch.manual_seed(member.seed)
        networks.append(Network(**design).to(device))
    stack, batches = Stack(networks), Minibatches(members, plan.batch_size, plan.augment, device)
    adam, watch = Adam(stack.weights, plan.weight_decay), _Watch(stack, batches, data)
    paced = plan.epochs == AUTO
    total = max(1500, 50 * batches.per_epoch) if paced else int(plan.epochs) * batches.per_epoch
    seconds = max(seconds, 1e-3) if paced else math.inf
    unit = 1.0 if data.unit is None else float(np.mean(members[0].scaling["y_scale"] ** 2) / np.mean(data.unit**2))
    step, progress, watched_at, epoch = 0, 0.0, 0, 0
    while progress < 1:
        for batch in batches.epoch():
            rate = min(1.0, progress / _WARM_UP + 0.1) * (0.505 + 0.495 * math.cos(math.pi * progress))
            adam.step(_row_losses(stack(batch[0]), batch, data).mean(dim=1).sum(), plan.learning_rate * rate)
            data.run.check()
            step += 1
            progress = max(step / total, (time.monotonic() - start) / seconds)
            if progress >= 1:
                break
        epoch += 1
        if progress >= 1 or step - watched_at >= min(20, total / 10):
            watched_at = step
            if not watch.update(progress):
                break
            data.run.report(epoch, float(watch.losses.mean()) * unit, f"{data.classes}/{data.offset_penalty}")
    best = {name: tensor.cpu().numpy() for name, tensor in watch.best.items()}
    return [{name: np.array(values[place]) for name, values in best.items()} for place in range(len(members))]
