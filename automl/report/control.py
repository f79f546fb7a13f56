"""The page of control charts."""

import numpy as np

from automl.lab import run_rules
from automl.lab.monitoring import ControlChart, Monitored
from automl.model.audit import Event
from automl.report import audit
from automl.report.charts import COLOURS, Chart, Grid, Section, Trace, chart, guide, line, points
from automl.report.page import Page
from automl.report.words import about_model
from automl.wording import number


def control_page(monitored: Monitored, event: Event) -> Page:
    model = monitored.checked.model
    findings = [(f"{own.name}: {own.action}.", own.advice) for own in monitored.charts]
    sections = [_section(monitored, own) for own in monitored.charts if len(own.values)]
    return Page(
        kind="monitor",
        title=f"Control charts of {', '.join(model.targets)}",
        about=about_model(model.summary),
        verdict=[
            (f"{monitored.action.capitalize()}.", ""),
            *findings,
            ("The data.", " ".join(monitored.checked.notes)),
        ],
        sections=[*sections, audit.section(model.summary, event)],
    )


def _section(monitored: Monitored, own: ControlChart) -> Section:
    order, alarms = np.arange(1, len(own.values) + 1), monitored.alarms(own)
    ids = [monitored.checked.ids[row] for row in own.rows]
    if monitored.dates is not None:
        ids = [
            f"{name}, {day}" for name, day in zip(ids, monitored.dates[own.rows].astype("datetime64[D]"), strict=True)
        ]
    fired = [signal.last for signal in own.signals]
    marks = points(order[fired], own.values[fired], "alarm", 1, [ids[point] for point in fired])
    marks["marker"] |= {"size": 11}
    series = [
        line(order, own.values, line={"color": COLOURS[0], "width": 0.6}),
        points(order, own.values, ids=ids),
        marks,
    ]
    if own is monitored.spectra:
        text = f"Outside the model's domain: {(own.values > 1).sum()} of {len(order)}. A few are to be expected."
        charts = [chart("Distances", [_level(order, 1, "limit"), *series], "sample", "distance", log_y=True)]
    elif own.deviation is None:
        text = f"In the wrong class: {(own.values > 0.5).sum()} of {len(order)}."
        charts = [chart("Wrong classes", series, "check sample", "wrong")]
    else:
        text = (
            f"The warning and action limits are 2 and 3 times the calibration's error of {number(own.deviation, 3)}. "
            "A check sample that comes back is compared with its first reading."
        )
        charts = _error_charts(own, order, series)
    rows = [[alarm["point"], alarm["id"], alarm["date"], alarm["rule"], alarm["since"]] for alarm in alarms]
    table = Grid("Alarms", ["point", "id", "date", "rule", "since point"], rows)
    return Section(
        own.name.capitalize() if own is monitored.spectra else own.name, f"{text}\n{own.advice}", charts, [table]
    )


def _level(order: np.ndarray, value: float, name: str = "", dash: str = "solid") -> Trace:
    return guide([0.5, order[-1] + 0.5], [value, value], name) | {"line": {"color": "#777", "width": 1, "dash": dash}}


def _error_charts(own: ControlChart, order: np.ndarray, series: list[Trace]) -> list[Chart]:
    assert own.deviation and own.sums is not None
    limits = [_level(order, 0)]
    for multiple, name, dash in (
        (run_rules.WARNING_LIMIT, "warning", "dot"),
        (run_rules.ACTION_LIMIT, "action", "dash"),
    ):
        limits += [
            _level(order, multiple * own.deviation, name, dash),
            _level(order, -multiple * own.deviation, "", dash),
        ]
    sums = [
        line(order, side, name, style)
        for style, (name, side) in enumerate(zip(("too high", "too low"), own.sums.T, strict=True))
    ]
    sums.append(_level(order, run_rules.CUSUM_LIMIT, "limit", "dash"))
    return [
        chart("Errors", limits + series, "check sample", "predicted − reference"),
        chart("Cumulative sums", sums, "check sample", "standard deviations"),
    ]
