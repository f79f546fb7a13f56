"""The sections that look inside the delivered linear and residual members."""

import numpy as np

from automl.data.dataset import Dataset
from automl.fitting.labels import label_on
from automl.lab.inside import Inside, LinearInside, ResidualInside, WithAndWithout, error_of
from automl.model.calibration import Member
from automl.model.importance import regions, regions_text
from automl.report.charts import Chart, Section, axis_title, by_label, chart, confusion, guide, image, line, points
from automl.report.importance import band_charts
from automl.wording import counted, number, span

_SHOWN_LOADINGS, _MOST_CURVES = 3, 12
# The levels are cut into this many parts with as many rows each.
_LEVELS = 4


def about_member(data: Dataset, member: Member, target: int) -> str:
    return f"{label_on(data, member.candidate)} has {member.weight_for(target):.0%} of the weight."


def plane(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return scores[:, 0], scores[:, 1] if scores.shape[1] > 1 else np.zeros(len(scores))


def linear(data: Dataset, inside: Inside, target: int) -> Section | None:
    if not (found := inside.linear(target)):
        return None
    text = f"{about_member(data, found[0], target)} Its coefficients apply to the preprocessed spectrum."
    return Section(f"{data.targets[target]}: a linear member", text, _linear_charts(data, inside, found[1], target))


def _linear_charts(data: Dataset, inside: Inside, found: LinearInside, target: int) -> list[Chart]:
    own, rows, charts = found.explanation, inside.rows, []
    groups: dict[str, dict[str, np.ndarray]] = {}
    if own.coefficients is not None:
        names = {column: (data.classes or data.targets)[column] for column in data.columns_of(target)[:_MOST_CURVES]}
        by_column = dict(zip(found.columns, own.coefficients.T, strict=False))
        groups["Coefficients"] = {name: by_column[column] for column, name in names.items() if column in by_column}
    # The components are those of the first target that the member was fitted to.
    if found.columns[0] == target:
        if own.vip is not None:
            groups["VIP"] = {"": own.vip}
        if own.loadings is not None:
            groups["Loadings"] = {
                f"component {a}": curve for a, curve in enumerate(own.loadings.T[:_SHOWN_LOADINGS], 1)
            }
        if own.scores is not None:
            ids = [data.ids[row] for row in rows]
            traces = [points(*plane(own.scores), data.targets[target], ids=ids, shade=data.y[rows, target])]
            if data.classes:
                traces = by_label(*plane(own.scores), data.y[rows].argmax(axis=1), data.classes, ids)
            charts.append(chart("Scores", traces, "component 1", "component 2"))
    axis = found.fitted["axis"]
    return [drawn for title, curves in groups.items() for drawn in _curves(data, axis, title, curves)] + charts


def _curves(data: Dataset, axis: np.ndarray, title: str, curves: dict[str, np.ndarray]) -> list[Chart]:
    """Where a transform stacks several versions of the spectrum, the first is drawn."""
    if data.layout.shape:
        return [image(f"{title} {name}", values, data.layout.shape) for name, values in curves.items()]
    traces = [line(axis, values[: len(axis)], name, style) for style, (name, values) in enumerate(curves.items())]
    limit = [guide(axis[[0, -1]], [1, 1])] if title == "VIP" else []
    return [chart(title, traces + limit, axis_title(data.inputs.units.axis), title)]


def residual(data: Dataset, inside: Inside, target: int) -> Section | None:
    if not (found := inside.residual(target)):
        return None
    (member, parts), name = found, data.targets[target]
    section = Section(f"{name}: a residual hybrid", about_member(data, member, target))
    if parts.errors:
        _add_errors(section, data, parts.errors)
    if parts.nonlinear.any():
        _add_non_linearity(section, data, inside, parts, name)
    else:
        section.text += "\nOn all rows, the non-linear part gained nothing and was dropped."
    if parts.own_linear:
        own = _linear_charts(data, inside, parts.own_linear, target)
        section.charts += [Chart(f"Its linear part: {drawn.title}", drawn.figure) for drawn in own]
    return section


def _add_errors(section: Section, data: Dataset, found: WithAndWithout) -> None:
    classes, measure = data.classes is not None, "share wrong" if data.classes else "RMSE"
    versions = {"linear part alone": found.alone, "with the non-linear part": found.whole}
    alone, whole = (error_of(errors, found.y, classes) for errors in versions.values())
    section.text += (
        f"\nIts own linear part is {label_on(data, found.candidate)}. On the search's folds, the {measure} is "
        f"{number(alone, 3)} for that part alone, and {number(whole, 3)} with the rest."
    )
    curves = [
        line(np.arange(len(own)), np.sort(np.linalg.norm(own, axis=1) if classes else own[:, 0]), name, style)
        for style, (name, own) in enumerate(versions.items())
    ]
    section.charts.append(chart("Held-out errors, sorted", curves, "rank", "error"))
    if found.by_components:
        traces = [
            line(list(found.by_components), list(found.by_components.values()), "linear part alone"),
            points([found.candidate["components"]], [whole], "this hybrid", 1),
        ]
        section.charts.append(chart("Error against the number of components", traces, "components", measure))
    if data.classes:
        section.tables += [confusion(name.capitalize(), data.classes, found.y, own) for name, own in versions.items()]


def _add_non_linearity(section: Section, data: Dataset, inside: Inside, parts: ResidualInside, name: str) -> None:
    sizes, ids = np.linalg.norm(parts.nonlinear, axis=1), [data.ids[row] for row in inside.rows]
    if data.classes:
        labels = data.y[inside.rows].argmax(axis=1)
        largest = max(np.unique(labels).tolist(), key=lambda label: sizes[labels == label].mean())
        where = f"for the class {data.classes[largest]}"
        traces = by_label(parts.linear.max(axis=1), sizes, labels, data.classes, ids)
    else:
        level = parts.linear[:, 0]
        rows = max(np.array_split(np.argsort(level), _LEVELS), key=lambda rows: sizes[rows].mean())
        where = f"where {name} is {span(level[rows].min(), level[rows].max(), '')}"
        where += f", at {number(sizes[rows].mean(), 2)} on average over {counted(len(rows), 'row')}"
        traces = [guide([level.min(), level.max()], [0, 0]), points(level, parts.nonlinear[:, 0], ids=ids)]
    bands = regions_text(regions(parts.effects, 1, data.inputs, data.layout))
    section.text += f"\nThe non-linear part relies most on {bands}. It is largest {where}."
    curves, mean = {"linear part": 0, "non-linear part": 1}, data.x[inside.rows].mean(axis=0)
    section.charts += band_charts("Each part by wavelength", parts.effects, curves, data.inputs, data.layout, mean)
    section.charts.append(chart("The non-linear part by level", traces, "linear part", "non-linear part"))
