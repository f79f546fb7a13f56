"""The final fits that a search has asked for, each once."""

import concurrent.futures
from collections.abc import Sequence
from concurrent.futures import Future

from automl.data.dataset import Dataset
from automl.execution.jobs import Executor, JobResult
from automl.fitting.final import FinalFit
from automl.searching.assembly import FinishedFits, PlannedFit
from automl.searching.budget import Budget

_WAIT_SECONDS = 0.05
_HURRIED_SHARE = 0.7


class SubmittedFits:
    def __init__(self, data: Dataset, budget: Budget, executor: Executor) -> None:
        self._data, self._budget, self._executor = data, budget, executor
        self._by_key: dict[str, tuple[PlannedFit, Future[JobResult[FinalFit]]]] = {}
        self.hurried: set[str] = set()
        """The keys of the networks that were given clearly less time than their trials had."""

    @property
    def running(self) -> list[Future[JobResult[FinalFit]]]:
        return [future for _, future in self._by_key.values() if not future.done()]

    def submit(self, fits: Sequence[PlannedFit]) -> None:
        new = [fit for fit in fits if fit.key not in self._by_key]
        for fit, job in zip(new, self._budget.fit_jobs(new, self._executor.workers), strict=True):
            self._by_key[fit.key] = (fit, self._executor.submit(job))
            if job.allowed_seconds < _HURRIED_SHARE * job.expected_seconds:
                self.hurried.add(fit.key)

    def wait_a_moment(self) -> None:
        concurrent.futures.wait(self.running, _WAIT_SECONDS)

    def stop(self) -> None:
        """Cancel what has not ended, so that the results stand still."""
        self._executor.cancel_all()

    def result(self, fit: PlannedFit) -> JobResult[FinalFit] | None:
        """Return None for a fit that has not ended."""
        future = self._by_key[fit.key][1]
        return future.result() if future.done() and not future.cancelled() else None

    def finished(self) -> FinishedFits:
        """Return those that have ended well."""
        results = ((fit.task, self.result(fit)) for fit, _ in self._by_key.values())
        return FinishedFits(self._data, [(task, result.value) for task, result in results if result and result.value])
