"""A learned internal standard: one linear function of the spectrum, divided by another.

Where the intensity varies from scan to scan, or the target is a share of a whole, no linear model fits but such a
ratio does. Multiplied out, y = (a + z·b) / (1 - z·c) is y = a + z·b + (y z)·c, so ridge can find b and c.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from automl.plugin import Base, Choice, Problem, State, Sweep, Swept, Training, project
from automl_plugins.bases import _kernels, _linear, _relevance, ridge

_BENDS, _USUAL_BEND, _CAUTIONS = [0.005, 0.05, 0.5], 0.1, [0.3, 3.0, 30.0]
_MANY_ROWS = 300
# A new spectrum's denominator is kept above this share of the training rows' smallest, and above the second figure.
_FLOOR_SHARE, _LOWEST_FLOOR = 0.5, 0.02


class _Fraction(NamedTuple):
    """For the standardised target."""

    mix: np.ndarray
    """Two columns on the principal components: b and c."""
    intercept: float
    floor: float


def _fractions(data: Training, components: int, bend: float, cautions: Sequence[float]) -> Iterator[_Fraction]:
    """Yield a fit for each caution. `bend` is the variance that c is expected to have, as a multiple of b's."""
    mix = _kernels.score_mix(data, "spectra", components, 0.0)
    scores, y = data.pca().project(data.rows, mix), (data.y - data.y.mean()) / _spread(data)
    products = np.sqrt(bend) * y * scores
    both = data.with_inputs(np.hstack([scores, products]), np.empty((0, 2 * len(mix))))
    penalty = _relevance.likeliest_penalty(both)
    for own in ridge.mixes(both, [penalty * caution for caution in cautions]):
        above, below = np.split(both.pca().directions(own)[:, 0] / _spread(data), 2)
        smallest = (1 - np.sqrt(bend) * scores @ below).min()
        yield _Fraction(
            mix=mix @ np.column_stack([above, np.sqrt(bend) * below]),
            intercept=float(-products.mean(axis=0) @ below),
            floor=max(_FLOOR_SHARE * float(smallest), _LOWEST_FLOOR),
        )


def _spread(data: Training) -> float:
    return float(data.y.std()) or 1.0


def _divided(sums: np.ndarray, intercept: float, floor: float) -> np.ndarray:
    return (intercept + sums[:, :1]) / np.maximum(1 - sums[:, 1:], floor)


def _focus(data: Training, rounds: Sequence[int], components: int) -> Iterator[_relevance.Focused]:
    def mix_of(weighted: Training) -> np.ndarray:
        return next(_fractions(weighted, components, _USUAL_BEND, [1.0])).mix / [1, np.sqrt(_USUAL_BEND)]

    # The first round fits the channels as they are.
    return _relevance.focus(data, [count - 1 for count in rounds], mix_of=mix_of)


def _fit_one(data: Training, components: int, rounds: int, bend: float, caution: float) -> State:
    weighted, weights = next(_focus(data, [rounds], components))
    mix, intercept, floor = next(_fractions(weighted, components, bend, [caution]))
    return {
        "mean": data.pca().mean,
        "coefficients": weighted.pca().directions(mix) * weights[:, None],
        "intercept": intercept,
        "floor": floor,
        "level": data.y.mean(),
        "spread": _spread(data),
    }


def fit(data: Training, **parameters: Any) -> State:
    return {"parts": [_fit_one(target, **parameters) for target in data.targets()]}


def predict(state: State, x: np.ndarray) -> np.ndarray:
    def of(part: State) -> np.ndarray:
        sums = project(part, x)
        return part["level"] + part["spread"] * _divided(sums, part["intercept"], part["floor"])

    return np.hstack([of(part) for part in state["parts"]])


def _counts(rows: int, rounds: Any) -> list[int]:
    return _linear.options(rounds, [1, 3, 5] if rows <= _MANY_ROWS else [1, 3])


def sweep(folds: Sequence[Training], components: int, rounds: Any, bend: Any, caution: Any) -> Sweep:
    counts = _counts(len(folds[0].rows), rounds)
    bends, cautions = _linear.options(bend, _BENDS), _linear.options(caution, _CAUTIONS)

    def outputs(data: Training) -> np.ndarray:
        found = [
            _divided(weighted.pca().project(weighted.test, mix), intercept, floor)
            for weighted, _ in _focus(data, counts, components)
            for each in bends
            for mix, intercept, floor in _fractions(weighted, components, each, cautions)
        ]
        return data.y.mean() + _spread(data) * np.array(found)

    settings = [{"rounds": a, "bend": b, "caution": c} for a in counts for b in bends for c in cautions]
    return _linear.sweep_folds(folds, settings, outputs, apart=True)


def cost(problem: Problem, components: int, rounds: Any, bend: Any, **_: Any) -> float:
    counts = _counts(problem.rows, rounds)
    fits = max(counts) - 1 + len(counts) * len(_linear.options(bend, _BENDS))
    each = _linear.decomposition_cost(Problem(problem.rows, 2 * min(components, problem.rows)))
    return (fits * each + max(counts) * _relevance.round_cost(problem)) * problem.outputs


PLUGIN = Base(
    "ratio",
    "One linear function of the spectrum divided by another: a learned internal standard",
    parameters={
        "components": Choice([100, 200, 30]),
        "rounds": Swept(whole=True),
        "bend": Swept(),
        "caution": Swept(),
    },
    fit=fit,
    predict=predict,
    sweep=sweep,
    cost=cost,
    projections=_kernels.parts,
    applies=lambda problem: not problem.classes and problem.rows * problem.channels < _relevance.MOST_VALUES,
    per_target=True,
)
