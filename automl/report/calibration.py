"""The report of a search or a refit."""

from collections.abc import Callable, Iterator
from functools import partial

from automl.lab.checked import Checked
from automl.lab.inside import Inside
from automl.lab.refit import Refitted
from automl.report import architectures, audit, clusters, importance, members, overview, trials, validation, verdict
from automl.report.charts import Grid, Section
from automl.report.page import Page
from automl.report.words import about_model, refit_sentences
from automl.searching.assembly import Calibrated
from automl.searching.search import FinishedSearch


def search_page(finished: FinishedSearch, test: Checked | None) -> Page:
    summary = finished.model.summary
    tested = validation.sections(test, summary["test"], "Test set") if test else []
    return _page("search", finished, tested)


def refit_page(refitted: Refitted) -> Page:
    calibrated, summary = refitted.calibrated, refitted.calibrated.model.summary
    about = summary["refit"]
    changes = Section("What the refit changed", "\n".join(refit_sentences(summary)))
    corrections = [list(change.values()) for change in about["corrections"]]
    changes.tables.append(Grid("Corrected lab values", ["id", "target", "old", "new", "file"], corrections))
    before = []
    if refitted.before and about["before"]:
        before = validation.sections(refitted.before, about["before"], "The old model on the new samples")
    return _page("refit", calibrated, [changes, *before])


def _page(kind: str, calibrated: Calibrated, further: list[Section]) -> Page:
    model = calibrated.model
    sections = [
        overview.validation(calibrated),
        *further,
        *importance.sections(model),
        overview.suspects(calibrated),
        overview.spectra(calibrated),
        overview.blend(calibrated),
        *_inside_members(calibrated),
    ]
    if isinstance(calibrated, FinishedSearch):
        sections += [trials.section(calibrated), *architectures.sections(calibrated)]
    return Page(
        kind=kind,
        title=f"Calibration of {', '.join(model.targets)}",
        about=about_model(model.summary),
        verdict=verdict.paragraphs(calibrated),
        sections=[*sections, audit.section(model.summary)],
    )


def _inside_members(calibrated: Calibrated) -> Iterator[Section]:
    data, inside = calibrated.data, Inside(calibrated)
    drawers: list[Callable[[], Section | None]] = [
        partial(draw, data, inside, target)
        for target in range(len(data.targets))
        for draw in (members.linear, members.residual)
    ]
    drawers.append(partial(clusters.section, calibrated, inside))
    for draw in drawers:
        try:
            yield from filter(None, [draw()])
        except Exception as error:
            # A plugin's `explain` runs here, and its fault must not cost the report.
            yield Section("A member could not be explained", f"{type(error).__name__}: {error}")
