"""A trial as the journal holds it, and its scores."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from automl.data.dataset import Dataset
from automl.data.folds import QuickSplits, ValidationPlan
from automl.execution.jobs import Status
from automl.fitting.slots import calibrate
from automl.fitting.validation import Setting, Validated
from automl.model import metrics
from automl.plugin.records import Sweep
from automl.space.nodes import Candidate
from automl.space.walk import Answers

# Keeps the ratio of two errors finite where both are zero.
_TINY_ERROR = 1e-30


@dataclass(frozen=True, kw_only=True)
class TargetScore:
    """A trial's best setting for one target, with its RMSE or with its accuracy and log loss."""

    rmse: float | None = None
    accuracy: float | None = None
    log_loss: float | None = None
    setting: Setting

    @property
    def figures(self) -> dict[str, float]:
        return {name: value for name, value in vars(self).items() if isinstance(value, float)}


@dataclass(frozen=True, kw_only=True)
class Scores:
    loss: float
    """The mean RMSE relative to the baseline's, or the log loss."""
    deviation: float
    """The mean absolute error, or the share of wrong classes."""
    by_target: dict[str, TargetScore]


@dataclass(frozen=True, kw_only=True)
class Stage:
    """An audition's result. The lists have a figure for each copy of the driver, or None if it had no rows to score."""

    effort: float
    seconds: float
    losses: list[float | None]
    deviations: list[float | None]


@dataclass(frozen=True, kw_only=True)
class TrialLine:
    """A line of trials.jsonl."""

    number: int
    status: Status
    candidate: Candidate
    seconds: float
    """Of all its stages together."""
    at: float
    """When it ended, in seconds since its command began."""
    answers: Answers
    """The driver's answers to the space's decisions."""
    blind_to: int | None = None
    """With nested validation, the block that its driver never heard of."""
    message: str = ""
    curve: list[tuple[int, float]] = field(default_factory=list)
    worker: dict[str, Any] = field(default_factory=dict)
    scores: Scores | None = None
    """Only a trial that finished has them."""
    stages: list[Stage] = field(default_factory=list)
    """The auditions that came before the validation on all folds."""
    halted: bool = False
    """Whether it was stopped between two stages."""
    weight_count: int = 0
    """A network's size."""

    @property
    def validation_seconds(self) -> float:
        return self.seconds - sum(stage.seconds for stage in self.stages)

    def as_json(self) -> dict[str, Any]:
        optional = ("message", "curve", "worker", "stages", "halted", "weight_count")
        line: dict[str, Any] = vars(self) | {"stages": [vars(stage) for stage in self.stages]}
        line = {name: value for name, value in line.items() if name not in optional or value}
        if self.blind_to is None:
            del line["blind_to"]
        if scores := line.pop("scores"):
            by_target = {name: own.figures | {"setting": own.setting} for name, own in scores.by_target.items()}
            line |= {"loss": scores.loss, "deviation": scores.deviation, "scores": by_target}
        return line

    @classmethod
    def from_json(cls, line: dict[str, Any]) -> "TrialLine":
        line = line | {"status": Status(line["status"]), "stages": [Stage(**own) for own in line.get("stages", ())]}
        if "scores" in line:
            by_target = {name: TargetScore(**own) for name, own in line["scores"].items()}
            line["scores"] = Scores(loss=line.pop("loss"), deviation=line.pop("deviation"), by_target=by_target)
        return cls(**line)


@dataclass(eq=False)
class Trial:
    line: TrialLine
    validated: Validated | None
    """None if it did not finish, or if an earlier release validated it on other folds."""


@dataclass(frozen=True)
class Scorer:
    """Scores trials against a baseline, on the search's folds or without one block."""

    data: Dataset
    plan: ValidationPlan
    baseline: Validated

    def scores(self, trial: Validated, without_block: int | None = None) -> Scores:
        errors, y = self._errors(trial, without_block)
        return self._scores(trial, errors, y, self._errors(self.baseline, without_block)[0])

    @cached_property
    def quick(self) -> QuickSplits:
        return QuickSplits.of(self.plan)

    def stage(self, audition: Validated, effort: float, seconds: float) -> Stage:
        """Score an audition for each copy of the driver, on the rows that know nothing of that copy's block."""
        quick, nested, found = self.quick, self.baseline.nested, []
        reference = (nested.inner if nested else self.baseline.errors)[:, quick.places].astype(float)
        for block in self.plan.nesting.blocks if self.plan.nesting else [None]:
            own = np.arange(len(quick.places)) if block is None else np.flatnonzero(quick.partner == block)
            errors, y = audition.errors[:, own].astype(float), self.data.y[quick.folds.rows[own]]
            scorable = not np.isnan(y).all()
            if scorable and block is not None and self.data.classes is not None:
                # The audition's temperature has seen every block.
                errors = calibrate(Sweep(audition.settings, np.log(np.maximum(errors + y, _TINY_ERROR))), y).outputs - y
            found.append(self._scores(audition, errors, y, reference[:, own]) if scorable else None)
        return Stage(
            effort=effort,
            seconds=round(seconds, 4),
            losses=[scores.loss if scores else None for scores in found],
            deviations=[scores.deviation if scores else None for scores in found],
        )

    def _scores(self, trial: Validated, errors: np.ndarray, y: np.ndarray, reference: np.ndarray) -> Scores:
        if self.data.classes is not None:
            best = int((errors**2).sum(axis=(1, 2)).argmin())
            wrong, loss = float(metrics.losses(errors[best], y, True).mean()), metrics.log_loss(errors[best], y)
            score = TargetScore(accuracy=1 - wrong, log_loss=loss, setting=trial.settings[best])
            return Scores(loss=loss, deviation=wrong, by_target={self.data.targets[0]: score})
        by_target, ratios, deviations = {}, [], []
        for column, name in enumerate(self.data.targets):
            if not (known := ~np.isnan(y[:, column])).any():
                continue
            own = errors[:, known, column]
            rmse, plain = (np.sqrt((each**2).mean(axis=1)) for each in (own, reference[:, known, column]))
            best = int(np.nanargmin(rmse))
            by_target[name] = TargetScore(rmse=float(rmse[best]), setting=trial.settings[best])
            ratios.append((rmse[best] + _TINY_ERROR) / (np.nanmin(plain) + _TINY_ERROR))
            deviations.append(np.abs(own[best]).mean())
        return Scores(loss=float(np.mean(ratios)), deviation=float(np.mean(deviations)), by_target=by_target)

    def _errors(self, trial: Validated, without_block: int | None) -> tuple[np.ndarray, np.ndarray]:
        """Return the errors of every setting, and the targets that they are for."""
        if without_block is None:
            return trial.errors.astype(float), self.data.y[self.plan.folds.rows]
        nesting = self.plan.nesting
        assert nesting and trial.nested
        places = nesting.partner == without_block
        return trial.nested.inner[:, places].astype(float), self.data.y[nesting.pairs.rows[places]]
