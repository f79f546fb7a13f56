"""Figures as text."""

import math
from typing import Any

from automl.model.summary import Estimate, Summary, Suspect
from automl.searching.trials import TrialLine
from automl.wording import counted, number

_FIGURES = {"RMSEP": "rmsep", "SEP": "sep", "bias": "bias", "slope": "slope", "R²": "r2", "RPD": "rpd"}


def score_text(line: TrialLine) -> str:
    by_target = line.scores.by_target if line.scores else {}
    return ", ".join(
        f"accuracy {own.accuracy:.1%}" if own.rmse is None else f"{name} RMSE {number(own.rmse)}"
        for name, own in by_target.items()
    )


def progress_text(seconds_left: float, trials: int, best: TrialLine | None) -> str:
    words = [f"{max(seconds_left, 0):.0f} s left"] if math.isfinite(seconds_left) else []
    return ", ".join([*words, counted(trials, "trial"), *([f"best single model: {score_text(best)}"] if best else [])])


def figures_text(own: Estimate, limits: bool = True) -> str:
    if "rmse" in own:
        span = f" (95%: {number(own['rmse_low'], 3)} to {number(own['rmse_high'], 3)})" if limits else ""
        return f"RMSE {number(own['rmse'])}{span}, R² {own['r2']:.3f}"
    span = f" (95%: {own['accuracy_low']:.1%} to {own['accuracy_high']:.1%})" if limits else ""
    return f"accuracy {own['accuracy']:.1%}{span}"


def expected_on(summary: Summary) -> str:
    """Return what the estimate is for."""
    return f"on a new batch, by '{summary['batch']}'" if "batch" in summary else "on new samples"


def about_model(summary: Summary) -> str:
    sizes = [counted(summary["rows"], "spectrum"), counted(summary["samples"], "sample")]
    return f"Model {summary['model']}: {sizes[0]} of {sizes[1]}, with {counted(summary['channels'], 'channel')}."


def headline(own: dict[str, Any]) -> str:
    """Return one target's figures as a line."""
    if "accuracy" in own:
        return f"accuracy {own['accuracy']:.1%}, balanced accuracy {own['balanced_accuracy']:.1%}"
    return ", ".join(f"{name} {number(own[key])}" for name, key in _FIGURES.items())


def refit_sentences(summary: Summary) -> list[str]:
    about = summary["refit"]
    how = "after a new search" if "trials" in summary else "with the same members and weights"
    found = [f"Fitted to {counted(summary['rows'], 'row')}, {about['old_rows']} of them old, {how}."]
    if "instruments" in about:
        found.append(about["instruments"])
    if absent := about["old_rows_absent"]:
        found.append(f"These files lack {counted(absent, 'old spectrum')}. To keep those, add their file to --data.")
    for reason, names in about["dropped"].items():
        found.append(f"Left out {counted(len(names), 'row')} {reason}: {', '.join(dict.fromkeys(names))}.")
    return found


def share_text(share: float | None) -> str:
    return "n/a" if share is None else f"{share:.1%}"


def value_text(value: float | str | None) -> str:
    return value if isinstance(value, str) else number(value)


def suspect_text(own: Suspect) -> str:
    given = f"{own['target']} {value_text(own['value'])}, predicted {value_text(own['predicted'])}"
    return f"{own['id']}: {given}. Likely cause: {own['cause']}."


def loss_name(classes: bool) -> str:
    return "log loss" if classes else "error relative to plain PLS"
