"""Run one job: validate a candidate on the search's folds, or fit it to all rows."""

import contextlib
import faulthandler
import importlib
import math
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from automl.data.dataset import Dataset
from automl.data.folds import Folds
from automl.data.layout import Layout
from automl.engine.describe import describe_fit, linear_slot
from automl.errors import Stopped
from automl.model.archive import as_saved
from automl.plugin.registry import registry
from automl.plugin.slots import calibrate, fit_slots, predict_slot, sweep_slot
from automl.plugin.training import Run, Training
from automl.plugin.view import View
from automl.space.nodes import Candidate
from automl.space.walk import identity

# A trial keeps about this many held-out outputs; with more, only its best settings.
_STORED_VALUES = 150_000
KILL_GRACE = 1.5
# With fewer rows, threads only slow the linear algebra down, often tenfold.
THREADED_ROWS = 3000


@dataclass(frozen=True)
class Job:
    number: int
    candidate: Candidate
    limit: float = math.inf
    """Seconds after which it is stopped."""
    allowance: float = math.inf
    """Seconds that a model that paces itself may take."""
    latest: float = math.inf
    """The wall-clock time by which such a model should be done, however late the job starts."""
    network: bool = False
    columns: list[int] | None = None
    """Given for a fit to all rows: the outputs to fit."""
    describe: bool = False


@dataclass
class Result:
    number: int
    status: str
    seconds: float = 0.0
    message: str = ""
    settings: list[dict[str, Any]] = field(default_factory=list)
    errors: np.ndarray | None = None
    """Held-out outputs less their targets: (settings, rows of the folds, outputs), NaN where there is no target."""
    curve: list[tuple[int, float]] = field(default_factory=list)
    fitted: dict[str, Any] | None = None
    description: dict[str, Any] | None = None
    worker: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Workload:
    """All that a worker needs besides the spectra."""

    y: np.ndarray
    classes: bool
    layout: Layout
    groups: np.ndarray
    samples: np.ndarray
    folds: Folds
    seed: int
    plugin_files: dict[str, str]
    packages: dict[tuple[str, str], str]

    @classmethod
    def of(cls, data: Dataset, folds: Folds, seed: int) -> "Workload":
        packages = {key: entry.package for key, entry in registry().entries.items()}
        return cls(
            data.y,
            data.classes is not None,
            data.layout,
            data.groups,
            data.samples,
            folds,
            seed,
            registry().files,
            packages,
        )

    def patterns(self) -> list[list[int]]:
        """The outputs, in sets that are known for the same rows."""
        sets: dict[bytes, list[int]] = {}
        for column, values in enumerate(self.y.T):
            sets.setdefault(np.isnan(values).tobytes(), []).append(column)
        return list(sets.values())

    def training(self, view: View, columns: list[int], rows: np.ndarray | None = None, **rest: Any) -> Training:
        rows = np.arange(len(self.y)) if rows is None else rows
        rows = rows[~np.isnan(self.y[rows, columns[0]])]
        y = self.y[np.ix_(rows, columns)]
        return Training(view, rows, y, self.classes, self.groups[rows], self.samples[rows], self.seed, **rest)


class Evaluator:
    """Lives as long as its worker, and so does its cache of transformed spectra and decompositions."""

    def __init__(self, x: np.ndarray, workload: Workload, device: str = "cpu", own_process: bool = True) -> None:
        x = np.asarray(x).view()
        x.flags.writeable = False
        self._view, self._work, self._device, self._own_process = (
            View(x, workload.layout),
            workload,
            device,
            own_process,
        )
        self._run = Run()
        for name, source in workload.plugin_files.items():
            if registry().files.get(name) != source:
                registry().add_source(name, source)

    def cancel(self) -> None:
        self._run.deadline = -math.inf

    def run(self, job: Job, on_progress: Callable[[int, float, str], None] | None = None) -> Result:
        start, result = time.monotonic(), Result(job.number, "ok")

        def progress(step: int, loss: float, scale: str) -> None:
            if not result.curve or step > result.curve[-1][0]:
                result.curve.append((step, loss))
                if on_progress:
                    on_progress(step, loss, f"{job.candidate['model']}/{scale}")

        aim = start + max(min(job.allowance, job.latest - time.time()), 0.3 * job.allowance)
        self._run = Run(self._device, start + job.limit, aim, progress)
        if self._own_process and math.isfinite(job.limit):
            # Ends the process even if a plugin hangs in C code, holding the interpreter.
            faulthandler.dump_traceback_later(job.limit + KILL_GRACE, exit=True, file=2)
        try:
            with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"), self._threads():
                self._check_plugins(job.candidate)
                (self._validate if job.columns is None else self._fit)(job, result)
        except Stopped as stop:
            result.status, result.message = "stopped", str(stop)
        except (Exception, SystemExit) as error:
            result.status, result.message = "failed", f"{type(error).__name__}: {error}"[:600]
        finally:
            if self._own_process:
                faulthandler.cancel_dump_traceback_later()
        result.seconds = time.monotonic() - start
        return result

    def _threads(self) -> contextlib.AbstractContextManager[Any]:
        """A worker's threads are set when it starts. In the caller's process, they are limited for the job alone."""
        if self._own_process or len(self._view.x) >= THREADED_ROWS:
            return contextlib.nullcontext()
        return _thread_pools().limit(limits=1, user_api="blas")

    def _check_plugins(self, candidate: Candidate) -> None:
        for key in self._work.packages.keys() - registry().entries.keys():
            if identity(dict([key]))[1:-1] in identity(candidate):
                package = self._work.packages[key]
                raise LookupError(f"the {key[0]} plugin '{key[1]}' is missing on this worker: install {package} there")

    def _validate(self, job: Job, result: Result, keep_all: bool = False) -> None:
        work, rows = self._work, self._work.folds.rows
        found: dict[str, tuple[dict[str, Any], np.ndarray]] = {}
        patterns, aim = work.patterns(), self._run.aim
        for place, columns in enumerate(patterns):
            self._run.aim = time.monotonic() + (aim - time.monotonic()) / (len(patterns) - place)
            known = ~np.isnan(work.y[:, columns[0]])
            folds = [
                work.training(self._view, columns, train, test=test[known[test]], run=self._run)
                for train, test in work.folds.splits
                if known[test].any()
            ]
            path, y = sweep_slot(job.candidate, folds), work.y[np.ix_(rows[known[rows]], columns)]
            if path.outputs.shape != (len(path.settings), *y.shape):
                raise ValueError(f"the outputs have shape {path.outputs.shape[1:]}, not {y.shape}")
            finite = np.flatnonzero((np.abs(path.outputs) < 1e18).all(axis=(1, 2)))
            if not len(finite):
                raise FloatingPointError("the predictions hold NaN or infinity")
            path = replace(path, settings=[path.settings[i] for i in finite], outputs=path.outputs[finite])
            path = calibrate(path, y) if work.classes else path
            errors = path.outputs - y
            for kept in range(len(errors)) if keep_all else _best_settings(errors, work.classes):
                blank = np.full((len(rows), work.y.shape[1]), np.nan, dtype=np.float32)
                _, stored = found.setdefault(identity(path.settings[kept]), (path.settings[kept], blank))
                stored[np.ix_(known[rows], columns)] = errors[kept]
        result.settings = [setting for setting, _ in found.values()]
        result.errors = np.array([errors for _, errors in found.values()])

    def _fit(self, job: Job, result: Result) -> None:
        assert job.columns is not None
        data = self._work.training(self._view, job.columns, run=self._run)
        fitted = fit_slots(job.candidate, [data])[0]
        if not np.isfinite(predict_slot(fitted, self._view.x[data.rows[:20]])).all():
            raise FloatingPointError("the predictions hold NaN or infinity")
        result.fitted = as_saved(fitted)
        if job.describe:
            result.description = describe_fit(fitted, data)
            if found := linear_slot(job.candidate):
                base = Result(0, "ok")
                self._validate(Job(0, found[1]), base, keep_all=True)
                about = {"base_slot": found[0], "base": job.candidate[found[0]]}
                result.description |= about | {"base_settings": base.settings, "base_errors": base.errors}


@cache
def _thread_pools() -> ThreadpoolController:
    importlib.import_module("scipy.linalg")  # only a library that is loaded can be found
    return ThreadpoolController()


def _best_settings(errors: np.ndarray, classes: bool) -> np.ndarray:
    squares = (errors**2).sum(axis=1)
    ranked = np.argsort(squares.sum(axis=1, keepdims=True) if classes else squares, axis=0, kind="stable")
    return np.unique(ranked[: max(3, _STORED_VALUES // errors[0].size)])
