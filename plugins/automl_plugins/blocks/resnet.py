"""Residual blocks: a pair of layers around an identity shortcut."""

from typing import Any

from automl.plugin import Block, Choice, Int


def build(shape: tuple[int, ...], filters: int, kernel: int, repeat: int, batch_norm: bool, activation: str) -> Any:
    """On a spectrum, a convolution and a 1×1 convolution. After a dense layer, two dense layers 8 × `filters` wide."""
    from torch import nn

    from automl_plugins.blocks._layers import Shortcut, conv1d, finish

    def pair() -> nn.Module:
        if len(shape) == 1:
            hidden = 8 * filters
            first, second = nn.Linear(shape[0], hidden), nn.Linear(hidden, shape[0])
        else:
            hidden = filters
            first, second = conv1d(shape[0], hidden, kernel), conv1d(hidden, shape[0], 1)  # type: ignore[assignment]
        # The gain keeps the variance of a deep pile bounded.
        return Shortcut(
            first, *finish(hidden, nn.BatchNorm1d if batch_norm else None, activation), second, gain=repeat**-0.5
        )

    return nn.Sequential(*(pair() for _ in range(repeat)))


PLUGIN = Block(
    "resnet",
    "Convolutional or dense pairs with identity shortcuts",
    parameters={
        "filters": Int(2, 32, default=8, log=True),
        "kernel": Choice([15, 5, 9]),
        "repeat": Int(1, 4, default=1),
        "batch_norm": Choice([True, False]),
        "activation": Choice(["relu", "elu", "gelu"]),
    },
    build=build,
    keeps=("sequence", "flat"),
    grows="filters",
)
