"""Array helpers for predictions. They take NumPy's arrays, and also the stand-ins with which a model is exported."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from automl.fitting.view import chunks
from automl.plugin.records import State

Step = Callable[..., tuple[Sequence[Any], Sequence[Any]]]
"""`step(carried, *items)` gives what to carry on, and what to put out."""

# Squaring a matrix this often leaves its leading eigenvector alone.
_SQUARINGS = 24


def is_traced(x: Any) -> bool:
    """Return whether this stands for any number of rows, so that it has no length and no values to branch on."""
    return not isinstance(x, np.ndarray)


def zeros_for(x: Any, *shape: int) -> np.ndarray:
    """Return zeros of this shape for each row of `x`."""
    return x.zeros(shape) if is_traced(x) else np.zeros((len(x), *shape))


def by_rows(function: Callable[[np.ndarray], np.ndarray], x: np.ndarray, width: int) -> np.ndarray:
    """Apply a function to so few rows at a time that arrays of `width` values for each row stay small."""
    if is_traced(x) or len(parts := chunks(len(x), width)) == 1:
        return function(x)
    return np.concatenate([function(x[part]) for part in parts])


def scan(step: Step, carried: Sequence[Any], *sequences: Any) -> list[np.ndarray]:
    """Walk along the first axis of some arrays, and return each of the step's outputs stacked."""
    if is_traced(carried[0]):
        return carried[0].scan(step, carried, sequences)
    outputs = []
    for items in zip(*sequences, strict=True):
        carried, own = step(carried, *items)
        outputs.append(own)
    return [np.array(column) for column in zip(*outputs, strict=True)]


def leading_eigenvectors(squares: np.ndarray) -> np.ndarray:
    """Return a column for each of a stack of covariance matrices, in either sign."""
    if not is_traced(squares):
        return np.linalg.eigh(squares)[1][..., -1:]
    for _ in range(_SQUARINGS):
        squares = squares / (np.abs(squares).max(axis=(-2, -1), keepdims=True) + 1e-300)
        squares = squares @ squares
    largest = (squares**2).sum(axis=-2, keepdims=True).argmax(axis=-1, keepdims=True)
    vectors = (squares * (largest == np.arange(squares.shape[-1]))).sum(axis=-1, keepdims=True)
    return vectors / (np.linalg.norm(vectors, axis=-2, keepdims=True) + 1e-300)


def named_columns(name: str, matrix: np.ndarray) -> dict[str, np.ndarray]:
    """Return a matrix's columns as name_1, name_2 and so on, for a transform's `formula`."""
    return {f"{name}_{number}": column for number, column in enumerate(matrix.T, 1)}


def matrix_of(part: State) -> np.ndarray:
    return part["directions"] if "directions" in part else part["coefficients"]


def project(part: State, x: np.ndarray) -> np.ndarray:
    """Return `x` less the part's `mean`, times its `directions` or else its `coefficients`.

    If the model lists the part among its `projections`, `x` may lack linear steps that are folded into the matrix.
    """
    if "_folded" in part:
        matrix, offset = part["_folded"]
        return x @ matrix + offset
    return (x - part["mean"]) @ matrix_of(part)
