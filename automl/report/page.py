"""A report as one HTML file that needs no network."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import resources, util
from pathlib import Path
from typing import Any

import jinja2

from automl.report.charts import Section
from automl.wording import number
from automl.writing import replacing

Paragraph = tuple[str, str]
"""Words in bold, and the text after them."""


@dataclass(frozen=True, kw_only=True)
class Page:
    kind: str
    """The command that writes it, which may replace a page of its own kind alone."""
    title: str
    about: str
    verdict: Sequence[Paragraph]
    sections: Sequence[Section]


def _cell(value: Any) -> str:
    return "" if value is None else number(value) if isinstance(value, float) else str(value)


def rendered(template: str, **values: Any) -> str:
    """Everything that is filled in is escaped, unless the template says otherwise."""
    folder = str(resources.files("automl.report") / "templates")
    environment = jinja2.Environment(loader=jinja2.FileSystemLoader(folder), autoescape=True)
    environment.filters["cell"] = _cell
    return environment.get_template(template).render(**values)


def write_page(path: Path, page: Page) -> None:
    # Only plotly's script is needed, so the package is found but not imported.
    plotly = util.find_spec("plotly")
    assert plotly and plotly.origin
    script = (Path(plotly.origin).parent / "package_data" / "plotly.min.js").read_text("utf-8")
    with replacing(path) as partial:
        partial.write_text(rendered("page.html", page=page, plotly=script), encoding="utf-8")
