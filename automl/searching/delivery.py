"""Fit the chosen members to all rows, and settle on blends of those that could be fitted."""

import concurrent.futures
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace

from automl.data.dataset import Dataset
from automl.errors import UserError, listing
from automl.execution.jobs import Executor, JobResult
from automl.fitting.final import Description, FinalFit
from automl.fitting.slots import model_of
from automl.fitting.validation import Validated
from automl.fitting.workspace import Workload
from automl.plugin.records import State
from automl.searching.assembly import FinishedFits, PlannedFit, domain_of, plan_fits
from automl.searching.budget import Budget
from automl.searching.trials import Trial, best_setting
from automl.selection.records import ChooseWeights, MemberKey, Selection, Share
from automl.selection.select import select
from automl.space.naming import label

# When time is up, the search still waits until this much of each blend's weight is fitted.
_ENOUGH_WEIGHT = 0.5
_WAIT_SECONDS = 0.05


@dataclass(frozen=True, eq=False, kw_only=True)
class Delivered:
    selections: list[Selection]
    plain: list[Selection]
    """The baseline's, chosen and scored as the blends are."""
    fits: FinishedFits
    domain: State
    descriptions: list[tuple[Trial, Description]]
    warnings: list[str]


def trials_to_describe(trials: Sequence[Trial], baseline: Trial) -> list[Trial]:
    """Return the best trial of the baseline's model, and of each strategy."""
    losses = {trial: trial.line.scores.loss for trial in (*trials, baseline) if trial.validated and trial.line.scores}
    best: dict[str, Trial] = {}
    for trial in sorted(losses, key=losses.__getitem__):
        model = model_of(trial.line.candidate)
        if model.kind == "strategy" or model.name == baseline.line.candidate["model"]:
            best.setdefault(model.name, trial)
    return list(best.values())


class Delivery:
    def __init__(
        self,
        *,
        data: Dataset,
        workload: Workload,
        rule: ChooseWeights,
        baseline: Validated,
        described: Sequence[Trial],
        budget: Budget,
        executor: Executor,
    ) -> None:
        self._data, self._workload, self._rule, self._baseline = data, workload, rule, baseline
        self._budget, self._executor = budget, executor
        self._described = {trial: self._fit_to_describe(trial) for trial in described}
        self._plain = self._select([baseline], replace(rule, blend=False))
        self._submitted: dict[str, tuple[PlannedFit, Future[JobResult[FinalFit]]]] = {}

    def planned_fits(self, trials: Sequence[Validated]) -> list[PlannedFit]:
        """Return the fits that would be needed if the search ended with these trials."""
        return self._fits_for(self._select(trials, self._rule))

    def deliver(self, trials: Sequence[Validated]) -> Delivered:
        pool, domain, warnings = list(trials) or [self._baseline], None, []
        while True:
            wanted = self._select(pool, self._rule)
            self._submit(self._fits_for(wanted))
            domain = domain or domain_of(self._data, self._workload)
            self._wait(wanted)
            failures = self._failures(wanted)
            warnings += [
                f"{label(share.candidate)} could not be fitted to all rows and is left out: {message}"
                for share, message in failures
            ]
            if not failures or (self._budget.fits_are_overdue and self._has_enough(wanted)):
                break
            if pool == [self._baseline]:
                raise UserError(f"No model could be fitted to all rows. {warnings[0]}")
            if not (pool := self._without(pool, [share for share, _ in failures])):
                pool = [self._baseline]
                warnings.append("No trial could be fitted to all rows, so the model is the baseline.")
        self._executor.cancel_all()
        fits = self._finished()
        warnings += self._about_late_members(wanted, fits)
        plain, whole = (
            self._plain,
            all(self._fitted_weight(own, target, fits) >= 1 for target, own in enumerate(wanted)),
        )
        if self._workload.plan.across_batches:
            # The baseline's figure must be for a new batch too, or be left out.
            comparable = all(self._fitted_weight(own, target, fits) for target, own in enumerate(plain))
            plain = self._select([self._baseline], replace(self._rule, blend=False), fits) if comparable else []
        if self._workload.plan.across_batches or not whole:
            wanted = self._select(pool, self._rule, fits)
        return Delivered(
            selections=wanted,
            plain=plain,
            fits=fits,
            domain=domain,
            descriptions=self._descriptions(),
            warnings=list(dict.fromkeys(warnings)),
        )

    def _select(
        self, trials: Sequence[Validated], rule: ChooseWeights, fits: FinishedFits | None = None
    ) -> list[Selection]:
        return select(trials, self._data, self._workload.plan, rule, fits.for_selection() if fits else None)

    def _fit_to_describe(self, trial: Trial) -> PlannedFit:
        assert trial.validated
        fit = PlannedFit.of(
            Share(trial.validated, best_setting(trial.validated, self._data), 0.0), 0, self._data, self._workload
        )
        return replace(fit, task=replace(fit.task, describe=True))

    def _fits_for(self, selections: Sequence[Selection]) -> list[PlannedFit]:
        """Return the fits in the order in which they matter: for the estimate, for the blends, for the report."""
        plain = plan_fits(self._plain, self._data, self._workload) if self._workload.plan.across_batches else []
        members = plan_fits(selections, self._data, self._workload)
        # Long jobs go first, so that the workers end together.
        members.sort(key=self._budget.fit_seconds, reverse=True)
        return list({fit.key: fit for fit in (*plain, *members, *self._described.values())}.values())

    def _submit(self, fits: Sequence[PlannedFit]) -> None:
        new = [fit for fit in fits if fit.key not in self._submitted]
        for fit, job in zip(new, self._budget.fit_jobs(new, self._executor.workers), strict=True):
            self._submitted[fit.key] = (fit, self._executor.submit(job))

    def _wait(self, selections: Sequence[Selection]) -> None:
        """Wait for all fits or, once time is up, for enough of each blend or for the last of its members."""
        members = [self._submitted[fit.key][1] for fit in plan_fits(selections, self._data, self._workload)]
        while running := [future for _, future in self._submitted.values() if not future.done()]:
            all_members_done = all(future.done() for future in members)
            if self._budget.fits_are_overdue and (all_members_done or self._has_enough(selections)):
                return
            concurrent.futures.wait(running, _WAIT_SECONDS)

    def _result(self, fit: PlannedFit) -> JobResult[FinalFit] | None:
        future = self._submitted[fit.key][1]
        return future.result() if future.done() and not future.cancelled() else None

    def _finished(self) -> FinishedFits:
        results = ((fit.task, self._result(fit)) for fit, _ in self._submitted.values())
        return FinishedFits(self._data, [(task, result.value) for task, result in results if result and result.value])

    @staticmethod
    def _fitted_weight(selection: Selection, target: int, fits: FinishedFits) -> float:
        missing = (own for own in selection.shares if MemberKey.of(own.candidate, target) not in fits.by_member)
        return round(1 - sum(share.weight for share in missing), 9)

    def _has_enough(self, selections: Sequence[Selection]) -> bool:
        fits = self._finished()
        return all(self._fitted_weight(own, target, fits) >= _ENOUGH_WEIGHT for target, own in enumerate(selections))

    def _member_results(self, selections: Sequence[Selection]) -> list[tuple[Share, JobResult[FinalFit] | None]]:
        return [
            (share, self._result(PlannedFit.of(share, target, self._data, self._workload)))
            for target, selection in enumerate(selections)
            for share in selection.shares
        ]

    def _failures(self, selections: Sequence[Selection]) -> list[tuple[Share, str]]:
        results = self._member_results(selections)
        return [(share, result.message) for share, result in results if result and result.value is None]

    def _without(self, pool: Sequence[Validated], failed: Sequence[Share]) -> list[Validated]:
        """Return the pool less these members' trials, and less their families if no fit of those has worked."""
        working = {task.candidate["model"] for task, _ in self._finished().by_member.values()}
        broken = {share.candidate["model"] for share in failed} - working
        trials = {share.trial for share in failed}
        return [trial for trial in pool if trial not in trials and trial.candidate["model"] not in broken]

    def _about_late_members(self, selections: Sequence[Selection], fits: FinishedFits) -> list[str]:
        late = dict.fromkeys(label(share.candidate) for share, result in self._member_results(selections) if not result)
        if not late:
            return []
        lost = 1 - min(self._fitted_weight(own, target, fits) for target, own in enumerate(selections))
        return [
            f"Members with up to {lost:.0%} of the blend's weight were not fitted in time and are left out: "
            f"{listing(late, 3)}. The estimate is for the rest. More --time would keep them."
        ]

    def _descriptions(self) -> list[tuple[Trial, Description]]:
        results = ((trial, self._result(fit)) for trial, fit in self._described.items())
        return [(trial, own.value.description) for trial, own in results if own and own.value and own.value.description]
