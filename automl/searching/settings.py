"""How a search is run, and who hears of its progress."""

import math
from dataclasses import dataclass

from automl.errors import UserError, choose
from automl.execution.inline import THREADED_ROWS
from automl.execution.jobs import Resources
from automl.processes import cores
from automl.searching.trials import TrialLine
from automl.tracking.links import TrialsLink

EXECUTORS = ("auto", "ray", "local", "inline")
DEFAULT_SECONDS = 60.0
_MOST_WORKERS = 16
# A search is over before Ray is up if it has fewer seconds than this, or its trials see fewer values in all.
_BRIEF_SECONDS, _BRIEF_VALUES = 20, 5_000_000
# However small the data, a trial takes as long as one on this many values.
_LEAST_TRIAL_VALUES = 100_000


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The fields are the options of `automl search`."""

    title: str
    seconds: float | None
    trials: int | None
    seed: int = 0
    space: str = "default"
    driver: str = "bayes"
    executor: str = "auto"
    workers: int | None = None
    blend: bool = True
    resume: bool = False
    track: bool = False
    trial_seconds: float | None = None
    ray_address: str | None = None
    gpus: int | None = None
    gpus_per_trial: float | None = None

    def __post_init__(self) -> None:
        positive = {
            "--time": self.seconds,
            "--trials": self.trials,
            "--workers": self.workers,
            "--trial-time": self.trial_seconds,
        }
        for option, value in positive.items():
            if value is not None and not 0 < value < math.inf:
                raise UserError(f"{option} must be above 0, not {value:g}.")
        if not 0 <= self.seed < 2**31:
            raise UserError(f"--seed must be from 0 to {2**31 - 1}.")
        if (self.gpus or 0) < 0 or not 0 <= (self.gpus_per_trial or 0) <= 1:
            raise UserError("--gpus must be 0 or more, and --gpus-per-trial from 0 to 1.")
        if choose(self.executor, EXECUTORS, "executor") not in ("auto", "ray") and self.ray_address:
            raise UserError("--ray-address needs the ray executor.")

    def executor_for(self, values: int) -> str:
        """Return the executor's name. `auto` is Ray, unless the search would be over before Ray is up."""
        if (executor := choose(self.executor, EXECUTORS, "executor")) != "auto":
            return executor
        little_time = (self.seconds or math.inf) < _BRIEF_SECONDS
        few_trials = (self.trials or math.inf) * max(values, _LEAST_TRIAL_VALUES) <= _BRIEF_VALUES
        return "local" if (little_time or few_trials) and not self.ray_address else "ray"

    def resources(self, rows: int) -> Resources:
        workers = self.workers or min(cores(), _MOST_WORKERS)
        return Resources(
            workers=workers,
            threads=max(1, cores() // workers) if rows >= THREADED_ROWS else 1,
            ray_address=self.ray_address,
            all_cluster_cpus=bool(self.ray_address) and not self.workers,
            gpus=self.gpus,
            gpus_per_trial=self.gpus_per_trial,
        )


class Listener:
    """Says nothing. The command line has one that prints."""

    def say(self, text: str) -> None:
        pass

    def progress(self, seconds_left: float, trials: int, best: TrialLine | None) -> None:
        pass

    def end_of_trials(self) -> None:
        pass

    def tracked(self, link: TrialsLink) -> None:
        pass
