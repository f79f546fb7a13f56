"""Start a network from the weights of the one that it has grown from.

Ancestors pass through the search and Ray's host. Importing torch here would cost each of them 350 MB.
"""

import hashlib
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from automl.fitting.training import Training

if TYPE_CHECKING:
    from automl.nets.assemble import Network

Weights = dict[str, np.ndarray]


@dataclass(frozen=True)
class Ancestor:
    depth: int
    weights: Weights


def heritage_key(data: Training) -> bytes:
    """Weights pass only between fits to the same samples, since any other fit may have seen the held-out ones."""
    return hashlib.blake2b(data.samples.tobytes() + data.y_key, digest_size=16).digest()


def inherit(network: "Network", depth: int, ancestor: Ancestor) -> None:
    """Copy whatever overlaps. Old units ignore new ones at first, so a wider network computes what its parent did."""
    for name, tensor in network.state_dict().items():
        old = ancestor.weights.get(name)
        # After a new block, the head's inputs mean something else.
        if old is None or old.ndim != tensor.dim() or (name.startswith("head.") and depth != ancestor.depth):
            continue
        overlap = tuple(slice(min(sizes)) for sizes in zip(old.shape, tensor.shape, strict=True))
        if tensor.dim() > 1:
            tensor[overlap[0]] = 0
        tensor[overlap] = tensor.new_tensor(old[overlap])
