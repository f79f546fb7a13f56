"""When a series of check samples, or of spectra, is out of control."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import special

WARNING_LIMIT, ACTION_LIMIT = 2.0, 3.0
"""In standard deviations."""

CUSUM_LIMIT = 4.0
BEYOND_ACTION = "one point beyond the action limit"

_TWO_OF_THREE = "two of three points beyond a warning limit"
_ONE_SIDE = "nine points in a row on one side"
_CUSUM = "a lasting bias (cumulative sum)"
# The cumulative sum is tuned to a bias of twice this. One wild point adds no more than the second figure.
_SLACK, _LARGEST_STEP = 0.5, 2.5
# Any calibration is a little biased, so a run counts only if its mean is this far out.
_RUN, _LEAST_RUN_MEAN = 9, 0.5
# In the pooled standard deviation, the calibration's figure counts for as much as this many differences.
_PRIOR_DIFFERENCES = 20
# Shares of wrong or unfamiliar points are judged over up to this many, at this risk of a false alarm.
_WINDOW, _RISK = 20, 3e-4


class RuleBreak(NamedTuple):
    rule: str
    first: int
    last: int
    """The point at which the rule fires."""


def pooled_deviation(errors: np.ndarray, promised: float) -> float:
    """Return the calibration's error, drawn towards what successive points show, which a bias does not change."""
    squares = np.minimum(np.diff(errors) ** 2 / 2, (ACTION_LIMIT * promised) ** 2)
    return float(np.sqrt((_PRIOR_DIFFERENCES * promised**2 + squares.sum()) / (_PRIOR_DIFFERENCES + len(squares))))


def _cumulative_sums(scores: np.ndarray) -> np.ndarray:
    """Return Page's sums for a high and for a low bias: shape (points, 2). Each starts again after its limit."""
    sums, last = np.zeros((len(scores), 2)), np.zeros(2)
    for point, step in enumerate(np.clip(scores, -_LARGEST_STEP, _LARGEST_STEP)):
        sums[point] = last = np.maximum(last * (last <= CUSUM_LIMIT) + [step - _SLACK, -step - _SLACK], 0)
    return sums


def error_signals(
    errors: np.ndarray, promised: float, usual: float | None = None
) -> tuple[list[RuleBreak], np.ndarray]:
    """Return the signals and the cumulative sums. Points that have raised one alarm raise no second.

    The limits rest on the `promised` error, and the sums on the `usual` one, by default the pooled deviation.
    """
    scores, sums = errors / promised, _cumulative_sums(errors / (usual or pooled_deviation(errors, promised)))
    signals, start = [], 0
    for point in range(len(scores)):
        signal = next(_rules_broken(scores, sums, start, point), None)
        if signal:
            signals.append(signal)
            start = point + 1
    return signals, sums


def _rules_broken(scores: np.ndarray, sums: np.ndarray, start: int, point: int) -> Iterator[RuleBreak]:
    def latest(count: int) -> np.ndarray:
        return np.sign(scores[point]) * scores[max(start, point + 1 - count) : point + 1]

    if (side := sums[: point + 1, sums[point].argmax()])[-1] > CUSUM_LIMIT:
        restarts = np.flatnonzero((side[:-1] == 0) | (side[:-1] > CUSUM_LIMIT))
        yield RuleBreak(_CUSUM, int(restarts[-1]) + 1 if len(restarts) else 0, point)
    if (three := latest(3) > WARNING_LIMIT)[-1] and three.sum() >= 2:
        yield RuleBreak(_TWO_OF_THREE, point + 1 - len(three) + int(three.argmax()), point)
    if abs(scores[point]) > ACTION_LIMIT:
        yield RuleBreak(BEYOND_ACTION, point, point)
    if len(run := latest(_RUN)) == _RUN and run.min() > 0 and run.mean() > _LEAST_RUN_MEAN:
        yield RuleBreak(_ONE_SIDE, point + 1 - _RUN, point)


def share_signals(bad: np.ndarray, usual_share: float, what: str) -> list[RuleBreak]:
    """Return the stretches with more bad points than chance gives. Stretches that overlap are one."""
    signals: list[RuleBreak] = []
    lengths = np.arange(1, _WINDOW + 1)
    for point in np.flatnonzero(bad).tolist():
        counts = np.cumsum(bad[max(0, point + 1 - _WINDOW) : point + 1][::-1])
        chances = special.bdtrc(counts - 1, lengths[: len(counts)], usual_share)
        if chances.min() < _RISK:
            first = point - int(chances.argmin())
            first = min(first, signals.pop().first) if signals and signals[-1].last >= first else first
            signals.append(RuleBreak(f"{bad[first : point + 1].sum()} of {point + 1 - first} {what}", first, point))
    return signals


def change_point(errors: np.ndarray) -> int:
    """Return the likeliest first point of a bias that lasts to the end."""
    return len(errors) - 1 - int((np.cumsum(errors[::-1]) ** 2 / np.arange(1, len(errors) + 1)).argmax())
