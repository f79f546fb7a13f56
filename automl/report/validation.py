"""The report of a validation, or of a transfer."""

from typing import Any

import numpy as np

from automl.lab.checked import Checked
from automl.lab.evaluation import figures_of
from automl.lab.transfer import Transferred
from automl.model.audit import Event
from automl.report import audit, verdict
from automl.report.charts import Grid, Section, against_reference, axis_title, chart, confusion, guide, line, points
from automl.report.page import Page, Paragraph
from automl.report.words import about_model, headline, share_text
from automl.wording import counted

Evaluation = dict[str, Any]
"""As `figures_of` gives it."""

_NO_CONFORMITY = "The tests follow ISO 12099 at the 5% level. This report does not certify conformity with it."


def validation_page(checked: Checked, found: Evaluation, event: Event) -> Page:
    model, distances = checked.model, checked.assessed.doubts.distances
    order = np.arange(1, len(distances) + 1)
    traces = [guide(order[[0, -1]], [1, 1], "limit"), points(order, distances, ids=checked.ids)]
    domain = Section(
        "The spectra",
        f"Outside the model's domain: {found['rows_out_of_domain']} of {counted(found['rows'], 'row')}. "
        "They count in the figures all the same.",
        [chart("Distance from the calibration's spectra", traces, "row", "distance", log_y=True)],
    )
    return Page(
        kind="evaluate",
        title=f"Validation of {', '.join(model.targets)}",
        about=about_model(model.summary),
        verdict=_paragraphs(found),
        sections=[*sections(checked, found, "Validation"), domain, audit.section(model.summary, event)],
    )


def _paragraphs(found: Evaluation) -> list[Paragraph]:
    paragraphs = [
        (f"{name}.", f"{own['verdict']} On {counted(own['samples'], 'new sample')}: {headline(own)}.")
        for name, own in found["targets"].items()
    ]
    for name, duel in found.get("against", {}).get("targets", {}).items():
        paragraphs.append((f"{name}, against the other model.", duel["text"]))
    if seen := found["rows_in_training"]:
        paragraphs.append(("Not counted.", f"The model was trained on {counted(seen, 'row')} of these."))
    return [*paragraphs, ("The data.", " ".join([*found["notes"], _NO_CONFORMITY]))]


def sections(checked: Checked, found: Evaluation, title: str, called: str = "reference") -> list[Section]:
    """Return a section for each target. `called` is the word for what the predictions are compared with."""
    model, shown = checked.model, []
    for name, own in found["targets"].items():
        target = model.targets.index(name)
        rows = checked.new_rows(target)
        reference, predicted = checked.reference[rows, target], checked.predicted[rows, target]
        section = Section(
            f"{title}: {name}", f"{own['verdict']} On {counted(own['samples'], 'sample')}: {headline(own)}."
        )
        outcomes = [[test["test"], "passed" if test["passed"] else "failed", test["text"]] for test in own["verdicts"]]
        section.tables.append(Grid("Verdicts", ["test", "outcome", "finding"], outcomes))
        if model.classes:
            section.tables += _class_tables(reference, predicted, own["classes"])
        else:
            section.charts += against_reference(name, reference, predicted, [checked.ids[row] for row in rows], called)
            section.text += f" The 90% intervals cover {own['coverage']:.0%} of them."
        misses = [list(miss.values()) for miss in own["worst"]]
        section.tables.append(Grid("The worst misses", ["id", called, "predicted", "outside the domain by"], misses))
        shown.append(section)
    return shown


def _class_tables(reference: np.ndarray, predicted: np.ndarray, classes: dict[str, dict[str, Any]]) -> list[Grid]:
    y, given = ((labels[:, None] == np.array(list(classes))).astype(float) for labels in (reference, predicted))
    rates = [
        [name, own["rows"], share_text(own["sensitivity"]), share_text(own["specificity"])]
        for name, own in classes.items()
    ]
    by_class = Grid("By class", ["class", "rows", "sensitivity", "specificity"], rates)
    return [confusion("Confusion", list(classes), y, given - y), by_class]


def transfer_page(transferred: Transferred) -> Page:
    model, about = transferred.model, transferred.model.summary["transfer"]
    called = "reference" if transferred.paired is None else "first instrument"
    method = f"Chosen by cross-validation on {counted(about['samples'], 'sample')}: {about['method']}."
    if transferred.paired is not None:
        method += " Below, the first instrument's predictions stand for the lab values, so its own error is left out."
    versions = {"Held out, after the transfer": transferred.after, "Before the transfer": transferred.before}
    compared = [own for title, rows in versions.items() for own in sections(rows, figures_of(rows), title, called)]
    return Page(
        kind="transfer",
        title=f"Transfer of the calibration of {', '.join(model.targets)}",
        about=about_model(model.summary),
        verdict=[
            *verdict.about_results(model.summary),
            ("Method.", " ".join([method, *about["notes"], _NO_CONFORMITY])),
        ],
        sections=[*compared, _instruments(transferred), audit.section(model.summary)],
    )


def _instruments(transferred: Transferred) -> Section:
    old, new, axis = transferred.before.model, transferred.model, transferred.model.inputs.axis
    second, first = transferred.spectra.mean(axis=0), old.domain["mean"] * old.domain["scale"]
    curves = {"second instrument": second}
    if transferred.paired is not None:
        first = transferred.paired.mean(axis=0)
        step = new.standardised(second[None])[0] - old.standardised(first[None])[0]
        curves["second instrument, corrected"] = first + step
    charts = []
    for title, origin in (("Mean spectra", 0 * first), ("The same, less the first instrument's", first)):
        named = {"first instrument": first} | curves
        traces = [
            line(axis, (own - origin)[: len(axis)], name, style) for style, (name, own) in enumerate(named.items())
        ]
        charts.append(chart(title, traces, axis_title(new.inputs.units.axis), new.inputs.units.signal or "signal"))
    whose = "the transfer samples" if transferred.paired is not None else "the calibration and of the transfer samples"
    return Section("The two instruments", f"These are the mean spectra of {whose}.", charts)
