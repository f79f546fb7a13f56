"""The section on the clusters that `predict --explain` assigns."""

from typing import Any

import numpy as np

from automl.data.dataset import Dataset
from automl.errors import listing
from automl.fitting.describe import ChannelImportance
from automl.lab.inside import Inside, error_of
from automl.report.charts import Chart, Grid, Section, axis_title, by_label, chart, image, line
from automl.report.members import about_member, plane
from automl.searching.assembly import Calibrated
from automl.selection.outliers import held_out_outputs
from automl.wording import span

_LISTED_MEMBERS = 60
# A cluster's mean spectrum is that of up to this many rows.
_AVERAGED_ROWS = 2000


def section(calibrated: Calibrated, inside: Inside) -> Section | None:
    if not (found := inside.clusters()):
        return None
    data, labels = calibrated.data, found.cluster_of_row
    target = max(range(len(data.targets)), key=found.member.weight_for)
    names = [f"cluster {place + 1}" for place in range(max(len(found.maps), labels.max() + 1))]
    members = {name: rows for place, name in enumerate(names) if len(rows := np.flatnonzero(labels == place))}
    text = f"For {data.targets[target]}, {about_member(data, found.member, target)}"
    shown = Section("Clusters", f"{text} Its clusters are those that predict --explain gives, by the same numbers.")
    shown.charts += _mean_spectra(data, members)
    if found.scores is not None:
        traces = by_label(*plane(found.scores), labels[inside.rows], names, [data.ids[row] for row in inside.rows])
        shown.charts.append(chart("Clusters in score space", traces, "component 1", "component 2"))
    shown.charts += [_importance(data, name, own) for name, own in zip(names, found.maps, strict=False) if own]
    listed = [
        [name, listing(dict.fromkeys(data.ids[row] for row in rows), _LISTED_MEMBERS)] for name, rows in members.items()
    ]
    shown.tables += [_figures(calibrated, members), Grid("Members", ["cluster", "ids"], listed)]
    return shown


def _mean_spectra(data: Dataset, members: dict[str, np.ndarray]) -> list[Chart]:
    axis, signal = data.layout.axis, data.inputs.units.signal or "signal"
    means = np.array(
        [data.x[rows[:: 1 + len(rows) // _AVERAGED_ROWS], : len(axis)].mean(axis=0) for rows in members.values()]
    )
    versions = {"Mean spectra": means, "Mean spectra, less their own mean": means - means.mean(axis=0)}
    return [
        chart(
            title,
            [line(axis, own, name, style) for style, (name, own) in enumerate(zip(members, rows, strict=True))],
            axis_title(data.inputs.units.axis),
            signal,
        )
        for title, rows in versions.items()
    ]


def _figures(calibrated: Calibrated, members: dict[str, np.ndarray]) -> Grid:
    """The errors are the whole model's."""
    data = calibrated.data
    errors, table = held_out_outputs(data, calibrated.selections) - data.y, []
    for name, rows in members.items():
        cells: list[Any] = [name, len(rows), len(np.unique(data.samples[rows]))]
        for target in range(len(data.targets)):
            held = np.ix_(rows[~np.isnan(errors[rows, target])], data.columns_of(target))
            error = error_of(errors[held], data.y[held], data.classes is not None) if len(errors[held]) else None
            cells += [_values_text(data, rows, target), error]
        table.append(cells)
    measure = "share wrong" if data.classes else "RMSE"
    headings = [heading for name in data.targets for heading in (name, f"held-out {measure}")]
    return Grid("What each cluster holds", ["cluster", "rows", "samples", *headings], table)


def _values_text(data: Dataset, rows: np.ndarray, target: int) -> str:
    if data.classes:
        shares = data.y[rows].mean(axis=0)
        return ", ".join(f"{data.classes[place]} {shares[place]:.0%}" for place in np.argsort(-shares) if shares[place])
    values = data.y[rows, target][data.known(target)[rows]]
    return span(values.min(), values.max(), "") if len(values) else ""


def _importance(data: Dataset, name: str, found: ChannelImportance) -> Chart:
    title = f"{name.capitalize()}: importance by {found.method}"
    if data.layout.shape:
        return image(title, found.values, data.layout.shape)
    return chart(
        title, [line(found.axis, found.values, fill="tozeroy")], axis_title(data.inputs.units.axis), "importance"
    )
