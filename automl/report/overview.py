"""The sections that every calibration's report has."""

import numpy as np

from automl.fitting.slots import slot_inputs
from automl.lab.inside import error_of
from automl.model.domain.spectral import Symptom
from automl.report.charts import (
    COLOURS,
    Chart,
    Grid,
    Section,
    against_reference,
    axis_title,
    chart,
    confusion,
    guide,
    line,
    points,
)
from automl.searching.assembly import Calibrated
from automl.selection.outliers import MOST_SUSPECTS, RESIDUAL_LIMIT, held_out_outputs
from automl.wording import counted

_SHOWN_SPECTRA, _DRAWN_SUSPECTS, _SHOWN_BATCHES = 20, 6, 60
# The usual spectrum is the median of up to this many.
_USUAL_SPECTRA = 300


def validation(calibrated: Calibrated) -> Section:
    data, outputs = calibrated.data, held_out_outputs(calibrated.data, calibrated.selections)
    text = "Each row is predicted by models that were trained and chosen without it."
    if data.batches:
        text = "Each row is predicted by models that were trained without its batch."
    section = Section("Predicted against reference", f"{text} The held-out table beside this report has every row.")
    for target, name in enumerate(data.targets):
        rows, columns = np.flatnonzero(~np.isnan(outputs[:, target])), data.columns_of(target)
        y, errors = data.y[rows][:, columns], (outputs - data.y)[rows][:, columns]
        if data.classes is not None:
            section.tables.append(confusion(name, data.classes, y, errors))
        else:
            section.charts += against_reference(name, y[:, 0], outputs[rows, target], [data.ids[row] for row in rows])
        if data.batches and len(data.batches.names) <= _SHOWN_BATCHES:
            batches, figures = np.array(data.batches.names)[data.batches.numbers[rows]], []
            for batch in dict.fromkeys(batches.tolist()):
                own = batches == batch
                error = error_of(errors[own], y[own], data.classes is not None)
                shown = [f"{1 - error:.1%}"] if data.classes else [error, float(errors[own].mean())]
                figures.append([batch, len(np.unique(data.samples[rows][own])), *shown])
            headings = [data.batches.column, "samples", *(["accuracy"] if data.classes else ["RMSE", "bias"])]
            section.tables.append(Grid(f"{name}, by the batch left out", headings, figures))
    return section


def spectra(calibrated: Calibrated) -> Section:
    data, leading = calibrated.data, calibrated.model.members[0]
    x = data.x[:: 1 + len(data.x) // _SHOWN_SPECTRA].astype(float)
    steps = " > ".join(step["transform"] for step in leading.candidate["transforms"]) or "none"
    section = Section("Spectra", f"These are {len(x)} of the {len(data.x)} spectra.")
    versions = {
        "As measured": (data.layout.axis, x, data.inputs.units.signal or "signal"),
        f"As the heaviest member sees them (preprocessing: {steps})": (
            leading.fitted["axis"],
            slot_inputs(leading.fitted, x),
            "preprocessed signal",
        ),
    }
    for title, (axis, rows, signal) in versions.items():
        traces = [line(axis, row[: len(axis)], line={"color": COLOURS[0], "width": 0.7}, opacity=0.6) for row in rows]
        section.charts.append(chart(title, traces, axis_title(data.inputs.units.axis), signal))
    return section


def blend(calibrated: Calibrated) -> Section:
    section = Section("The model", "The prediction is the weighted mean of these members.")
    for name, members in calibrated.model.summary["blend"].items():
        section.tables.append(Grid(name, ["weight", "member"], [[f"{m['weight']:.1%}", m["name"]] for m in members]))
    return section


def suspects(calibrated: Calibrated) -> Section:
    data, found, ratios = calibrated.data, calibrated.suspects, calibrated.domain.ratios
    limit = "a wrong class with 90% certainty" if data.classes else f"{RESIDUAL_LIMIT:g} robust standard deviations"
    count = f"The first {MOST_SUSPECTS} are listed" if len(found) == MOST_SUSPECTS else counted(len(found), "finding")
    section = Section(
        "Suspect samples",
        f"A sample is suspect if its prediction is off by {limit}, or if its spectrum is unusual. "
        + (f"{count}. Check each, and give --exclude ID for any that is a mistake." if found else "There is none.")
        + "\nT² measures how extreme a spectrum is, and Q what the other spectra cannot explain.",
    )
    others = np.delete(ratios, Symptom.EXTREME, axis=1).max(axis=1)
    traces = [guide([0, 1, 1], [1, 1, 0], "limit"), points(ratios[:, Symptom.EXTREME], others, ids=data.ids)]
    section.charts += [*_drawn_suspects(calibrated), chart("Spectral distances", traces, "√T² / limit", "√Q / limit")]
    headings = ["id", "target", "label" if data.classes else "lab value", "prediction", "likely cause"]
    section.tables.append(Grid("The worst first", headings, [list(suspect.entry.values()) for suspect in found]))
    return section


def _drawn_suspects(calibrated: Calibrated) -> list[Chart]:
    data, axis = calibrated.data, calibrated.data.layout.axis
    rows = dict(
        list({suspect.entry["id"]: suspect.rows[0] for suspect in calibrated.suspects}.items())[:_DRAWN_SUSPECTS]
    )
    if not rows:
        return []
    low, usual, high = np.quantile(data.x[:: 1 + len(data.x) // _USUAL_SPECTRA, : len(axis)], [0.05, 0.5, 0.95], axis=0)
    charts = []
    for title, origin in (("The first suspects' spectra", 0), ("The same, less the median spectrum", usual)):
        band = [guide(axis, low - origin), guide(axis, high - origin, "90% of all", fill="tonexty", fillcolor="#eee")]
        own = [
            line(axis, data.x[row, : len(axis)] - origin, name, style) for style, (name, row) in enumerate(rows.items())
        ]
        charts.append(
            chart(title, band + own, axis_title(data.inputs.units.axis), data.inputs.units.signal or "signal")
        )
    return charts
