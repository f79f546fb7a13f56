"""Apply a trained network, on the CPU and in double precision, so that a row's result does not depend on its batch."""

import copy
import io
from functools import partial
from typing import Any

import numpy as np
import torch

from automl.fitting.arrays import is_traced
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
    inputs = (x - state["mean"]) / state["scale"]
    if is_traced(inputs):
        each = [inputs.astype(np.float32).through(partial(_as_onnx, network)) for network in _networks(state)]
        outputs = sum(own.astype(float) for own in each) / len(each)
    else:
        outputs = torch.cat([_mean_output(state, part) for part in torch.from_numpy(inputs).split(_ROWS)]).numpy()
    return outputs * state["y_scale"] + state["y_mean"]


def _as_onnx(network: Network, example: np.ndarray, opset: int) -> tuple[Any, np.ndarray]:
    """Return the graph and its output for the example, in single precision, as runtimes' convolutions need."""
    import onnx

    single, inputs, file = copy.deepcopy(network).float(), torch.tensor(example), io.BytesIO()
    names: dict[str, Any] = {"input_names": ["x"], "output_names": ["y"], "dynamic_axes": {"x": [0], "y": [0]}}
    # The newer exporter needs another package, and seconds for each network.
    torch.onnx.export(single, (inputs,), file, opset_version=opset, dynamo=False, **names)  # type: ignore[arg-type]
    return onnx.load_from_string(file.getvalue()), single(inputs).numpy()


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
