"""A recurrent layer that reads the spectrum in patches."""

from typing import Any

from automl.plugin import Block, Choice, Int


def build(shape: tuple[int, int], width: int, cell: str, steps: int) -> Any:
    from automl_plugins.blocks._layers import Recurrent

    return Recurrent(*shape, cell, width, steps)


PLUGIN = Block(
    "rnn",
    "A simple, GRU or LSTM layer that reads the spectrum in at most `steps` patches",
    parameters={
        "width": Int(4, 64, default=16, log=True),
        "cell": Choice(["gru", "simple", "lstm"]),
        "steps": Choice([10, 5, 20]),
    },
    build=build,
    keeps=("sequence",),
    grows="width",
)
