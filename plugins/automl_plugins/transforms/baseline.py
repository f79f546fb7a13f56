"""Baseline correction by asymmetric least squares."""

from typing import Any

import numpy as np

from automl.plugin import Choice, Layout, State, Transform, is_traced, scan

_SOLVES = 11
# With a row for every few points, or this many rows, a loop over the points is quicker than one over the rows.
_POINTS_PER_ROW, _MANY_ROWS = 5, 100
_FEWEST_BINS = 20
_SECONDS_PER_BIN, _SECONDS_PER_CHANNEL = 3.5e-7, 1.2e-8


def _bin_width(channels: int, stiffness: float) -> int:
    """A baseline cannot bend within the span that it is smoothed over, so the mean of each such span is enough."""
    return max(1, min(int(stiffness * channels), channels // _FEWEST_BINS))


def fit(x: np.ndarray, layout: Layout, stiffness: float, asymmetry: float) -> State:
    width = _bin_width(len(layout.axis), stiffness)
    # The penalty that smooths over a given number of points grows with its fourth power.
    return {"penalty": min((stiffness * len(layout.axis) / width) ** 4, 1e11), "asymmetry": asymmetry, "bin": width}


def apply(state: State, x: np.ndarray) -> np.ndarray:
    # A state of version 1 has no bins.
    channels, width = x.shape[1], state.get("bin", 1)
    if width == 1:
        return x - _solved(state, x.T).T
    count, first = channels // width, channels % width // 2
    means = x[:, first + np.arange(count * width).reshape(count, width)].mean(axis=2)
    points = _solved(state, means.T).T
    places = (np.arange(channels) - first + 0.5) / width - 0.5
    before = np.clip(places.astype(int), 0, count - 2)
    return x - points[:, before] - np.diff(points, axis=1)[:, before] * (places - before)


def _solved(state: State, y: np.ndarray) -> np.ndarray:
    """Return the baseline of each column."""
    if is_traced(y) or y.shape[1] >= min(_MANY_ROWS, len(y) / _POINTS_PER_ROW):
        return _baselines(state, np.copy(y, order="C"))
    from pybaselines import Baseline

    fitter, options = Baseline(check_finite=False), {"lam": state["penalty"], "p": state["asymmetry"]}
    return np.column_stack([fitter.asls(column, max_iter=_SOLVES - 1, **options)[0] for column in y.T])


def _baselines(state: State, y: np.ndarray) -> np.ndarray:
    """Do as pybaselines does for one spectrum, for all the columns of `y` at once."""
    weights, found = 0 * y + 1, y.copy()
    active: Any = slice(None) if is_traced(y) else np.arange(y.shape[1])
    for _ in range(_SOLVES):
        found[:, active] = baselines = _smoothed(y, weights, state["penalty"])
        earlier, weights = weights, np.where(y > baselines, state["asymmetry"], 1 - state["asymmetry"])
        if not is_traced(y):
            # A spectrum whose weights stand still is finished.
            moving = np.flatnonzero((weights != earlier).any(axis=0))
            active, y, weights = active[moving], y.take(moving, axis=1), weights.take(moving, axis=1)
            if not len(moving):
                break
    return found


def _smoothed(y: np.ndarray, weights: np.ndarray, penalty: float) -> np.ndarray:
    """Solve (W + penalty D'D) z = W y by factoring it as L P L', where D takes second differences."""
    rows_of_d = np.ones(y.shape[0] - 2)
    # The matrix's diagonal, and the two before it, each with its row's index.
    diagonal, first, second = (penalty * np.convolve(rows_of_d, taps) for taps in ([1, 4, 1], [0, -2, -2], [0, 0, 1]))

    def eliminate(carried: Any, entry: Any, right: Any, near: Any, far: Any) -> Any:
        last_pivot, older_pivot, last_factor, last_sum, older_sum = carried
        far_factor, coupling = far / older_pivot, near - far * last_factor
        factor = coupling / last_pivot
        pivot = entry - factor * coupling - far_factor * far
        total = right - factor * last_sum - far_factor * older_sum
        return (pivot, last_pivot, factor, total, last_sum), (total / pivot, factor, far_factor)

    def substitute(carried: Any, value: Any, factor: Any, far_factor: Any) -> Any:
        next_term, later_term = carried
        solution = value - next_term
        return (later_term + factor * solution, far_factor * solution), (solution,)

    zero = 0 * y[0]
    start = (zero + 1, zero + 1, zero, zero, zero)
    factors = scan(eliminate, start, weights + diagonal[:, None], weights * y, first, second)
    return scan(substitute, (zero, zero), *(own[::-1] for own in factors))[0][::-1]


def formula(state: State) -> tuple[str, dict[str, np.ndarray]]:
    options = f"lambda = {state['penalty']:.12g}, p = {state['asymmetry']:g}, second differences, {_SOLVES} solves"
    text = f"x = x - its baseline by Eilers and Boelens' asymmetric least squares ({options}, from weights of 1)."
    if (width := state.get("bin", 1)) > 1:
        text += (
            f" It is fitted to the means of bins of {width} channels. Half of the channels that are left over, rounded "
            "down, come before the first bin. Straight lines join the bins' centres, and run on to both ends."
        )
    return text, {}


def seconds_per_value(channels: int, stiffness: float, **_: float) -> float:
    return _SECONDS_PER_CHANNEL + _SECONDS_PER_BIN / _bin_width(channels, stiffness)


PLUGIN = Transform(
    "baseline",
    "Subtract a smooth baseline under the peaks (asymmetric least squares)",
    parameters={"stiffness": Choice([0.02, 0.005, 0.05]), "asymmetry": Choice([0.01, 0.001, 0.1])},
    fit=fit,
    apply=apply,
    formula=formula,
    learns=False,
    needs_order=True,
    seconds_per_value=seconds_per_value,
    rows_at_once=2500,
    version=2,
)
