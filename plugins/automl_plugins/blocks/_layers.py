"""The torch modules behind the blocks. Only `build` imports this, so that listing plugins needs no torch."""

import torch
from torch import nn

from automl.plugin.nets import ACTIVATIONS


def finish(width: int, norm: type[nn.Module] | None, activation: str, dropout: float = 0.0) -> list[nn.Module]:
    """What follows a linear layer."""
    return [*([norm(width)] if norm else []), ACTIVATIONS[activation](), *([nn.Dropout(dropout)] if dropout else [])]


def conv1d(channels: int, filters: int, kernel: int, stride: int = 1) -> nn.Module:
    """Pads so that the length is divided by the stride, however short it has become."""
    convolution = nn.Conv1d(channels, filters, kernel, stride, padding=(kernel - 1) // 2)
    return convolution if kernel % 2 else nn.Sequential(nn.ConstantPad1d((0, 1), 0.0), convolution)


class Shortcut(nn.Module):
    def __init__(self, *layers: nn.Module, gain: float) -> None:
        super().__init__()
        self.layers, self.gain = nn.Sequential(*layers), gain

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.add(x, self.layers(x), alpha=self.gain)


class Gate(nn.Module):
    """Srivastava et al.: F(x) T(x) + x (1 - T(x)), with the gate T mostly shut at first."""

    def __init__(self, width: int, activation: str, bias: float) -> None:
        super().__init__()
        self.change = nn.Sequential(nn.Linear(width, width), ACTIVATIONS[activation]())
        self.gate = nn.Linear(width, width)
        nn.init.constant_(self.gate.bias, bias)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x + (self.change(x) - x) * self.gate(x).sigmoid()


class Recurrent(nn.Module):
    """Reads (C, L) in patches and gives the hidden state after each: (width, steps)."""

    def __init__(self, channels: int, length: int, cell: str, width: int, steps: int) -> None:
        super().__init__()
        self.patch = -(-length // steps)
        self.padding = -length % self.patch
        self.patched = (channels, (length + self.padding) // self.patch, self.patch)
        self.cell = {"simple": nn.RNN, "gru": nn.GRU, "lstm": nn.LSTM}[cell](
            channels * self.patch, width, batch_first=True
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        patches = nn.functional.pad(x, (0, self.padding)).reshape(-1, *self.patched).transpose(1, 2)
        return self.cell(patches.flatten(2))[0].transpose(1, 2)
