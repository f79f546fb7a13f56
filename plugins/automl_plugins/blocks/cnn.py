"""One-dimensional convolution."""

from typing import Any

from automl.plugin import Block, Choice, Int


def build(
    shape: tuple[int, int],
    filters: int,
    kernel: int,
    stride: int,
    reduce: str,
    pair: bool,
    batch_norm: bool,
    activation: str,
) -> Any:
    """With `pair`, a 1×1 convolution merges the filters back into one channel, as in Kästner et al."""
    from torch import nn

    from automl_plugins.blocks._layers import conv1d, finish

    layers = nn.Sequential(conv1d(shape[0], filters, kernel, stride if reduce == "stride" else 1))
    layers.extend(finish(filters, nn.BatchNorm1d if batch_norm else None, activation))
    if reduce != "stride":
        layers.append({"max": nn.MaxPool1d, "mean": nn.AvgPool1d}[reduce](min(stride, shape[1])))
    return layers.append(conv1d(filters, 1, 1)) if pair else layers


PLUGIN = Block(
    "cnn",
    "1-D convolution with stride or pooling, optionally paired with a 1×1 convolution",
    parameters={
        "filters": Int(2, 32, default=8, log=True),
        "kernel": Choice([11, 5, 21]),
        "stride": Choice([4, 2, 1, 8]),
        "reduce": Choice(["stride", "max", "mean"]),
        "pair": Choice([False, True]),
        "batch_norm": Choice([False, True]),
        "activation": Choice(["elu", "relu", "gelu", "tanh"]),
    },
    build=build,
    keeps=("sequence",),
    grows="filters",
)
