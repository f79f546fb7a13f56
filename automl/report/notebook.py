"""A page as a notebook shows it: with pictures, since notebooks that are shared run no scripts."""

import base64
import html
import io

import numpy as np
from matplotlib.figure import Figure

from automl.model.calibration import Calibration
from automl.report import importance, verdict
from automl.report.charts import Chart, Section, against_reference, confusion
from automl.report.page import Page, rendered
from automl.report.words import about_model

_MOST_PICTURES = 8
_INCHES, _DOTS_PER_INCH = (4.8, 3.2), 110


def page_html(page: Page) -> str:
    charts = [chart for section in page.sections for chart in section.charts][:_MOST_PICTURES]
    return rendered("notebook.html", page=page, pictures=[(chart.title, _picture(chart)) for chart in charts])


def model_html(model: Calibration) -> str:
    held_out = Section("", "")
    for name, own in zip(model.targets, model.held_out or (), strict=False):
        if model.classes:
            held_out.tables.append(confusion(f"{name}, held out", model.classes, own["reference"], own["errors"]))
        else:
            reference = own["reference"][:, 0]
            held_out.charts.append(
                against_reference(f"{name}, held out", reference, reference + own["errors"][:, 0])[0]
            )
    page = Page(
        kind="model",
        title=f"Calibration of {', '.join(model.targets)}",
        about=about_model(model.summary),
        verdict=verdict.about_results(model.summary),
        sections=[held_out, *importance.sections(model)],
    )
    return page_html(page)


def _picture(chart: Chart) -> str:
    """Draw the kinds of trace that the charts use, and return a PNG in base 64."""

    def plain(text: str) -> str:
        # Matplotlib would read what lies between two dollar signs as a formula.
        return html.unescape(text).replace("$", r"\$")

    figure = Figure(figsize=_INCHES, dpi=_DOTS_PER_INCH, layout="constrained")
    axes, layout = figure.subplots(), chart.figure["layout"]
    for trace in chart.figure["data"]:
        if "z" in trace:
            axes.imshow(np.array(trace["z"], dtype=float), cmap="Blues")
            continue
        x, y = (np.array(trace[key], dtype=float) for key in "xy")
        label = plain(trace["name"]) if trace["showlegend"] else None
        if trace["mode"] == "markers":
            axes.plot(x, y, "o", color=trace["marker"]["color"], markersize=3.5, alpha=0.75, label=label)
        else:
            axes.plot(x, y, color=trace["line"]["color"], linewidth=trace["line"]["width"], label=label)
    x_title, y_title = (plain(layout[key].get("title", {}).get("text", "")) for key in ("xaxis", "yaxis"))
    axes.set(title=plain(html.escape(chart.title)), xlabel=x_title, ylabel=y_title)
    if axes.get_legend_handles_labels()[0]:
        axes.legend(fontsize="small")
    figure.savefig(png := io.BytesIO(), format="png")
    return base64.b64encode(png.getvalue()).decode()
