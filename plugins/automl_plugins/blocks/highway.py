"""Highway layers: dense layers behind a learned gate."""

import math
from typing import Any

from automl.plugin import Block, Choice, Int


def build(shape: tuple[int], width: int, repeat: int, activation: str) -> Any:
    from torch import nn

    from automl_plugins.blocks._layers import Gate

    entry = [nn.Linear(shape[0], width)] if shape[0] != width else []
    # The deeper the pile, the more each gate starts by carrying its input through.
    return nn.Sequential(*entry, *(Gate(width, activation, -1 - math.log(repeat)) for _ in range(repeat)))


PLUGIN = Block(
    "highway",
    "Gated dense layers, after a plain one where the width changes",
    parameters={
        "width": Int(8, 256, default=48, log=True),
        "repeat": Int(1, 6, default=2),
        "activation": Choice(["relu", "elu", "tanh"]),
    },
    build=build,
    grows="width",
)
