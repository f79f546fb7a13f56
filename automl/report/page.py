"""report.html: one file that needs no network."""

from importlib import resources, util
from pathlib import Path

import jinja2

from automl.engine.search import Record
from automl.model.archive import replacing
from automl.report import hybrids, overview, verdict
from automl.report.charts import Section


def write_report(path: Path, record: Record) -> None:
    distances = overview.row_distances(record)
    sections: list[Section] = [
        overview.validation(record),
        overview.spectra(record),
        overview.blend(record),
        overview.search(record),
        *hybrids.sections(record),
        overview.outliers(record, distances),
    ]
    template = jinja2.Environment(autoescape=True).from_string(
        (resources.files("automl.report") / "page.html").read_text("utf-8")
    )
    # Only plotly's script is needed, so the package is found but not imported.
    plotly = util.find_spec("plotly")
    assert plotly and plotly.origin
    script = (Path(plotly.origin).parent / "package_data" / "plotly.min.js").read_text("utf-8")
    page = template.render(
        summary=record.model.summary, verdict=verdict.paragraphs(record, distances), sections=sections, plotly=script
    )
    with replacing(path) as partial:
        partial.write_text(page, encoding="utf-8")
