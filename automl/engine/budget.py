"""What trials cost, and how much time is left for them."""

import math
import time
from collections import defaultdict
from collections.abc import Sequence

from automl.engine.journal import Trial
from automl.plugin.slots import fold_cost, parts, uses_network
from automl.space.nodes import Candidate, Problem

_TORCH_IMPORT = 1.5


class Budget:
    """Without `seconds`, nothing here reads the clock."""

    def __init__(self, seconds: float | None, started: float, problem: Problem, trial_seconds: float | None) -> None:
        self.timed = seconds is not None
        self.total = seconds or math.inf
        self.started, self._problem, self._trial_seconds = started, problem, trial_seconds
        self.reserve = 0.6
        """Kept back for the blend, the refit and the report."""
        self._spent: dict[tuple[str, ...], list[float]] = defaultdict(lambda: [0.5, 0.5])

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self.started

    @property
    def left(self) -> float:
        """For trials."""
        return self.total - self.reserve - self.elapsed if self.timed else math.inf

    @property
    def overtime(self) -> float:
        """Until the whole command must be over."""
        return 1.07 * self.total + 1.5 - self.elapsed

    def allowance(self, network_only: bool = False) -> float:
        """For a trial that paces itself. With few folds, its refit takes as long again."""
        share = 0.07 if self._problem.rows < 1000 else 0.2
        return min(
            max(share * self.total * (1.6 if network_only else 1), 1.0), self.left / (1 + self._refit_share(True))
        )

    def nominal(self, candidate: Candidate) -> float:
        return fold_cost(candidate, self._problem) * self._problem.folds

    def expected(self, candidate: Candidate) -> float:
        measured, nominal = self._spent[self._family(candidate)]
        return self.nominal(candidate) * measured / nominal

    def learn(self, candidate: Candidate, seconds: float) -> None:
        if self.timed and not uses_network(candidate):
            spent = self._spent[self._family(candidate)]
            spent[:] = 0.8 * spent[0] + seconds, 0.8 * spent[1] + self.nominal(candidate)

    def fits(self, seconds: float, network: bool) -> bool:
        extra = _TORCH_IMPORT if network else 0
        return seconds * (1 + self._refit_share(network) / 2) + extra <= self.left and seconds <= 0.4 * self.total

    def limit(self, seconds: float) -> float:
        """When a trial that should take `seconds` is stopped."""
        return self._trial_seconds or max(3 * seconds + 2, 0.25 * self.total)

    def refit_seconds(self, trial: Trial, candidate: Candidate, outputs_share: float) -> float:
        if uses_network(candidate):
            return trial.line["seconds"] * self._refit_share(True)
        fewer_settings = min(1.0, self.nominal(candidate) / self.nominal(trial.candidate))
        return (
            max(trial.line["seconds"], self.nominal(trial.candidate) / 2)
            * self._refit_share(False)
            * fewer_settings
            * outputs_share
        )

    def keep_back(self, refits: Sequence[tuple[float, bool]], workers: int, other: float) -> None:
        """`refits` has the seconds of each, and whether it is a network."""
        seconds = [each for each, _ in refits] or [0]
        imports = _TORCH_IMPORT * any(network for _, network in refits)
        self.reserve = 0.5 + other + imports + max(sum(seconds) / workers, max(seconds))

    def network_pace(self, refits: Sequence[tuple[float, bool]], workers: int) -> float:
        """The share of their usual time that networks get in the refit, so that the rest fits in too."""
        networks = [seconds for seconds, network in refits if network] or [1.0]
        room = self.total - self.elapsed - _TORCH_IMPORT + 0.03 * self.total
        rest = sum(seconds for seconds, network in refits if not network)
        return max(0.4, min(1.0, (room - rest / workers) / (math.ceil(len(networks) / workers) * max(networks))))

    def _refit_share(self, network: bool) -> float:
        # A stack of folds trains in far less than the sum of its members' times.
        return max(1.2 / self._problem.folds, 0.35) if network else 1.5 / self._problem.folds

    @staticmethod
    def _family(candidate: Candidate) -> tuple[str, ...]:
        return tuple(part["model"] for part in parts(candidate))
