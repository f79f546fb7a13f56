"""Dense layers."""

from typing import Any

import numpy as np

from automl.plugin import Block, Choice, Fixed, Int


def build(
    shape: tuple[int], width: int, activation: str, batch_norm: bool, dropout: float, repeat: int, taper: float
) -> Any:
    """`repeat` layers whose widths fall geometrically from `width` to `taper` times that: a funnel."""
    from torch import nn

    from automl_plugins.blocks._layers import finish

    layers, inputs = nn.Sequential(), shape[0]
    for size in np.geomspace(width, max(1, width * taper), repeat).round().astype(int).tolist():
        layers.extend(
            [nn.Linear(inputs, size), *finish(size, nn.BatchNorm1d if batch_norm else None, activation, dropout)]
        )
        inputs = size
    return layers


PLUGIN = Block(
    "mlp",
    "Dense layers, with optional batch norm, dropout and a funnel shape",
    parameters={
        "width": Int(8, 256, default=64, log=True),
        "activation": Choice(["elu", "relu", "gelu", "tanh", "sigmoid"]),
        "batch_norm": Choice([False, True]),
        "dropout": Choice([0.0, 0.1, 0.3]),
        "repeat": Int(1, 3, default=1),
        "taper": Fixed(0.5),
    },
    build=build,
    grows="width",
)
