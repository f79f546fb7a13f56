"""Apply a trained network, on the CPU and in double precision, so that a row's result does not depend on its batch."""

import numpy as np
import torch

from automl.nets.assemble import Network
from automl.plugin.records import State

_ROWS = 256


def _networks(state: State) -> list[Network]:
    if "_networks" not in state:
        with torch.random.fork_rng([]):
            networks = [Network(**state["design"]) for _ in state["weights"]]
        for network, weights in zip(networks, state["weights"], strict=True):
            network.load_state_dict({name: torch.tensor(values) for name, values in weights.items()})
        state["_networks"] = [network.double().eval().requires_grad_(False) for network in networks]
    return state["_networks"]


def _mean_output(state: State, x: torch.Tensor) -> torch.Tensor:
    return torch.stack([network(x) for network in _networks(state)]).mean(dim=0)


def predict(state: State, x: np.ndarray) -> np.ndarray:
    inputs = torch.from_numpy((x - state["mean"]) / state["scale"])
    outputs = torch.cat([_mean_output(state, part) for part in inputs.split(_ROWS)])
    return outputs.numpy() * state["y_scale"] + state["y_mean"]


def vargrad(state: State, x: np.ndarray, repeats: int = 8) -> np.ndarray:
    """Per channel, the variance of the output's gradient under small noise on the input (Adebayo et al.)."""
    inputs, rng = (x[:: 1 + len(x) // 64] - state["mean"]) / state["scale"], np.random.default_rng(0)
    gradients = []
    for _ in range(repeats):
        noisy = torch.tensor(inputs + rng.normal(0, 0.15, inputs.shape), requires_grad=True)
        outputs = _mean_output(state, noisy)
        leading = _mean_output(state, torch.from_numpy(inputs)).abs().argmax(dim=1, keepdim=True)
        gradients.append(torch.autograd.grad(outputs.gather(1, leading).sum(), noisy)[0].numpy())
    return np.var(gradients, axis=0).mean(axis=0)
