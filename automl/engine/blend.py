"""Choose the blend on held-out errors, and estimate its error on rows that the choice did not see."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from automl.data.dataset import Dataset
from automl.data.folds import FEW_GROUPS
from automl.engine.journal import Trial

ROUNDS = 60
_STEPS = 24
_WORST_KEPT = 3.0


@dataclass
class Blend:
    """For one target."""

    shares: list[tuple[Trial, int, float]]
    """A trial, one of its settings, and the weight."""
    rows: np.ndarray
    errors: np.ndarray
    """For each of `rows`, from blends that were chosen without its group."""

    def apparent_errors(self, known: np.ndarray, columns: list[int]) -> np.ndarray:
        """The members' own held-out errors, blended: flattered by having been chosen on these rows."""
        return np.sum(
            [
                weight * trial.errors[setting][known][:, columns]
                for trial, setting, weight in self.shares
                if trial.errors is not None
            ],
            axis=0,
        )


def _resamples(groups: np.ndarray, samples: np.ndarray, rounds: int, seed: int) -> np.ndarray:
    """How often each round draws each row. Few groups are left out in turn, and the rest drawn by sample."""
    rng = np.random.default_rng(seed)
    group, sample = (np.unique(labels, return_inverse=True)[1] for labels in (groups, samples))
    few = group.max() < FEW_GROUPS
    unit = sample if few else group
    draws: np.ndarray = rng.poisson(1.0, (rounds, unit.max() + 1))[:, unit]
    # Every group is out at least once, and no round is empty.
    turns = min(rounds, group.max() + 1)
    out = group % turns == np.arange(rounds)[:, None] % turns
    if few:
        draws = draws + 0.25
    draws = np.where(out & (turns > 1), 0, draws)
    return np.where(draws.any(axis=1, keepdims=True), draws, ~out).astype(np.float32)


def _greedy(errors: np.ndarray, weights: np.ndarray, losses: np.ndarray, steps: int) -> np.ndarray:
    """Forward selection with replacement (Caruana et al.), kept as far as it improves."""
    counts, overlap, total = np.zeros(len(errors)), np.zeros(len(errors)), 0.0
    products: dict[int, np.ndarray] = {}
    best, best_loss = counts, np.inf
    for step in range(1, steps + 1):
        gains = 2 * overlap + losses
        pick = int(gains.argmin())
        total += gains[pick]
        counts[pick] += 1
        if total / step**2 < best_loss:
            best, best_loss = counts / step, total / step**2
        if pick not in products:
            products[pick] = errors @ (errors[pick] * weights)
        overlap += products[pick]
    return best


def _prune(errors: np.ndarray, shares: np.ndarray, most: int) -> np.ndarray:
    """Few members whose blend predicts almost as the full one does."""
    whole = shares @ errors
    gaps = errors - whole
    gram = gaps @ gaps.T
    kept = np.zeros(len(shares))
    kept[gram.diagonal().argmin()] = 1
    for _ in range(200):
        pull = gram @ kept
        left = kept @ pull
        span = np.maximum(gram.diagonal() - 2 * pull + left, 1e-300)
        steps = np.clip((left - pull) / span, 0, 1) * ((kept > 0) | ((kept > 0).sum() < most))
        pick = int((steps**2 * span * np.where(kept > 0, 4, 1)).argmax())
        if left <= 0.004 * (whole @ whole) or steps[pick] < 1e-3:
            break
        kept *= 1 - steps[pick]
        kept[pick] += steps[pick]
    kept[kept < 0.01] = 0
    return kept / kept.sum()


def choose_blend(
    trials: Sequence[Trial], data: Dataset, rows: np.ndarray, target: int, blend: bool, seed: int, rounds: int = ROUNDS
) -> Blend:
    """Each round chooses settings and weights anew on a resample of the groups, and predicts the rest."""
    columns = data.columns_of(target)
    known = np.flatnonzero(~np.isnan(data.y[rows, columns[0]]))
    rows = rows[known]
    part = slice(columns[0], columns[-1] + 1)
    stack = np.concatenate([trial.errors[:, :, part] for trial in trials if trial.errors is not None])
    stack = stack[:, known] if len(known) < stack.shape[1] else stack
    owners = [(trial, setting) for trial in trials for setting in range(len(trial.settings))]
    unit = np.float32(data.y[rows][:, part].std() or 1)
    stack /= unit
    squares = np.einsum("mnk,mnk->mn", stack, stack)
    squares[~(squares.sum(axis=1) < 1e25)] = 1e25
    if data.classes is None:
        # A model that fails wildly on one odd spectrum would win every round that leaves that spectrum out.
        totals = squares.sum(axis=1)
        squares[totals > _WORST_KEPT * totals.min()] = 1e25
    stack[squares[:, 0] >= 1e25] = 0
    flat = stack.reshape(len(stack), -1)
    ends = np.cumsum([len(trial.settings) for trial in trials])
    draws = _resamples(data.groups[rows], data.samples[rows], rounds, seed)
    losses = draws @ squares.T
    spans = zip(np.append(0, ends[:-1]), ends, strict=True)
    chosen = np.column_stack([start + losses[:, start:end].argmin(axis=1) for start, end in spans])
    shares, unseen, times = np.zeros(len(stack)), np.zeros(stack.shape[1:]), np.zeros(len(rows))
    for draw, loss, members in zip(draws, losses, chosen, strict=True):
        own = _greedy(flat[members], np.repeat(draw, len(columns)), loss[members], _STEPS if blend else 1)
        shares[members] += own / rounds
        out, used = draw == 0, own > 0
        # Averaging over rounds is part of a blend. A single model must not get that credit.
        out = out if blend else out & (times == 0)
        unseen[out] += (own[used] @ flat[members[used]]).reshape(unseen.shape)[out]
        times[out] += 1
    if blend:
        ever = np.flatnonzero(shares)
        shares[ever] = _prune(flat[ever].astype(float), shares[ever], max(8, min(16, 40 // len(data.targets))))
    else:
        shares = (np.arange(len(stack)) == squares.sum(axis=1).argmin()).astype(float)
    if not times.all():
        unseen[times == 0] = (shares @ flat).reshape(unseen.shape)[times == 0]
    members = [(*owners[i], float(shares[i])) for i in np.argsort(-shares, kind="stable") if shares[i] > 0]
    return Blend(members, rows, unseen / np.maximum(times, 1)[:, None] * unit)
