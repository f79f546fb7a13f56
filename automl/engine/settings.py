"""How a search is run, and who hears of its progress."""

import math
from dataclasses import dataclass

from automl.engine.child import cores
from automl.engine.executors import Resources
from automl.engine.journal import Trial
from automl.engine.trial import THREADED_ROWS
from automl.errors import UserError, choose

EXECUTORS = ("auto", "ray", "local", "inline")


@dataclass(frozen=True)
class Settings:
    title: str = "search"
    seconds: float | None = 60.0
    trials: int | None = None
    seed: int = 0
    space: str = "default"
    driver: str = "bayes"
    executor: str = "auto"
    workers: int | None = None
    blend: bool = True
    resume: bool = False
    track: bool = True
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
        share = self.gpus_per_trial or 0
        if (self.gpus or 0) < 0 or not 0 <= share <= 1:
            raise UserError("--gpus must be 0 or more, and --gpus-per-trial from 0 to 1.")
        if choose(self.executor, EXECUTORS, "executor") not in ("auto", "ray") and self.ray_address:
            raise UserError("--ray-address needs the ray executor.")

    def executor_for(self, values: int) -> str:
        """`auto` is Ray, unless the search would be over before Ray is up."""
        if (executor := choose(self.executor, EXECUTORS, "executor")) != "auto":
            return executor
        brief = (self.seconds or math.inf) < 20 or (self.trials or math.inf) * max(values, 100_000) <= 5_000_000
        return "local" if brief and not self.ray_address else "ray"

    def resources(self, rows: int) -> Resources:
        workers = self.workers or min(cores(), 16)
        threads = max(1, cores() // workers) if rows >= THREADED_ROWS else 1
        whole_cluster = bool(self.ray_address) and not self.workers
        return Resources(workers, self.ray_address, self.gpus, self.gpus_per_trial, whole_cluster, threads)


class Listener:
    """Says nothing. The command line has one that prints."""

    def say(self, text: str) -> None:
        pass

    def progress(self, seconds_left: float, trials: int, best: Trial | None) -> None:
        pass

    def end_of_trials(self) -> None:
        pass
