"""Ten small networks: the stacked trainer beside a plain PyTorch loop, on one core or a GPU.

python benchmarks/trainer.py [cpu|cuda]
"""

import copy
import math
import sys
import time
from pathlib import Path

import numpy as np
import torch

from automl.fitting.view import View
from automl.nets import inference, trainer
from automl.nets.assemble import Network
from automl.nets.minibatches import members_of
from automl.plugin import Layout, Training
from automl.plugin.control import RunControl

sys.path.insert(0, str(Path(__file__).parents[1] / "examples"))
from simulate_spectra import simulate

DESIGNS = {
    "MLP 64-32": [{"block": "mlp", "repeat": 2}],
    "MLP 32-16, batch norm": [{"block": "mlp", "width": 32, "repeat": 2, "batch_norm": True}],
    "CNN 8 filters, MLP 32": [{"block": "cnn"}, {"block": "mlp", "width": 32}],
    "CNN 4 and 8 filters": [{"block": "cnn", "filters": 4}, {"block": "cnn", "stride": 2, "kernel": 5}],
}
EPOCHS, MEMBERS, BATCH, RATE = 80, 10, 32, 2e-3


def plain_loop(data, blocks, device):
    """The same schedule and early stopping, a network at a time, with torch's own fused optimiser."""
    members, weights = members_of(data, MEMBERS), []
    design = {"blocks": blocks, "shape": (1, data.x.shape[1]), "extras": 0, "outputs": 1}
    scales = members[0].scaling
    x = torch.tensor((data.x - scales["mean"]) / scales["scale"], dtype=torch.float32, device=device)
    y = torch.tensor((data.y - scales["y_mean"]) / scales["y_scale"], dtype=torch.float32, device=device)
    for member in members:
        torch.manual_seed(member.seed)
        network, rows = Network(**design).to(device), torch.tensor(member.fitted)
        optimiser = torch.optim.AdamW(network.parameters(), RATE, (0.9, 0.99), fused=True)
        per_epoch, least, best = round(len(rows) / BATCH), math.inf, None
        for epoch in range(EPOCHS):
            for step, batch in enumerate(rows[torch.randperm(len(rows))].split(BATCH)[:per_epoch]):
                done = (epoch + step / per_epoch) / EPOCHS
                optimiser.param_groups[0]["lr"] = (
                    RATE * min(1, done / 0.05 + 0.1) * (0.505 + 0.495 * math.cos(math.pi * done))
                )
                optimiser.zero_grad()
                torch.nn.functional.mse_loss(network(x[batch]), y[batch]).backward()
                optimiser.step()
            if epoch % 3 == 1:
                with torch.no_grad():
                    loss = torch.nn.functional.mse_loss(network.eval()(x[member.watched]), y[member.watched])
                if loss < least:
                    least, best = loss, copy.deepcopy(network.state_dict())
                network.train()
        weights.append({name: tensor.cpu().numpy() for name, tensor in best.items()})
    return {"design": design, **scales, "weights": weights}


def stacked(data, blocks, device):
    return trainer.train([data], trainer.TrainingPlan(blocks, RATE, 0.01, BATCH, EPOCHS, MEMBERS))[0]


def main(device="cpu"):
    torch.set_num_threads(1)
    torch.optim.AdamW([torch.zeros(1, requires_grad=True)])  # its slow first import is not counted against it
    print(
        "| Network | Plain loop, s | Stacked, s | Ratio | Test RMSE, plain | Test RMSE, stacked |\n"
        + "| --- " * 6
        + "|"
    )
    frame, rows = simulate(756, 1, 100), np.arange(256)
    x, y = frame.iloc[:, 3:].to_numpy(), frame[["protein"]].to_numpy()
    x = (x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, keepdims=True)
    data = Training(View(x, Layout(np.arange(100.0))), rows, y[rows], False, rows, rows, run=RunControl(device=device))
    for name, blocks in DESIGNS.items():
        seconds, errors = [], []
        for method in (plain_loop, stacked):
            times = []
            for _ in range(3):
                start = time.perf_counter()
                state = method(data, blocks, device)
                times.append(time.perf_counter() - start)
            seconds.append(min(times))
            errors.append(np.sqrt(((inference.predict(state, x[256:]) - y[256:]) ** 2).mean()))
        speeds = f"{seconds[0]:.2f} | {seconds[1]:.2f} | {seconds[0] / seconds[1]:.1f}"
        print(f"| {name} | {speeds} | {errors[0]:.3f} | {errors[1]:.3f} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
