"""Savitzky-Golay smoothing and derivatives, per channel step."""

import math
from typing import Any

import numpy as np

from automl.plugin import Choice, Layout, Problem, State, Transform

_BLOCK = 48


def window_channels(window: float, channels: int, degree: int) -> int:
    """An odd count of channels. A window under 1 is a share of the axis."""
    return max(round(window * channels if window < 1 else window), degree + 2) | 1


def settle(problem: Problem, window: float, derivative: int, degree: int) -> dict[str, Any]:
    degree = max(degree, derivative)
    return {"window": window_channels(window, problem.channels, degree), "degree": degree}


def fit(x: np.ndarray, layout: Layout, window: float, derivative: int, degree: int) -> State:
    """The filter as two thin matrices, window to polynomial and back, which also serve the edges."""
    degree = max(degree, derivative)
    wanted = window_channels(window, len(layout.axis), degree)
    stretches = []
    for start, end in layout.segments():
        half = (min(wanted, end - start) - 1) // 2
        position = np.arange(-half, half + 1) / max(half, 1)
        powers = np.arange(min(degree, 2 * half) + 1)
        factors = np.array([math.perm(power, derivative) for power in powers]) / max(half, 1) ** derivative
        evaluate = factors * position[:, None] ** np.maximum(powers - derivative, 0)
        stretches.append(
            {"start": start, "end": end, "fit": np.linalg.pinv(position[:, None] ** powers), "evaluate": evaluate}
        )
    return {"stretches": stretches}


def _pieces(state: State) -> list[tuple[slice, np.ndarray]]:
    """Return the filter as small matrices, each for the next few channels. Products beat a convolution severalfold."""
    if "_pieces" not in state:
        pieces = []
        for stretch in state["stretches"]:
            start, end, solve, evaluate = (stretch[key] for key in ("start", "end", "fit", "evaluate"))
            window, half = len(evaluate), len(evaluate) // 2
            band = np.zeros((_BLOCK + window - 1, _BLOCK))
            band[np.arange(_BLOCK) + np.arange(window)[:, None], np.arange(_BLOCK)] = (evaluate[half] @ solve)[:, None]
            pieces.append((slice(start, start + window), (evaluate[:half] @ solve).T))
            for first in range(start, end - window + 1, _BLOCK):
                count = min(_BLOCK, end - window + 1 - first)
                pieces.append((slice(first, first + count + window - 1), band[: count + window - 1, :count]))
            pieces.append((slice(end - window, end), (evaluate[half + 1 :] @ solve).T))
        state["_pieces"] = [(source, matrix) for source, matrix in pieces if matrix.size]
    return state["_pieces"]


def apply(state: State, x: np.ndarray) -> np.ndarray:
    return np.hstack([x[:, source] @ matrix for source, matrix in _pieces(state)])


def transpose(state: State, matrix: np.ndarray, channels: int) -> np.ndarray:
    result, done = np.zeros(matrix.shape), 0
    for source, piece in _pieces(state):
        result[source] += piece @ matrix[done : done + piece.shape[1]]
        done += piece.shape[1]
    return result


def formula(state: State) -> tuple[str, dict[str, np.ndarray]]:
    sentences = [
        "Savitzky-Golay, with derivatives per channel step. Near an end, the polynomial of the end's window is used."
    ]
    for own in state["stretches"]:
        taps = ", ".join(f"{tap:.12g}" for tap in own["evaluate"][len(own["evaluate"]) // 2] @ own["fit"])
        sentences.append(
            f"In channels {own['start'] + 1} to {own['end']}, a window's weights from left to right are {taps}."
        )
    return " ".join(sentences), {}


PLUGIN = Transform(
    "savgol",
    "Savitzky-Golay smoothing or derivative; a window under 1 is a share of the axis",
    parameters={
        "window": Choice([0.015, 0.007, 0.025, 0.04, 0.07, 0.12]),
        "derivative": Choice([1, 0, 2]),
        "degree": Choice([2, 3]),
    },
    fit=fit,
    apply=apply,
    formula=formula,
    transpose=transpose,
    settle=settle,
    learns=False,
    needs_order=True,
    seconds_per_value=1e-8,
)
