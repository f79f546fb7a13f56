"""Refit a model that was transferred, whose files hold spectra of two instruments."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from automl.data.dataset import Dataset
from automl.fitting.state import digest
from automl.model import uncertainty
from automl.model.calibration import Calibration
from automl.model.domain.check import move_domain
from automl.model.summary import Estimate
from automl.searching.assembly import Calibrated, evidence_of
from automl.selection.records import HeldOut
from automl.wording import counted

# With fewer new samples of the second instrument, they can neither choose a way nor give an estimate.
_FEWEST_SAMPLES = 10


def refit_transferred(
    model: Calibration, data: Dataset, fitted: Callable[[Dataset, bool], Calibrated], searches: bool
) -> tuple[Calibrated, str]:
    """Return the new model for the second instrument, and in words how it was made.

    Either the correction is kept and applied to the second instrument's spectra, or all spectra are learned as they
    are. The new samples decide. `fitted` takes the data, and whether this is the fit that counts.
    """
    first = model.recipe.first_instrument
    # A model of format 1 does not say which of its spectra were the first instrument's.
    second = ~np.isin(data.digests, first["spectra"] if first else model.seen)
    new = ~np.isin(data.digests, model.seen)
    enough = len(np.unique(data.samples[new])) >= _FEWEST_SAMPLES
    ways = [_corrected(model, data, second)] if first and not second.all() else []
    ways += [data] if enough or not ways else []
    trials = [fitted(way, False) for way in ways] if len(ways) > 1 else []
    best = int(np.argmin([_loss(own, new) for own in trials])) if trials else 0
    calibrated = trials[best] if trials and not searches else fitted(ways[best], True)

    how = f"Taken as the second instrument's: {counted(int(second.sum()), 'row')} that did not train the first model. "
    if ways[best] is data:
        how += "All spectra are learned as they were measured, and the correction is dropped."
    else:
        how += "The correction is kept: it is applied to their spectra, and its slope and bias to the others' values."
        _keep_correction(model, calibrated.model, data.x[second].astype(float))
    _estimate_for_second(model, calibrated, new)
    return calibrated, how


def _corrected(model: Calibration, data: Dataset, second: np.ndarray) -> Dataset:
    first, x, y = model.recipe.first_instrument, data.x.copy(), data.y.copy()
    assert first
    x[second] = model.standardised(x[second].astype(float))
    if not data.classes:
        y[~second] = y[~second] * first["slope"] + first["bias"]
    return replace(data, x=x, y=y)


def _of_rows(held_out: HeldOut, rows: np.ndarray) -> HeldOut:
    return HeldOut(held_out.rows[rows[held_out.rows]], held_out.errors[rows[held_out.rows]])


def _loss(calibrated: Calibrated, rows: np.ndarray) -> float:
    held = [_of_rows(selection.held_out, rows).errors for selection in calibrated.selections]
    return sum(float(np.log((errors**2).mean() + 1e-300)) for errors in held if len(errors))


def _keep_correction(old: Calibration, new: Calibration, spectra: np.ndarray) -> None:
    """The members now predict on the second instrument's scale, so only the part for the spectra is left."""
    new.transfers = [transfer | {"slope": 1.0, "bias": 0.0} for transfer in old.transfers]
    new.recipe = replace(new.recipe, first_instrument=old.recipe.first_instrument)
    new.summary["model"] = f"automl-{digest([new.name, new.transfers])[:8]}"
    if len(spectra):
        new.domain = move_domain(new.domain, spectra, old.standardised(spectra))
    else:
        new.domain = old.domain


def _estimate_for_second(old: Calibration, calibrated: Calibrated, new: np.ndarray) -> None:
    """The first instrument's rows would flatter it. With too few others, it is no better than the transfer's."""
    model, data, classes = calibrated.model, calibrated.data, calibrated.data.classes is not None
    for target, (name, selection) in enumerate(zip(data.targets, calibrated.selections, strict=True)):
        own, overall = _of_rows(selection.held_out, new), selection.estimate
        samples, y = data.samples[own.rows], data.y[own.rows][:, data.columns_of(target)]
        if len(np.unique(samples)) >= _FEWEST_SAMPLES:
            estimate = uncertainty.estimate(own.errors, y, samples, classes=classes)
            model.summary["validation"] = (
                f"{calibrated.plan.description}, scored on the second instrument's new samples"
            )
            assert model.held_out
            model.held_out[target] = evidence_of(own, target, data)
        else:
            estimate = max(overall, old.estimate[name], key=_error)
            model.summary["warnings"].append(
                f"Fewer than {_FEWEST_SAMPLES} new samples have a value of {name}, so the estimate for the second "
                "instrument cannot be lower than the transfer's."
            )
        model.summary["estimate"][name] = estimate
        if model.half_widths is not None and overall["rmse"]:
            model.half_widths[target] *= estimate["rmse"] / overall["rmse"]
    for outdated in ("batch", "within_batch", "estimate_with_set_aside", "baseline", "best_pls"):
        model.summary.pop(outdated, None)  # type: ignore[misc]


def _error(estimate: Estimate) -> float:
    return estimate["rmse"] if "rmse" in estimate else 1 - estimate["accuracy"]
