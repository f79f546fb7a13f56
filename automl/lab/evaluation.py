"""Score a model on rows with known lab values, and compare it with another."""

from collections.abc import Mapping
from typing import Any, TypedDict

import numpy as np

from automl.errors import UserError
from automl.lab import acceptance
from automl.lab.checked import Checked
from automl.model import metrics
from automl.model.calibration import Calibration
from automl.selection.verdicts import compare_losses
from automl.wording import chance, counted, number

_WORST_MISSES = 10


class Miss(TypedDict):
    id: str
    reference: float | str
    predicted: float | str
    reason: str
    """Why its spectrum is outside the domain, if it is."""


class Duel(TypedDict):
    """Two models' RMSEP or accuracy on the same samples."""

    samples: int
    ours: float
    theirs: float
    p_value: float
    better: str | None
    """The better model's name, unless the difference could be chance."""
    text: str


def figures_of(checked: Checked, lab_errors: Mapping[str, float] | None = None) -> dict[str, Any]:
    """Return figures and verdicts for each target. Rows of the training data count apart."""
    model = checked.model
    if not checked.known.any():
        raise UserError(f"No row has a value for {', '.join(model.targets)}.")
    new, in_training = {}, {}
    for target, name in enumerate(model.targets):
        if len(rows := checked.new_rows(target)):
            verdicts = _verdicts(checked, target, rows, (lab_errors or {}).get(name))
            judged = {"verdict": acceptance.conclusion(verdicts), "verdicts": verdicts}
            new[name] = _figures(checked, target, rows) | judged | {"worst": _worst(checked, target, rows)}
        if len(rows := np.flatnonzero(checked.known[:, target] & checked.seen)):
            in_training[name] = _figures(checked, target, rows)
    return {
        "model": model.name,
        "rows": len(checked.ids),
        "rows_in_training": int(checked.seen.sum()),
        "rows_out_of_domain": int((checked.assessed.doubts.distances > 1).sum()),
        "targets": new,
        "in_training": in_training,
        "notes": checked.notes,
    }


def _figures(checked: Checked, target: int, rows: np.ndarray) -> dict[str, Any]:
    predicted, reference = checked.predicted[rows, target], checked.reference[rows, target]
    if checked.model.classes is not None:
        return metrics.class_figures(predicted, reference, checked.samples[rows], checked.model.classes)
    assert checked.assessed.limits
    low, high = (ends[rows, target] for ends in checked.assessed.limits)
    coverage = float(((low <= reference) & (reference <= high)).mean())
    return metrics.regression_figures(predicted, reference, checked.samples[rows]) | {"coverage": coverage}


def calibration_samples(model: Calibration, target: int) -> int:
    """Return the number of samples that the model's estimate rests on."""
    return len(np.unique(model.held_out[target]["samples"])) if model.held_out else model.summary["samples"]


def _verdicts(checked: Checked, target: int, rows: np.ndarray, lab_error: float | None) -> list[acceptance.Verdict]:
    model, samples = checked.model, checked.samples[rows]
    estimate, count = model.estimate[model.targets[target]], calibration_samples(model, target)
    if model.classes:
        wrong = checked.losses(target)[rows]
        return acceptance.about_classes(wrong, samples, calibration=estimate, calibration_samples=count)
    predicted, reference = checked.predicted[rows, target], checked.reference[rows, target]
    return acceptance.about_values(
        predicted, reference, samples, calibration=estimate, calibration_samples=count, lab_error=lab_error
    )


def _worst(checked: Checked, target: int, rows: np.ndarray) -> list[Miss]:
    """Return the worst scan of each of the worst samples. A wrong class is worse the surer the model was."""
    sizes = checked.losses(target) * (checked.assessed.outputs.max(axis=1) if checked.model.classes else 1)
    rows = rows[np.argsort(-sizes[rows], kind="stable")]
    rows = rows[np.sort(np.unique(checked.samples[rows], return_index=True)[1])][:_WORST_MISSES]
    predicted, reasons = checked.predicted[:, target], checked.assessed.doubts.reasons()
    return [
        Miss(
            id=checked.ids[row],
            reference=checked.reference[row, target].item(),
            predicted=predicted[row].item(),
            reason=reasons[row],
        )
        for row in rows[sizes[rows] > 0]
    ]


def shared_targets(ours: Calibration, theirs: Calibration) -> list[str]:
    names = [name for name in ours.targets if name in theirs.targets]
    if not names or (ours.classes is None) != (theirs.classes is None):
        raise UserError(
            f"The two models predict different things: {', '.join(ours.targets)} ({ours.summary['task']}) and "
            f"{', '.join(theirs.targets)} ({theirs.summary['task']})."
        )
    return names


def compare_models(ours: Checked, theirs: Checked) -> dict[str, Any]:
    """Return a paired test for each target, on the samples that neither model was trained on."""
    trained_on = np.isin(ours.samples, ours.samples[ours.seen | theirs.seen])
    duels = {}
    for name in shared_targets(ours.model, theirs.model):
        target, their_target = ours.model.targets.index(name), theirs.model.targets.index(name)
        rows = ours.known[:, target] & theirs.known[:, their_target] & ~trained_on
        if not rows.any():
            raise UserError(f"Every sample with a value of {name} trained one of the two models. Compare on new ones.")
        losses = ours.losses(target)[rows], theirs.losses(their_target)[rows]
        duels[name] = _duel(ours.model, theirs.model, *losses, samples=ours.samples[rows])
    return {"model": theirs.model.name, "rows_in_training": int(trained_on.sum()), "targets": duels}


def _duel(
    ours: Calibration, theirs: Calibration, our_losses: np.ndarray, their_losses: np.ndarray, samples: np.ndarray
) -> Duel:
    test, means = compare_losses(our_losses, their_losses, samples), np.array([our_losses.mean(), their_losses.mean()])
    our_figure, their_figure = (1 - means if ours.classes else np.sqrt(means)).tolist()
    figures = f"RMSEP {number(our_figure)} against {number(their_figure)}"
    if ours.classes:
        figures = f"Accuracy {our_figure:.1%} against {their_figure:.1%}"
    better = (ours if test.better else theirs).name if test.significant else None
    judged = f"{better} is better, by more than chance" if better else "the difference could be chance"
    text = f"{figures} for {theirs.name}, on {counted(test.units, 'sample')}: {judged} ({chance(test.p_value)})."
    return Duel(
        samples=test.units, ours=our_figure, theirs=their_figure, p_value=test.p_value, better=better, text=text
    )
