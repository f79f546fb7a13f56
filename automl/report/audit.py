"""The audit trail."""

from automl.model.audit import Event
from automl.model.summary import Summary
from automl.report.charts import Grid, Section


def section(summary: Summary, own: Event | None = None) -> Section:
    """`own` is the making of this page, if the model was not made with it."""
    found = Section("Audit trail", "Dates are in UTC. A file is known by its SHA-256 digest.")
    if own:
        found.tables.append(_event("This report", own))
    if audit := summary.get("audit"):
        found.tables.append(_event(f"Model {summary['model']}", audit, ("spectra and lab values", audit["values"])))
        for parent in audit["parents"]:
            title = f"It comes from {parent['model']}"
            found.tables.append(_event(title, parent["made"]) if parent["made"] else _unrecorded(title))
    else:
        found.tables.append(_unrecorded(f"Model {summary['model']}"))
    excluded = [
        [own["id"], own["scan"] or "all", own["target"] or "all", own["reason"] or "none was given"]
        for own in summary.get("excluded", ())
    ]
    found.tables.append(Grid("Excluded by the user", ["id", "scans", "targets", "reason"], excluded))
    return found


def _unrecorded(title: str) -> Grid:
    return Grid(title, ["item", "record"], [["version", "0.1.0, which kept no trail"]])


def _event(title: str, event: Event, *more: tuple[str, str]) -> Grid:
    files = [
        (own["path"] + (f" ({own['files']} files)" if "files" in own else ""), own["sha256"]) for own in event["files"]
    ]
    rows = [("date", event["date"]), ("version", event["version"]), ("command", event["command"]), *files, *more]
    return Grid(title, ["item", "record"], rows)
