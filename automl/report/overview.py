"""The sections that every report has."""

import numpy as np

from automl.engine.search import Record
from automl.model import metrics
from automl.model.domain import relative_distances
from automl.plugin.slots import parts, slot_inputs
from automl.plugin.view import chunks
from automl.report.charts import COLOURS, Grid, Section, chart, confusion, guide, line, points
from automl.report.words import score_text
from automl.space.naming import label

AXIS = "axis"
_SHOWN_SPECTRA = 20
_RESIDUAL_LIMIT = 4.0


def once(rows: np.ndarray) -> np.ndarray:
    """The first place of each row, since repeated folds predict a row more than once."""
    return np.unique(rows, return_index=True)[1]


def validation(record: Record) -> Section:
    data = record.data
    section = Section(
        "Predicted against reference", "Each row is predicted by models that were trained and chosen without it."
    )
    for target, (name, blend) in enumerate(zip(data.targets, record.blends, strict=True)):
        rows, errors = blend.rows[once(blend.rows)], blend.errors[once(blend.rows)]
        y, ids = data.y[rows][:, data.columns_of(target)], [data.ids[row] for row in rows]
        if data.classes is not None:
            section.tables.append(confusion(name, data.classes, y, errors))
        else:
            ends, predicted = [y.min(), y.max()], (y + errors)[:, 0]
            section.charts += [
                chart(name, [guide(ends, ends), points(y[:, 0], predicted, ids=ids)], "reference", "predicted"),
                chart(
                    f"{name}: residuals",
                    [guide(ends, [0, 0]), points(y[:, 0], errors[:, 0], ids=ids)],
                    "reference",
                    "predicted − reference",
                ),
            ]
        if data.group_names and data.groups.max() < min(60, data.samples.max()):
            batches, loss = (np.array(data.group_names)[rows], metrics.losses(errors, y, data.classes is not None))
            figures = [
                [batch, len(np.unique(data.samples[rows][own]))]
                + ([f"{1 - loss[own].mean():.1%}"] if data.classes else [np.sqrt(loss[own].mean()), errors[own].mean()])
                for batch in dict.fromkeys(batches.tolist())
                if (own := batches == batch).any()
            ]
            headings = [str(data.group_column), "samples", *(["accuracy"] if data.classes else ["RMSE", "bias"])]
            section.tables.append(Grid(f"{name}, by the batch left out", headings, figures))
    for name, own in record.model.summary.get("test", {}).get("targets", {}).items():
        shown = {key: "" if value is None else value for key, value in own.items() if key != "classes"}
        section.tables.append(Grid(f"{name}, on the test set", list(shown), [list(shown.values())]))
    return section


def spectra(record: Record) -> Section:
    data, leading = record.data, record.model.members[0]
    x = data.x[:: 1 + len(data.x) // _SHOWN_SPECTRA].astype(float)
    steps = " > ".join(step["transform"] for step in leading.candidate["transforms"]) or "none"
    section = Section("Spectra", f"{len(x)} of the {len(data.x)} spectra.")
    versions = {
        "As measured": (data.layout.axis, x),
        f"As the heaviest member sees them (preprocessing: {steps})": (
            leading.fitted["axis"],
            slot_inputs(leading.fitted, x),
        ),
    }
    for title, (axis, rows) in versions.items():
        traces = [line(axis, row[: len(axis)], line={"color": COLOURS[0], "width": 0.7}, opacity=0.6) for row in rows]
        section.charts.append(chart(title, traces, AXIS, "signal"))
    return section


def blend(record: Record) -> Section:
    section = Section(
        "The model", "The prediction is the weighted mean of these members. summary.json has all their parameters."
    )
    for name, members in record.model.summary["blend"].items():
        section.tables.append(Grid(name, ["weight", "member"], [[f"{m['weight']:.1%}", m["name"]] for m in members]))
    used = [("The heaviest network in the blend", member.candidate) for member in record.model.members]
    tried = [("The best network, which the blend does not use", trial.candidate) for trial in _ranked(record)]
    for title, part in (
        (title, part) for title, candidate in used + tried for part in parts(candidate) if "blocks" in part
    ):
        rows = [
            [place, block["block"], ", ".join(f"{key} {value}" for key, value in block.items() if key != "block")]
            for place, block in enumerate(part["blocks"], 1)
        ]
        section.tables.append(Grid(title, ["", "block", "parameters"], rows))
        break
    return section


def _ranked(record: Record) -> list:
    return sorted((trial for trial in record.trials if trial.errors is not None), key=lambda trial: trial.line["loss"])


def search(record: Record) -> Section:
    ranked = _ranked(record)
    section = Section(
        "The search",
        f"{len(ranked)} of {len(record.trials)} trials finished. "
        "A single trial's figure is flattered by having been picked; trust the one at the top of the page.",
    )
    if ranked:
        times, losses = np.array(sorted((trial.line["at"], trial.line["loss"]) for trial in ranked)).T
        shown = losses <= 4 * max(losses.min(), np.median(losses) / 2)
        best = line(times, np.minimum.accumulate(losses), "best so far", line={"shape": "hv", "color": COLOURS[1]})
        measure = "log loss" if record.data.classes else "error relative to plain PLS"
        section.charts.append(
            chart("Error over search time", [points(times[shown], losses[shown], "trial"), best], "seconds", measure)
        )
    firsts = {trial.candidate["model"]: trial for trial in reversed(ranked)}.values()
    rows = [
        [rank, label(trial.candidate), score_text(trial.line["scores"]), f"{trial.line['seconds']:.2f}"]
        for rank, trial in enumerate(ranked, 1)
        if rank <= 10 or trial in firsts
    ]
    section.tables.append(
        Grid(
            "Leaderboard: the first ten, and the best of each family",
            ["rank", "candidate", "held-out score", "s"],
            rows,
        )
    )
    return section


def row_distances(record: Record) -> np.ndarray:
    """Per row: √T², √Q and the held-out residual, each as a multiple of its limit."""
    data = record.data
    found = np.vstack(
        [relative_distances(record.model.domain, data.x[part].astype(float)) for part in chunks(*data.x.shape)]
    )
    found[:, 2] = 0
    for own in record.blends:
        sizes = np.linalg.norm(own.errors, axis=1)
        # For classes, a distance of 1.27 is 90% certainty of a wrong class.
        limit = 1.27 if data.classes else _RESIDUAL_LIMIT * 1.48 * np.median(sizes) + 1e-300
        np.maximum.at(found[:, 2], own.rows, sizes / limit)
    return found


def outlying_rows(distances: np.ndarray) -> dict[int, np.ndarray]:
    """The rows past a limit, the worst first."""
    worst = distances.max(axis=1)
    return {int(row): distances[row] for row in np.argsort(-worst)[: (worst > 1).sum()]}


def outliers(record: Record, distances: np.ndarray) -> Section:
    ids, found = record.data.ids, outlying_rows(distances)
    traces = [guide([0, 1, 1], [1, 1, 0], "limit"), points(distances[:, 0], distances[:, 1], ids=ids)]
    rows = [[ids[row], row + 1, *(f"{value:.2f}" for value in values)] for row, values in list(found.items())[:40]]
    return Section(
        "Outliers",
        f"{len(found)} rows pass a limit. T² measures how extreme a spectrum is, and Q what the others cannot explain. "
        f"The residual's limit is {_RESIDUAL_LIMIT:g} robust standard deviations, or 90% certainty of a wrong class. "
        "None was dropped: check them, and give --exclude ID for any that is a mistake.",
        [chart("Spectral distances", traces, "√T² / limit", "√Q / limit")],
        [Grid("The worst, as multiples of each limit", ["id", "row", "√T²", "√Q", "residual"], rows)],
    )
