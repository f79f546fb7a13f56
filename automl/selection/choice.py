"""Choose one target's blend, and measure that way of choosing on rows that it did not see."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from automl.data.bounds import target_bounds
from automl.data.dataset import Dataset
from automl.data.folds import Nesting, ValidationPlan
from automl.fitting.validation import NestedErrors, Validated
from automl.selection.blend import Pool, prune, resample, weights_by_round
from automl.selection.prices import Price, Prices
from automl.selection.records import ChooseWeights, Share
from automl.selection.ties import steadiest

# All targets together get about this many members, and each between the other two numbers.
_MEMBERS_IN_ALL, _FEWEST_MEMBERS, _MOST_MEMBERS = 40, 8, 16
# A block's blend is only scored, never delivered, so it can do with a share of the rounds.
_BLOCK_ROUNDS_SHARE = 0.4


@dataclass(frozen=True, eq=False)
class TargetRows:
    """The part of the trials' errors that is about one target."""

    data: Dataset
    plan: ValidationPlan
    target: int

    @cached_property
    def places(self) -> np.ndarray:
        """The folds' predictions that have a value to compare with."""
        return np.flatnonzero(self.data.known(self.target)[self.plan.folds.rows])

    @cached_property
    def rows(self) -> np.ndarray:
        return self.plan.folds.rows[self.places]

    @cached_property
    def outputs(self) -> slice:
        columns = self.data.columns_of(self.target)
        return slice(columns[0], columns[-1] + 1)

    @property
    def classes(self) -> bool:
        return self.data.classes is not None

    def y(self, rows: np.ndarray) -> np.ndarray:
        return self.data.y[rows, self.outputs]

    def pool(self, trial_errors: Sequence[np.ndarray], places: np.ndarray) -> Pool:
        unit = float(self.y(self.rows).std()) or 1.0
        return Pool.of([errors[:, :, self.outputs][:, places] for errors in trial_errors], unit, self.classes)

    def bounded(self, errors: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Return the errors that are left when predictions are kept within the target's bounds."""
        if self.classes:
            return errors
        low, high = target_bounds(self.data.y, self.data.targets)[self.target]
        return np.clip(errors, low - self.y(rows), high - self.y(rows))

    def member_errors(self, shares: Sequence[Share]) -> np.ndarray:
        """Return shape (members, rows, the target's outputs)."""
        return np.array([share.trial.errors[share.setting, self.places, self.outputs] for share in shares], dtype=float)

    def own_errors(self, shares: Sequence[Share]) -> np.ndarray:
        """Return the members' held-out errors, blended. They are flattered if the blend was chosen on them."""
        return np.tensordot([share.weight for share in shares], self.member_errors(shares), axes=1)


class BlendChoice:
    """The blend that a rule chooses among some trials."""

    def __init__(self, trials: Sequence[Validated], target: TargetRows, rule: ChooseWeights) -> None:
        self._trials, self._target, self._rule = trials, target, rule
        self._pool = target.pool([trial.errors for trial in trials], target.places)
        self._samples = len(np.unique(target.data.samples[target.rows]))
        self._draws = self._resample(target.rows, rule.rounds)
        self._rounds = weights_by_round(self._pool, self._draws, rule.blend, self._samples)
        most = int(np.clip(_MEMBERS_IN_ALL // len(target.data.targets), _FEWEST_MEMBERS, _MOST_MEMBERS))
        self._prices, self._tie_break = Prices(target.data), None
        if target.classes:
            self._tie_break = steadiest(trials, target.y(target.rows), most if rule.blend else 1, self._prices)
        self._weights, self._loss_factor = self._pool.single_best(), 1.0
        if rule.blend:
            self._weights, self._loss_factor = prune(self._pool, self._rounds.mean(axis=0), most, self._price)

    def _price(self, model: int) -> Price:
        trial, setting = self._pool.owner(model)
        return self._prices.of(Share(self._trials[trial], setting, 0.0).candidate)

    @property
    def shares(self) -> list[Share]:
        if self._tie_break:
            return self._tie_break
        shares = []
        for model in np.argsort(-self._weights, kind="stable")[: np.count_nonzero(self._weights)]:
            trial, setting = self._pool.owner(model)
            shares.append(Share(self._trials[trial], setting, float(self._weights[model])))
        return shares

    def unseen_errors(self) -> np.ndarray:
        """Return, for each of the target's rows, the error of a blend that was chosen without it."""
        nested = {trial: trial.nested for trial in self._trials if trial.nested}
        nesting = self._target.plan.nesting
        errors = self._nested_errors(nesting, nested) if nesting and nested else self._out_of_bag_errors()
        # Those blends were not held to a price.
        return errors if self._target.classes else errors * self._loss_factor

    def _resample(self, rows: np.ndarray, rounds: int) -> np.ndarray:
        data = self._target.data
        return resample(data.groups[rows], data.samples[rows], rounds, self._rule.seed)

    def _out_of_bag_errors(self) -> np.ndarray:
        """Score each row by the rounds that left it out (Tsamardinos et al.'s bootstrap bias correction).

        The errors that those rounds chose on come from models that were trained on the row. With many samples,
        one row moves them too little to matter.
        """
        total, times = np.zeros(self._pool.errors.shape[1:]), np.zeros(len(self._target.rows))
        for draw, weights in zip(self._draws, self._rounds, strict=True):
            # Averaging over rounds is part of a blend. A single model must not get that credit.
            out = (draw == 0) if self._rule.blend else (draw == 0) & (times == 0)
            total[out] += self._pool.blended(weights)[out]
            times[out] += 1
        total[times == 0] = self._pool.blended(self._weights)[times == 0]
        return total / np.maximum(times, 1)[:, None]

    def _nested_errors(self, nesting: Nesting, nested: dict[Validated, NestedErrors]) -> np.ndarray:
        """Score each block by a blend that was proposed, validated and chosen without it."""
        target, rule = self._target, self._rule
        errors = self._pool.blended(self._weights)
        known = target.data.known(target.target)[nesting.pairs.rows]
        for block in nesting.blocks:
            scored = nesting.block_of_row[target.rows] == block
            places = np.flatnonzero(known & (nesting.partner == block))
            if not (scored.any() and len(places)):
                continue
            blind = [own for trial, own in nested.items() if block in rule.blind_to.get(trial, ())]
            # In a search of a few trials, this block's driver may have had none that finished.
            blind = blind or list(nested.values())
            pool = target.pool([own.inner for own in blind], places)
            if rule.blend:
                draws = self._resample(nesting.pairs.rows[places], round(_BLOCK_ROUNDS_SHARE * rule.rounds))
                weights = weights_by_round(pool, draws, blend=True, samples=self._samples).mean(axis=0)
            else:
                weights = pool.single_best()
            errors[scored] = 0
            for model in np.flatnonzero(weights).tolist():
                trial, setting = pool.owner(model)
                errors[scored] += weights[model] * blind[trial].outer[setting, target.places[scored], target.outputs]
        return errors
