"""What selection is asked for, and what it answers."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from automl.fitting.validation import Validated
from automl.model.summary import Estimate
from automl.space.nodes import Candidate
from automl.space.walk import identity

ROUNDS = 60


class MemberKey(NamedTuple):
    """Names a candidate, with its setting written in, as a model of one target."""

    candidate: str
    target: int

    @classmethod
    def of(cls, candidate: Candidate, target: int) -> "MemberKey":
        return cls(identity(candidate), target)


FittedMembers = Mapping[MemberKey, np.ndarray | None]
"""The members that were fitted to all rows, each with its errors across batches if the plan has those."""


@dataclass(frozen=True)
class Share:
    """One setting of a trial, with its weight in a blend."""

    trial: Validated
    setting: int
    weight: float

    @property
    def candidate(self) -> Candidate:
        return self.trial.candidate | self.trial.settings[self.setting]


@dataclass(frozen=True)
class Optimism:
    """By how much a blend's own held-out errors are flattered, because it was chosen on them."""

    factor: float = 1.0
    """For values: the honest RMSE over the blend's own."""
    hidden_mistakes: float = 0.0
    """For classes: the honest share of wrong rows, less the blend's own."""


@dataclass(frozen=True, kw_only=True)
class ChooseWeights:
    """The rule of a search."""

    blend: bool
    """False for the single best setting."""
    seed: int
    rounds: int = ROUNDS
    blind_to: Mapping[Validated, Collection[int]] = field(default_factory=dict)
    """With nesting: for each trial, the blocks that had no part in its being proposed."""


@dataclass(frozen=True, eq=False, kw_only=True)
class KeepWeights:
    """The rule of a refit."""

    weights: np.ndarray
    """Shape (trials, targets)."""
    optimism: Sequence[Optimism]
    """For each target, as the search measured it."""
    chosen_on: np.ndarray
    """For each row, whether the search had it. Only those rows' errors are flattered."""


@dataclass(frozen=True, eq=False)
class HeldOut:
    """One target's errors on rows that played no part in fitting or choosing. A row may come more than once."""

    rows: np.ndarray
    errors: np.ndarray
    """Shape (rows, the target's outputs)."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Selection:
    """One target's blend, and what to expect of it."""

    shares: list[Share]
    """The heaviest first."""
    held_out: HeldOut
    """The errors behind the estimate: for a new batch, where there are batches."""
    estimate: Estimate
    within_batch: Estimate | None
    """For new samples of the known batches, where that is measured too."""
    member_errors: np.ndarray
    """Shape (shares, held-out rows, outputs). They are flattered, as the members were chosen on them."""
    spreads: np.ndarray
    """For each held-out row, the weighted standard deviation of the members' predictions."""
    batches: np.ndarray | None
    """For each held-out row, its batch, if the estimate is for a new one."""
    optimism: Optimism
