"""Choose weights from held-out errors: greedy selection with replacement (Caruana et al.), on many resamples."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from automl.data.folds import FEW_GROUPS
from automl.selection.prices import Price, total_price

_GREEDY_STEPS = 24
# A regression model with more than this multiple of the best one's squared error takes no part.
_WORST_KEPT = 3.0
_UNUSABLE = 1e25
# With few groups, each of the groups that stay in a round has at least this weight.
_LEAST_DRAW = 0.25
# So few samples cannot pick the best members, so this share of the weight is spread over all that are plausible.
_FEW_SAMPLES, _SPREAD_SHARE, _TINY_LOSS = 64, 0.5, 1e-30
_PRUNING_STEPS = 200
# Pruning ends when the blend strays from the full one by this share of its squared error, or by so small a step.
_PRUNING_TOLERANCE, _SMALLEST_STEP = 0.004, 1e-3
# A new member must gain this many times what a present one would.
_NEWCOMER_HURDLE = 4
_LEAST_WEIGHT = 0.01
# A blend gets the first of these multiples of its allowance at which its held-out error grows by at most this factor.
_ALLOWANCES, _AFFORDABLE_LOSS = (1, 1.5, 2.5, 4, 8), 1.03


@dataclass(frozen=True, eq=False)
class Pool:
    """One target's errors for every setting of some trials. Each setting is a model here."""

    errors: np.ndarray
    """Shape (models, rows, outputs), in multiples of `unit`."""
    squares: np.ndarray
    """Shape (models, rows); `_UNUSABLE` for a model that takes no part."""
    unit: float
    starts: np.ndarray
    """Each trial's first model."""

    @classmethod
    def of(cls, trial_errors: Sequence[np.ndarray], unit: float, classes: bool) -> "Pool":
        errors = np.concatenate(trial_errors)
        errors /= np.float32(unit)
        squares = np.einsum("mnk,mnk->mn", errors, errors)
        totals = squares.sum(axis=1)
        usable = totals < _UNUSABLE
        if not classes and usable.any():
            # A model that fails wildly on one odd spectrum would win every round that leaves that spectrum out.
            usable &= totals <= _WORST_KEPT * totals[usable].min()
        errors[~usable], squares[~usable] = 0, _UNUSABLE
        return cls(errors, squares, unit, np.cumsum([0, *map(len, trial_errors[:-1])]))

    def owner(self, model: int) -> tuple[int, int]:
        """Return the place of a model's trial, and of its setting there."""
        trial = int(np.searchsorted(self.starts, model, side="right")) - 1
        return trial, int(model - self.starts[trial])

    def single_best(self) -> np.ndarray:
        return (np.arange(len(self.errors)) == self.squares.sum(axis=1).argmin()).astype(float)

    def blended(self, weights: np.ndarray) -> np.ndarray:
        """Return the errors of a blend, in the target's own unit."""
        used = np.flatnonzero(weights)
        return np.tensordot(weights[used], self.errors[used], axes=1) * self.unit


def resample(groups: np.ndarray, samples: np.ndarray, rounds: int, seed: int) -> np.ndarray:
    """Return each row's weight in each round.

    Few groups are left out in turn. The rest are drawn by sample and weighted at random, each alike whatever its size,
    since the next group is one more draw of a group.
    """
    rng = np.random.default_rng(seed)
    group, sample = (np.unique(labels, return_inverse=True)[1] for labels in (groups, samples))
    few = group.max() < FEW_GROUPS
    unit = sample if few else group
    draws: np.ndarray = rng.poisson(1.0, (rounds, unit.max() + 1))[:, unit] + (_LEAST_DRAW if few else 0)
    if few:
        draws = draws * (rng.exponential(size=(rounds, group.max() + 1)) * len(group) / np.bincount(group))[:, group]
    # Every group is out at least once, and no round is empty.
    turns = min(rounds, group.max() + 1)
    out = (group % turns == np.arange(rounds)[:, None] % turns) & (turns > 1)
    draws = np.where(out, 0, draws)
    return np.where(draws.any(axis=1, keepdims=True), draws, ~out).astype(np.float32)


def weights_by_round(pool: Pool, draws: np.ndarray, blend: bool, samples: int) -> np.ndarray:
    """Return shape (rounds, models). A round takes each trial's best setting, and then blends those."""
    flat, outputs = pool.errors.reshape(len(pool.errors), -1), pool.errors.shape[2]
    losses = draws @ pool.squares.T
    trials = zip(pool.starts, np.split(losses, pool.starts[1:], axis=1), strict=True)
    best_settings = np.column_stack([start + own.argmin(axis=1) for start, own in trials])
    weights = np.zeros(losses.shape)
    for own, draw, loss, models in zip(weights, draws, losses, best_settings, strict=True):
        models = models[loss[models] <= max(loss[models].min(), _UNUSABLE / 10)]
        own[models] = _greedy(flat[models], np.repeat(draw, outputs), loss[models], _GREEDY_STEPS if blend else 1)
        if blend and samples <= _FEW_SAMPLES:
            own[models] = (1 - _SPREAD_SHARE) * own[models] + _SPREAD_SHARE * _plausibility(loss[models], samples)
    return weights


def _plausibility(losses: np.ndarray, samples: int) -> np.ndarray:
    """Return weights by the root of each model's likelihood, for normal errors of unknown size."""
    odds = ((losses.min() + _TINY_LOSS) / (losses.astype(float) + _TINY_LOSS)) ** (samples / 4)
    return odds / odds.sum()


def _greedy(errors: np.ndarray, row_weights: np.ndarray, losses: np.ndarray, steps: int) -> np.ndarray:
    """Add the model that helps most, again and again, and return the best blend on the way."""
    counts, overlap, total = np.zeros(len(errors)), np.zeros(len(errors)), 0.0
    products: dict[int, np.ndarray] = {}
    best, best_loss = counts, np.inf
    for step in range(1, steps + 1):
        # |sum + e|² = |sum|² + 2 sum·e + |e|², and `overlap` holds each model's sum·e.
        growth = 2 * overlap + losses
        pick = int(growth.argmin())
        total += growth[pick]
        counts[pick] += 1
        if total / step**2 < best_loss:
            best, best_loss = counts / step, total / step**2
        if pick not in products:
            products[pick] = errors @ (errors[pick] * row_weights)
        overlap += products[pick]
    return best


class Pruned(NamedTuple):
    weights: np.ndarray
    loss_factor: float
    """How much its being quick has raised its RMSE."""


def prune(pool: Pool, weights: np.ndarray, most: int, price_of: Callable[[int], Price] = lambda _: {}) -> Pruned:
    """Return weights for few and quick models whose blend predicts almost as the full one does.

    The blend stays within the allowance for its price, unless that raises its error by too much.
    """
    used = np.flatnonzero(weights)
    errors = pool.errors[used].reshape(len(used), -1).astype(float)
    whole = weights[used] @ errors
    gaps = errors - whole
    gram, prices = gaps @ gaps.T, [price_of(model) for model in used.tolist()]

    def loss(kept: np.ndarray) -> float:
        return float(np.linalg.norm(kept @ errors)) + _TINY_LOSS

    tolerance = _PRUNING_TOLERANCE * (whole @ whole)
    kept = free = _approximate(gram, tolerance, most, prices, np.inf)
    for allowance in _ALLOWANCES:
        if total_price(prices[model] for model in np.flatnonzero(free)) <= allowance:
            break
        quick = _approximate(gram, tolerance, most, prices, allowance)
        if quick.any() and loss(quick) <= _AFFORDABLE_LOSS * max(loss(free), loss(weights[used])):
            kept = quick
            break
    pruned = np.zeros(len(weights))
    pruned[used] = kept
    return Pruned(pruned, max(1.0, loss(kept) / max(loss(free), loss(weights[used]))))


def _approximate(gram: np.ndarray, tolerance: float, most: int, prices: list[Price], allowance: float) -> np.ndarray:
    """Frank and Wolfe's method, on the inner products of the models' gaps to the full blend. All zeros if none fits."""
    kept, paid = np.zeros(len(gram)), Price()
    extra = np.array([sum(price.values()) for price in prices])
    if extra.min() > allowance:
        return kept
    pick, step = int(np.where(extra <= allowance, gram.diagonal() * (1 + extra / allowance), np.inf).argmin()), 1.0
    for _ in range(_PRUNING_STEPS):
        if not kept[pick]:
            paid |= prices[pick]
            extra = np.array([sum(share for piece, share in price.items() if piece not in paid) for price in prices])
        kept *= 1 - step
        kept[pick] += step
        pull = gram @ kept
        stray = kept @ pull
        distances = np.maximum(gram.diagonal() - 2 * pull + stray, 1e-300)
        allowed = (kept > 0) | (((kept > 0).sum() < most) & (sum(paid.values()) + extra <= allowance))
        steps = np.clip((stray - pull) / distances, 0, 1) * allowed
        # A newcomer's gain is counted against what it costs.
        gains = steps**2 * distances * np.where(kept > 0, _NEWCOMER_HURDLE, 1 / (1 + most * extra / allowance / 2))
        pick = int(gains.argmax())
        if stray <= tolerance or (step := steps[pick]) < _SMALLEST_STEP:
            break
    kept[kept < _LEAST_WEIGHT] = 0
    return kept / kept.sum()
