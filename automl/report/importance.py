"""The wavelengths that matter to the delivered model, for every target or class."""

import numpy as np

from automl.data.inputs import Inputs
from automl.data.layout import Layout
from automl.model.calibration import Calibration
from automl.model.importance import regions_text
from automl.plugin.records import State
from automl.report.charts import Chart, Grid, Section, axis_title, chart, guide, image, line

_MOST_CHARTS, _LISTED_FEATURES = 24, 15


def sections(model: Calibration) -> list[Section]:
    if model.importance is None:
        return []
    names, layout, important = model.classes or model.targets, model.layout, model.summary["important"]
    unit = "the log-odds of the class" if model.classes else "the target's own unit"
    lines = [
        f"The whole model was probed: each band was moved from one sample's spectrum towards another's. The effect is "
        f"the usual change in the prediction, in {unit}.",
        *(f"For {name}, the model relies most on {regions_text(important[name])}." for name in names),
    ]
    if layout.ordered and not model.inputs.units.axis:
        lines.append("The file does not give the axis's unit. To have it here, head the channels like 1100 nm.")
    section = Section("What the model relies on", "\n".join(lines))
    mean = model.domain["mean"] * model.domain["scale"]
    for output, name in enumerate(names[:_MOST_CHARTS] if not model.inputs.names else ()):
        section.charts += band_charts(name, model.importance, {"effect": output}, model.inputs, layout, mean)
    section.tables.append(_features(model.importance, names, model.inputs))
    return [section]


def band_charts(
    title: str, importance: State, curves: dict[str, int], inputs: Inputs, layout: Layout, mean: np.ndarray
) -> list[Chart]:
    """`curves` names some columns of the effects."""
    band, effects = importance["band"][: layout.channels], importance["effects"]
    if layout.shape:
        return [image(f"{title}: {name}", effects[band, column], layout.shape) for name, column in curves.items()]
    centres = np.bincount(band, layout.axis) / np.bincount(band)
    traces = [
        line(centres, effects[: len(centres), column], name, style, fill="tozeroy")
        for style, (name, column) in enumerate(curves.items())
    ]
    spectrum = mean[: layout.channels] - mean[: layout.channels].min()
    height = effects[: len(centres), list(curves.values())].max() / (spectrum.max() or 1.0)
    traces.append(guide(layout.axis, height * spectrum, "mean spectrum, scaled"))
    return [chart(title, traces, axis_title(inputs.units.axis), "effect")]


def _features(importance: State, outputs: list[str], inputs: Inputs) -> Grid:
    """Columns with names are listed, the largest effect first."""
    names = [*(inputs.names or ()), *inputs.extra_names]
    bands = importance["band"][len(importance["band"]) - len(names) :]
    effects = importance["effects"][bands]
    order = np.argsort(-(effects / (importance["effects"].max(axis=0) + 1e-300)).max(axis=1), kind="stable")
    rows = [[names[place], *effects[place].tolist()] for place in order[:_LISTED_FEATURES]]
    return Grid("The effect of each named column", ["column", *outputs], rows)
