"""Two-dimensional convolution, for images."""

from typing import Any

from automl.plugin import Block, Choice, Int


def build(shape: tuple[int, int, int], filters: int, kernel: int, stride: int, batch_norm: bool, dropout: float) -> Any:
    from torch import nn

    from automl_plugins.blocks._layers import finish

    convolution = nn.Conv2d(shape[0], filters, kernel, stride, padding=kernel // 2)
    return nn.Sequential(convolution, *finish(filters, nn.BatchNorm2d if batch_norm else None, "relu", dropout))


PLUGIN = Block(
    "conv2d",
    "2-D convolution with batch norm, for data given a --shape",
    parameters={
        "filters": Int(8, 64, default=16, log=True),
        "kernel": Choice([3, 5]),
        "stride": Choice([2, 1]),
        "batch_norm": Choice([True, False]),
        "dropout": Choice([0.0, 0.1]),
    },
    build=build,
    keeps=("image",),
    grows="filters",
)
