"""The report's building blocks: plotly figures as plain data, and tables."""

import html
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

Trace = dict[str, Any]
# Okabe and Ito's colours, which the colour-blind can tell apart. Dashes and symbols do the same in grey print.
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#8c8c00"]
_DASHES = ["solid", "dash", "dot", "dashdot"]
_SYMBOLS = ["circle", "square", "diamond", "triangle-up", "x", "cross", "star"]
_MOST_POINTS = 1500
_AXIS_TITLES = {"nm": "wavelength (nm)", "µm": "wavelength (µm)", "cm⁻¹": "wavenumber (cm⁻¹)", "": "axis"}


@dataclass
class Chart:
    title: str
    figure: dict[str, Any]


@dataclass
class Grid:
    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[Any]]


@dataclass
class Box:
    name: str
    details: str = ""
    colour: str = "#999"


@dataclass
class Chain:
    """Boxes with arrows between them."""

    title: str
    boxes: Sequence[Box]


@dataclass
class Section:
    title: str
    text: str
    """A line for each paragraph."""
    charts: list[Chart] = field(default_factory=list)
    tables: list[Grid] = field(default_factory=list)
    chains: list[Chain] = field(default_factory=list)


def literal(text: object) -> str:
    """Plotly reads tags in any text."""
    return html.escape(str(text), quote=False)


def numbers(values: Any) -> list[float | None]:
    return [float(f"{value:.6g}") if np.isfinite(value) else None for value in np.asarray(values, dtype=float).tolist()]


def line(x: Any, y: Any, name: object = "", style: int = 0, **rest: Any) -> Trace:
    """A long curve keeps each stretch's lowest and highest point, so that no peak is lost."""
    x, y = np.asarray(x), np.asarray(y)
    if len(x) > _MOST_POINTS:
        stretches = np.array_split(np.arange(len(x)), _MOST_POINTS // 3)
        keep = np.unique([(part[y[part].argmin()], part[y[part].argmax()]) for part in stretches])
        x, y = x[keep], y[keep]
    look = {"color": COLOURS[style % len(COLOURS)], "dash": _DASHES[style % len(_DASHES)], "width": 1.5}
    return {
        "x": numbers(x),
        "y": numbers(y),
        "mode": "lines",
        "name": literal(name),
        "showlegend": name != "",
        "line": look,
    } | rest


def guide(x: Any, y: Any, name: str = "", **rest: Any) -> Trace:
    return line(x, y, name, line={"color": "#999", "width": 1}, hoverinfo="skip", **rest)


def points(x: Any, y: Any, name: object = "", style: int = 0, ids: Sequence[str] = (), shade: Any = None) -> Trace:
    some = slice(None, None, 1 + len(x) // _MOST_POINTS)
    marker = {
        "color": COLOURS[style % len(COLOURS)],
        "symbol": _SYMBOLS[style % len(_SYMBOLS)],
        "size": 6,
        "opacity": 0.75,
    }
    if shade is not None:
        marker |= {
            "color": numbers(shade[some]),
            "colorscale": "Viridis",
            "colorbar": {"thickness": 10, "title": {"text": literal(name)}},
        }
    return {
        "x": numbers(x[some]),
        "y": numbers(y[some]),
        "mode": "markers",
        "name": literal(name),
        "showlegend": name != "" and shade is None,
        "text": [literal(text) for text in ids[some]],
        "marker": marker,
    }


def by_label(x: np.ndarray, y: np.ndarray, labels: np.ndarray, names: Sequence[str], ids: Sequence[str]) -> list[Trace]:
    return [
        points(x[labels == i], y[labels == i], name, i, np.array(ids)[labels == i].tolist())
        for i, name in enumerate(names)
    ]


def chart(title: str, traces: list[Trace], x: str, y: str, log_y: bool = False, **layout: Any) -> Chart:
    def axis(name: str) -> dict[str, Any]:
        return {
            "title": {"text": literal(name)},
            "automargin": True,
            "zeroline": False,
            "showline": True,
            "exponentformat": "e",
        }

    look = {
        "xaxis": axis(x),
        "yaxis": axis(y) | ({"type": "log"} if log_y else {}),
        "margin": {"l": 60, "r": 15, "t": 10, "b": 45},
        "legend": {"orientation": "h", "yanchor": "bottom", "y": 1.0} if len(traces) <= 6 else {},
        "font": {"size": 12},
    }
    return Chart(title, {"data": traces, "layout": look | layout})


def against_reference(
    title: str, reference: np.ndarray, predicted: np.ndarray, ids: Sequence[str] = (), called: str = "reference"
) -> list[Chart]:
    """Return the predictions, and then their errors, against the reference."""
    ends = [reference.min(), reference.max()]
    errors = [guide(ends, [0, 0]), points(reference, predicted - reference, ids=ids)]
    return [
        chart(title, [guide(ends, ends), points(reference, predicted, ids=ids)], called, "predicted"),
        chart(f"{title}: errors", errors, called, f"predicted − {called}"),
    ]


def axis_title(unit: str) -> str:
    return _AXIS_TITLES.get(unit, unit)


def image(title: str, values: np.ndarray, shape: tuple[int, int]) -> Chart:
    rows = [numbers(row) for row in values[: shape[0] * shape[1]].reshape(shape)]
    trace = {"type": "heatmap", "z": rows, "colorscale": "RdBu", "zmid": 0, "colorbar": {"thickness": 10}}
    hidden = {"visible": False, "constrain": "domain"}
    return chart(title, [trace], "", "", xaxis=hidden, yaxis=hidden | {"autorange": "reversed", "scaleanchor": "x"})


def confusion(title: str, classes: Sequence[str], y: np.ndarray, errors: np.ndarray) -> Grid:
    """Counts by true class (rows) and predicted class (columns), with each class's accuracy."""
    counts = np.zeros((len(classes), len(classes)), dtype=int)
    np.add.at(counts, (y.argmax(axis=1), (y + errors).argmax(axis=1)), 1)
    rows = [
        [name, *row.tolist(), f"{row[i] / row.sum():.1%}" if row.sum() else ""]
        for i, (name, row) in enumerate(zip(classes, counts, strict=True))
    ]
    return Grid(title, ["true ↓ predicted →", *classes, "correct"], rows)
