"""Adapt a calibration to another instrument from a few samples."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from automl.data import replicates
from automl.data.dataset import spectrum_digests
from automl.data.folds import split_groups
from automl.data.groups import links_by_id
from automl.data.labels import match_spellings, respelt
from automl.data.prepare import row_ids
from automl.data.summary_rows import without_summary_rows
from automl.data.table import Table
from automl.data.targets import read_targets
from automl.errors import UserError, listing
from automl.fitting.state import digest
from automl.lab.checked import Checked
from automl.model import uncertainty
from automl.model.calibration import Assessment, Calibration
from automl.model.domain.check import move_domain
from automl.model.predictions import id_of
from automl.model.standardise import fit_standardisation, standardise
from automl.model.summary import Estimate, Summary
from automl.plugin.records import State
from automl.selection.verdicts import LEAST_EXPLAINED

MIN_SAMPLES = 4
_NO_CHANGE: State = {"slope": 1.0, "bias": 0.0}
# What is tried; `fit_standardisation` says what each means.
_WINDOWS, _KEPT_SHARES, _PENALTIES = (0, 1, 7), (1.0, 0.5, 0.2), (1e-2, 1e-3, 1e-4, 1e-5, 1e-6)
_FOLDS = 10


def _pair(
    model: Calibration, new: Table, old: Table, x_old: np.ndarray, notes: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows of `new` that have a partner, and each one's spectrum on the first instrument."""
    ours, theirs = id_of(model, new), id_of(model, old)
    if not (ours and theirs):
        if len(new) != len(old):
            raise UserError(f"The files have {len(new)} and {len(old)} rows, and no ids on both sides to pair them by.")
        notes.append("Samples are paired by row order, since there is no id column in both files.")
        return np.arange(len(new)), x_old
    partners = np.array(old.columns[theirs])
    names = np.array(respelt(new.columns[ours], match_spellings(new.columns[ours], old.columns[theirs])))
    rows = np.flatnonzero(np.isin(names, partners) & (names != ""))
    notes.append(f"Samples are paired by '{ours}'.")
    if lonely := sorted(set(names.tolist()) - set(names[rows].tolist())):
        notes.append(f"With no partner on the first instrument, so not used: {listing(lonely)}.")
    return rows, np.array([x_old[partners == name].mean(axis=0) for name in names[rows]])


def _spectral_methods(model: Calibration, paired: bool) -> Iterator[dict[str, Any] | None]:
    yield None
    if paired:
        windows = _WINDOWS if model.recipe.ordered and not model.inputs.features else _WINDOWS[:1]
        for window, kept, penalty in product(windows, _KEPT_SHARES, (None, *_PENALTIES)):
            if penalty or kept == 1:
                yield {"window": window, "kept": kept, "penalty": penalty}
        for penalty in _PENALTIES:
            yield {"window": 0, "kept": 0.0, "penalty": penalty}


def _line(predicted: np.ndarray, wanted: np.ndarray, kind: str) -> State:
    if kind == "none":
        return _NO_CHANGE
    predicted = np.where(np.isnan(wanted), np.nan, predicted)
    centre, level = np.nanmean(predicted, axis=0), np.nanmean(wanted, axis=0)
    slope = np.ones(len(centre))
    if kind == "slope and bias":
        slope = np.nansum((predicted - centre) * (wanted - level), axis=0) / (
            np.nansum((predicted - centre) ** 2, axis=0) + 1e-300
        )
    return {"slope": slope, "bias": level - slope * centre}


def _name(method: dict[str, Any] | None, kind: str) -> str:
    steps = []
    if method:
        steps += ["piecewise direct standardisation" if method["window"] else "an offset"] if method["kept"] else []
        steps += ["direct standardisation"] if method["penalty"] else []
    return ", then ".join(steps + [f"a {kind} correction"] * (kind != "none")) or "no correction"


@dataclass(frozen=True, eq=False, kw_only=True)
class Transferred:
    model: Calibration
    after: Checked
    """The transfer samples, each predicted by a correction that was chosen and fitted without it."""
    before: Checked
    """The same samples with no correction."""
    spectra: np.ndarray
    paired: np.ndarray | None
    """The same samples' spectra on the first instrument, whose predictions then stand for the lab values."""


def transfer(
    model: Calibration, new: Table, old: Table | None = None, resample: bool = False, zeros: str | None = None
) -> Transferred:
    """With `old`, the same samples on the first instrument, the aim is its predictions; otherwise the lab values."""
    new, old = model.as_trained(without_summary_rows(new)), old and model.as_trained(without_summary_rows(old))
    notes = new.notes + model.inputs.changes_to(new, resample)
    x, x_old = model.inputs.matrix(new, resample).astype(float), None
    if old is not None:
        notes += [f"{old.name}: {note}" for note in old.notes + model.inputs.changes_to(old)]
        rows, x_old = _pair(model, new, old, model.inputs.matrix(old).astype(float), notes)
        new, x = new.take(rows), x[rows]
    elif model.classes or not set(map(str.casefold, model.targets)) <= set(map(str.casefold, new.columns)):
        needed = "" if model.classes else f"lab values for {listing(model.targets)}, or "
        raise UserError(f"A transfer needs {needed}--paired with the same samples measured on the first instrument.")
    if x_old is None:
        wanted = read_targets(new, [new.column(name) for name in model.targets], zeros or model.recipe.zeros, notes)
    else:
        wanted = model.blend(x_old).values
    links = []
    if id_name := id_of(model, new):
        values = np.eye(len(model.classes))[wanted.argmax(axis=1)] if model.classes else wanted
        links.append(links_by_id(new.columns[id_name], replicates.Likeness(x, values, classes=bool(model.classes))))
    samples = replicates.connect(len(x), *links)
    if len(np.unique(samples)) < MIN_SAMPLES:
        raise UserError(f"A transfer needs at least {MIN_SAMPLES} samples, and has {len(np.unique(samples))}.")
    if (np.isfinite(wanted).sum(axis=0) < MIN_SAMPLES).any():
        raise UserError(f"Each target needs lab values for at least {MIN_SAMPLES} transfer samples.")

    def fitted(method: dict[str, Any] | None, rows: np.ndarray) -> State:
        return fit_standardisation(x[rows], x_old[rows], **method) if method and x_old is not None else {}

    options, errors, splits = [], [], split_groups(samples, _FOLDS, seed=0)
    for method in _spectral_methods(model, x_old is not None):
        # A line fitted after a standardisation would only repeat it.
        kinds = (
            ("none", "bias", "slope and bias") if not (model.classes or (method and method["penalty"])) else ("none",)
        )
        held = np.empty((len(kinds), *wanted.shape))
        for train, test in splits:
            rows = np.concatenate([test, train]) if len(kinds) > 1 else test
            predicted = model.blend(standardise(fitted(method, train), x[rows])).values
            for place, kind in enumerate(kinds):
                line = _line(predicted[len(test) :], wanted[train], kind)
                held[place, test] = predicted[: len(test)] * line["slope"] + line["bias"]
        options += [(method, kind) for kind in kinds]
        errors += list(held - wanted)
    best, unseen = _select(np.array(errors), samples, pooled=bool(model.classes))
    method, kind = options[best]
    correction = fitted(method, np.arange(len(x)))
    correction |= _line(model.blend(standardise(correction, x)).values, wanted, kind)
    estimate, half_widths = _renewed(model, unseen, wanted, samples, paired=x_old is not None)
    summary: Summary = model.summary.copy()
    for outdated in ("baseline", "best_pls", "refit", "suspects", "test", "within_batch", "estimate_with_set_aside"):
        summary.pop(outdated, None)  # type: ignore[misc]
    summary["model"] = f"automl-{digest([model.name, correction])[:8]}"
    summary["estimate"] = estimate
    summary["validation"] = "cross-validation of the transfer samples"
    summary["warnings"] = [*summary["warnings"], *_weaknesses(estimate)]
    summary["transfer"] = {
        "from": model.name,
        "method": _name(method, kind),
        "samples": len(np.unique(samples)),
        "notes": notes,
    }
    if x_old is None:
        # The figure now rests on the transfer samples alone.
        summary.pop("batch", None)
    first = model.recipe.first_instrument if model.transfers else _first_instrument(model)
    if first:
        slope, bias = correction["slope"], correction["bias"]
        first = first | {"standards": np.union1d(first["standards"], np.setdiff1d(spectrum_digests(x), model.seen))}
        first |= {"slope": first["slope"] * slope, "bias": first["bias"] * slope + bias}
    moved = replace(
        model,
        transfers=[correction, *model.transfers],
        half_widths=half_widths,
        summary=summary,
        recipe=replace(model.recipe, first_instrument=first),
        domain=move_domain(model.domain, x, x_old),
        seen=np.union1d(model.seen, spectrum_digests(x)),
        held_out=_evidence(model, wanted, unseen, samples),
    )
    before = Checked(
        model=model,
        id_heading=id_name,
        ids=row_ids(new, id_name),
        reference=np.array(model.classes)[wanted.argmax(axis=1), None] if model.classes else wanted,
        assessed=model.assess(x),
        samples=samples,
        seen=np.zeros(len(x), dtype=bool),
        notes=notes,
    )
    after = replace(before, model=moved, assessed=_held_out(moved.assess(x), wanted + unseen))
    return Transferred(model=moved, before=before, after=after, spectra=x, paired=x_old)


def _first_instrument(model: Calibration) -> State:
    return {"spectra": model.seen, "standards": model.seen[:0], **_NO_CHANGE}


def _held_out(final: Assessment, outputs: np.ndarray) -> Assessment:
    """Return the final model's intervals and doubts, around predictions that were held out."""
    step = outputs - final.outputs
    return replace(final, outputs=outputs, limits=final.limits and (final.limits[0] + step, final.limits[1] + step))


def _evidence(model: Calibration, wanted: np.ndarray, errors: np.ndarray, samples: np.ndarray) -> list[State]:
    columns = [slice(None)] if model.classes else [slice(own, own + 1) for own in range(len(model.targets))]
    return [
        {"reference": wanted[known, own], "errors": errors[known, own], "samples": samples[known]}
        for own in columns
        if (known := ~np.isnan(wanted[:, own][:, 0])).any()
    ]


def _select(errors: np.ndarray, samples: np.ndarray, pooled: bool) -> tuple[int, np.ndarray]:
    """Return the best option, and each sample's error under the option that the other samples would choose."""

    def choose(rows: np.ndarray) -> int:
        squares = np.nanmean(errors[:, rows] ** 2, axis=1)
        return int((squares if pooled else np.log(squares + 1e-300)).sum(axis=1).argmin())

    unseen = np.empty(errors.shape[1:])
    for sample in np.unique(samples):
        unseen[samples == sample] = errors[choose(samples != sample), samples == sample]
    return choose(samples >= 0), unseen


def _weaknesses(estimate: dict[str, Estimate]) -> list[str]:
    return [
        f"After the transfer, the spectra tell next to nothing about {name}: do not use this model for it."
        for name, own in estimate.items()
        if own.get("r2", 1.0) < LEAST_EXPLAINED
    ]


def _renewed(
    model: Calibration, errors: np.ndarray, wanted: np.ndarray, samples: np.ndarray, paired: bool
) -> tuple[dict[str, Estimate], np.ndarray | None]:
    """An error against the first instrument's predictions comes on top of that instrument's own."""
    if model.classes:
        labels, before = np.eye(wanted.shape[1])[wanted.argmax(axis=1)], model.estimate[model.targets[0]]
        agreement = uncertainty.estimate(errors + wanted - labels, labels, samples, classes=True)
        both = Estimate(
            accuracy=agreement["accuracy"] * before["accuracy"],
            accuracy_low=agreement["accuracy_low"] * before["accuracy_low"],
            accuracy_high=agreement["accuracy_high"] * before["accuracy_high"],
        )
        return {model.targets[0]: both}, None
    assert model.half_widths is not None
    estimate, widths = {}, []
    for column, name in enumerate(model.targets):
        known, before = ~np.isnan(wanted[:, column]), model.estimate[name]
        own_errors = errors[known][:, [column]]
        own = uncertainty.estimate(own_errors, wanted[known][:, [column]], samples[known], classes=False)
        rmse = math.hypot(own["rmse"], before["rmse"] * paired)
        estimate[name] = Estimate(
            rmse=rmse,
            rmse_low=math.hypot(own["rmse_low"], before["rmse_low"] * paired),
            rmse_high=math.hypot(own["rmse_high"], before["rmse_high"] * paired),
            r2=1 - (1 - before["r2"]) * (rmse / max(before["rmse"], 1e-150)) ** 2,
        )
        own_width = uncertainty.half_width(own_errors[:, 0], samples[known])
        widths.append(math.hypot(own_width, model.half_widths[column] * paired))
    return estimate, np.array(widths)
