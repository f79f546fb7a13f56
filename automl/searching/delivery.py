"""Fit the chosen members to all rows, and settle on blends of those that could be fitted."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from automl.data.dataset import Dataset
from automl.errors import UserError, listing
from automl.execution.jobs import Executor, JobResult
from automl.fitting.final import FinalFit
from automl.fitting.validation import Validated
from automl.fitting.workspace import Workload
from automl.searching.assembly import FinishedFits, PlannedFit, plan_fits
from automl.searching.budget import Budget
from automl.searching.final_fits import SubmittedFits
from automl.selection.records import ChooseWeights, MemberKey, Selection, Share
from automl.selection.select import select
from automl.space.naming import label

# When time is up, the search still waits until this much of each blend's weight is fitted.
_ENOUGH_WEIGHT = 0.5
_NAMED_MEMBERS = 3
# Hurried networks with less weight than this hardly move the error.
_NOTABLE_WEIGHT = 0.2


@dataclass(frozen=True, eq=False, kw_only=True)
class Delivered:
    selections: list[Selection]
    plain: list[Selection]
    """The baseline's, chosen and scored as the blends are."""
    preprocessed: list[Selection]
    """The same for the baseline's model with the best preprocessing, if any was tried."""
    fits: FinishedFits
    warnings: list[str]


class Delivery:
    def __init__(
        self,
        *,
        data: Dataset,
        workload: Workload,
        rule: ChooseWeights,
        baseline: Validated,
        budget: Budget,
        executor: Executor,
    ) -> None:
        self._data, self._workload, self._baseline, self._budget = data, workload, baseline, budget
        self._rule, self._plain_rule = rule, replace(rule, blend=False)
        self._across_batches = workload.plan.across_batches is not None
        self._plain = self._select([baseline], self._plain_rule)
        self._preprocessed: list[Selection] = []
        self._fits = SubmittedFits(data, budget, executor)

    def planned_fits(self, trials: Sequence[Validated]) -> list[PlannedFit]:
        """Return the fits that would be needed if the search ended with these trials."""
        self._choose_preprocessed(trials)
        return self._fits_for(self._select(trials, self._rule))

    def deliver(self, trials: Sequence[Validated]) -> Delivered:
        pool, warnings = list(trials) or [self._baseline], list[str]()
        own_kind = self._choose_preprocessed(trials)
        wanted = self._choose_and_submit(pool)
        self._wait(wanted)
        while (failed := self._failed(wanted)) and not (self._budget.fits_are_overdue and self._has_enough(wanted)):
            warnings += _about_failures(failed)
            if pool == [self._baseline]:
                raise UserError(f"No model could be fitted to all rows. {warnings[0]}")
            if not (pool := self._without(pool, list(failed))):
                pool = [self._baseline]
                warnings.append("No trial could be fitted to all rows, so the model is the baseline.")
            wanted = self._choose_and_submit(pool)
            self._wait(wanted)

        self._fits.stop()
        fits = self._fits.finished()
        warnings += _about_failures(self._failed(wanted)) + self._about_late_members(wanted)
        final = self._missing_weight(wanted) == 0 and not self._across_batches
        selections = wanted if final else self._select(pool, self._rule, fits)
        warnings += self._about_hurried_members(selections)
        return Delivered(
            selections=selections,
            plain=self._final(self._plain, [self._baseline], fits),
            preprocessed=self._final(self._preprocessed, own_kind, fits),
            fits=fits,
            warnings=list(dict.fromkeys(warnings)),
        )

    def _select(
        self, trials: Sequence[Validated], rule: ChooseWeights, fits: FinishedFits | None = None
    ) -> list[Selection]:
        return select(trials, self._data, self._workload.plan, rule, fits.for_selection() if fits else None)

    def _choose_and_submit(self, pool: Sequence[Validated]) -> list[Selection]:
        wanted = self._select(pool, self._rule)
        self._fits.submit(self._fits_for(wanted))
        return wanted

    def _choose_preprocessed(self, trials: Sequence[Validated]) -> list[Validated]:
        """Choose among the trials of the baseline's own model, and return those."""
        own_kind = [trial for trial in trials if trial.candidate["model"] == self._baseline.candidate["model"]]
        if any(trial.candidate["transforms"] for trial in own_kind):
            self._preprocessed = self._select(own_kind, self._plain_rule)
        return own_kind

    def _final(self, rival: list[Selection], trials: Sequence[Validated], fits: FinishedFits) -> list[Selection]:
        """With batches, a rival's figure must be for a new batch too, or be left out."""
        if not (self._across_batches and rival):
            return rival
        return [] if self._missing_weight(rival) else self._select(trials, self._plain_rule, fits)

    def _fits_for(self, selections: Sequence[Selection]) -> list[PlannedFit]:
        """Return the fits for the rivals' figures, and then those for the blends."""
        rivals = (self._plain, self._preprocessed) if self._across_batches else ()
        plain = [fit for rival in rivals for fit in plan_fits(rival, self._data, self._workload)]
        members = plan_fits(selections, self._data, self._workload)
        # Long jobs go first, so that the workers end together.
        members.sort(key=self._budget.fit_seconds, reverse=True)
        return list({fit.key: fit for fit in (*plain, *members)}.values())

    def _wait(self, selections: Sequence[Selection]) -> None:
        """Wait for all fits or, once time is up, for enough of each blend or for the last of its members."""
        while self._fits.running:
            enough = self._budget.fits_are_overdue and (not self._late(selections) or self._has_enough(selections))
            if enough and not (self._across_batches and self._late(self._plain)):
                return
            self._fits.wait_a_moment()

    def _results(self, selections: Sequence[Selection]) -> Iterator[tuple[Share, JobResult[FinalFit] | None]]:
        for target, selection in enumerate(selections):
            for share in selection.shares:
                yield share, self._fits.result(PlannedFit.of(share, target, self._data, self._workload))

    def _late(self, selections: Sequence[Selection]) -> list[Share]:
        return [share for share, result in self._results(selections) if result is None]

    def _failed(self, selections: Sequence[Selection]) -> dict[Share, str]:
        return {share: result.message for share, result in self._results(selections) if result and not result.value}

    def _missing_weight(self, selections: Sequence[Selection]) -> float:
        """Return the weight of the members that are not fitted, in the blend that lacks most."""
        fitted = self._fits.finished().by_member
        return max(
            sum(share.weight for share in selection.shares if MemberKey.of(share.candidate, target) not in fitted)
            for target, selection in enumerate(selections)
        )

    def _has_enough(self, selections: Sequence[Selection]) -> bool:
        return 1 - self._missing_weight(selections) >= _ENOUGH_WEIGHT

    def _without(self, pool: Sequence[Validated], failed: Sequence[Share]) -> list[Validated]:
        """Return the pool less these members' trials, and less their families if no fit of those has worked."""
        working = {task.candidate["model"] for task, _ in self._fits.finished().by_member.values()}
        broken = {share.candidate["model"] for share in failed} - working
        trials = {share.trial for share in failed}
        return [trial for trial in pool if trial not in trials and trial.candidate["model"] not in broken]

    def _about_late_members(self, selections: Sequence[Selection]) -> list[str]:
        if not (late := dict.fromkeys(label(share.candidate) for share in self._late(selections))):
            return []
        return [
            f"Members with up to {self._missing_weight(selections):.0%} of the blend's weight were not fitted in time "
            f"and are left out: {listing(late, _NAMED_MEMBERS)}. The estimate is for the rest. "
            "More --time would keep them."
        ]

    def _about_hurried_members(self, selections: Sequence[Selection]) -> list[str]:
        weights = np.zeros(len(selections))
        for target, selection in enumerate(selections):
            for share in selection.shares:
                if PlannedFit.of(share, target, self._data, self._workload).key in self._fits.hurried:
                    weights[target] += share.weight
        if weights.max() < _NOTABLE_WEIGHT:
            return []
        return [
            f"Networks with up to {weights.max():.0%} of the blend's weight had less time for their final fit than in "
            "validation, so the error may be above the estimate. Give the search more --time."
        ]


def _about_failures(failed: Mapping[Share, str]) -> list[str]:
    by_reason: dict[str, dict[str, None]] = {}
    for share, message in failed.items():
        by_reason.setdefault(message, {})[label(share.candidate)] = None
    return [
        f"{listing(names, _NAMED_MEMBERS)} could not be fitted to all rows and is left out: {message}"
        for message, names in by_reason.items()
    ]
