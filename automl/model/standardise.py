"""Map one instrument's spectra to another's."""

import numpy as np

from automl.plugin.records import State


def _windows(centred: np.ndarray, width: int) -> np.ndarray:
    padded = np.pad(centred, ((0, 0), (width // 2, width // 2)), "edge")
    return np.lib.stride_tricks.sliding_window_view(padded, width, axis=1)


def fit_standardisation(new: np.ndarray, old: np.ndarray, window: int, kept: float, penalty: float | None) -> State:
    """An offset; then each channel from its `window` (piecewise); then ridge regression on whole spectra (direct).

    Only the share `kept` of the piecewise result is used, and the direct step supplies the rest. A low share
    keeps the new instrument's noise from a sensitive model.
    """
    state: State = {"centre": new.mean(axis=0), "level": old.mean(axis=0), "window": np.ones((new.shape[1], 1))}
    centred = new - state["centre"]
    if window:
        views = _windows(centred, window).transpose(1, 0, 2)
        square = views.mT @ views
        ridge = (1e-4 * np.trace(square, axis1=1, axis2=2) + 1e-300)[:, None, None] * np.eye(window)
        state["window"] = np.linalg.solve(square + ridge, views.mT @ (old - state["level"] - centred).T[..., None])[
            ..., 0
        ]
        state["window"][:, window // 2] += 1
    state["window"] *= kept
    if penalty:
        gram = centred @ centred.T
        left = old - standardise(state, new)
        state |= {
            "into": centred.T,
            "out": np.linalg.solve(gram + (penalty * gram.trace() + 1e-300) * np.eye(len(gram)), left),
        }
    return state


def standardise(state: State, x: np.ndarray) -> np.ndarray:
    if "centre" not in state:
        return x
    centred = x - state["centre"]
    result, (channels, width) = state["level"], state["window"].shape
    for place in range(width):
        # At either end, the last channel stands in for those beyond it.
        neighbours = np.clip(np.arange(channels) + place - width // 2, 0, channels - 1)
        result = result + centred[:, neighbours] * state["window"][:, place]
    return result + centred @ state["into"] @ state["out"] if "into" in state else result
