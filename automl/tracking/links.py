"""Addresses in MLflow's web pages."""

from typing import NamedTuple
from urllib.parse import quote, urlencode, urlsplit

from automl.tracking.store import tracking_uri

UI_PORT = 5000
# Without this, the pages open on the traces of language models.
_RUNS_VIEW = {"workflowType": "machine_learning"}


class TrialsLink(NamedTuple):
    address: str
    needs_ui: bool
    """Whether `automl ui` must be running."""


def server_address() -> str | None:
    """Return the tracking server, without any password, or None for a store that has no pages of its own."""
    parts = urlsplit(tracking_uri())
    if parts.scheme not in ("http", "https"):
        return None
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], query="").geturl().rstrip("/")


def runs_address(server: str, experiment: str, **view: str) -> str:
    return f"{server}/#/experiments/{quote(experiment)}/runs?{urlencode(_RUNS_VIEW | view, quote_via=quote)}"


def trials_link(experiment: str, run: str) -> TrialsLink:
    """Return the page with one search's trials, the best first."""
    server = server_address()
    address = runs_address(
        server or f"http://127.0.0.1:{UI_PORT}",
        experiment,
        searchFilter=f"tags.`mlflow.parentRunId` = '{run}'",
        orderByKey="metrics.`loss`",
        orderByAsc="true",
    )
    return TrialsLink(address, needs_ui=server is None)
