"""Savitzky-Golay smoothing and derivatives, per channel step."""

import math
from typing import Any

import numpy as np

from automl.plugin import Choice, Layout, Problem, State, Transform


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


def apply(state: State, x: np.ndarray) -> np.ndarray:
    # scipy.signal has this filter too, but takes longer to import than a search on a small file.
    from scipy.ndimage import correlate1d

    result = np.empty_like(x)
    for stretch in state["stretches"]:
        part = slice(stretch["start"], stretch["end"])
        solve, evaluate, source, target = stretch["fit"], stretch["evaluate"], x[:, part], result[:, part]
        window, half = len(evaluate), len(evaluate) // 2
        correlate1d(source, evaluate[half] @ solve, axis=1, output=target)
        if half:
            target[:, :half] = source[:, :window] @ solve.T @ evaluate[:half].T
            target[:, -half:] = source[:, -window:] @ solve.T @ evaluate[-half:].T
    return result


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
    settle=settle,
    learns=False,
    needs_order=True,
    seconds_per_value=2e-8,
)
