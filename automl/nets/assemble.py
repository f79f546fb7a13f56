"""Build a network from a list of block records."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import nn

from automl.data.layout import Layout
from automl.plugin.registry import registry

ACTIVATIONS = {"relu": nn.ReLU, "elu": nn.ELU, "gelu": nn.GELU, "tanh": nn.Tanh, "sigmoid": nn.Sigmoid}
_FORMS = {1: "flat", 2: "sequence", 3: "image"}
MAX_PARAMETERS = 100_000_000


def input_shape(layout: Layout) -> tuple[int, ...]:
    if layout.shape:
        return (1, *layout.shape)
    return (layout.layers, len(layout.axis)) if layout.ordered else (layout.channels,)


class Network(nn.Module):
    """Blocks, then a linear head that starts at zero. Extra features join where the spectrum is flattened."""

    def __init__(self, blocks: Sequence[dict[str, Any]], shape: Sequence[int], extras: int, outputs: int) -> None:
        super().__init__()
        self.shape, self.extras = tuple(shape), extras
        self.shaped, self.flat = nn.Sequential(), nn.Sequential()
        probe, flattened = torch.zeros(2, *shape), False
        for block in blocks:
            record, form = registry().get("block", block["block"]), _FORMS[probe.dim() - 1]
            if not flattened and record.gives(form) == "flat":
                probe, flattened = torch.zeros(2, probe[0].numel() + extras), True
            if _FORMS[probe.dim() - 1] not in record.keeps:
                raise ValueError(f"the block '{record.name}' needs {' or '.join(record.keeps)} input, not {form}")
            parameters = {name: block.get(name, node.default) for name, node in record.parameters.items()}
            module = record.build(tuple(probe.shape[1:]), **parameters)
            with torch.no_grad():
                probe = module.eval()(probe)
            (self.flat if flattened else self.shaped).append(module)
            if sum(parameter.numel() for parameter in self.parameters()) > MAX_PARAMETERS:
                raise MemoryError(f"the network has over {MAX_PARAMETERS:,} parameters")
        self.head = nn.Linear(math.prod(probe.shape[1:]) + (0 if flattened else extras), outputs)
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)
        self.train()

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        hidden = x[:, : -self.extras] if self.extras else x
        if len(self.shaped):
            hidden = self.shaped(hidden.reshape(-1, *self.shape)).flatten(1)
        if self.extras:
            hidden = torch.cat([hidden, x[:, -self.extras :]], dim=1)
        hidden = self.flat(hidden)
        return self.head(hidden if hidden.dim() == 2 else hidden.flatten(1))
