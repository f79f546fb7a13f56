"""Where MLflow keeps its runs, and making a SQLite store so that no interruption can spoil it."""

import contextlib
import os
import shutil
import sqlite3
from pathlib import Path

from automl.writing import replacing

QUIET_MLFLOW = {"MLFLOW_DISABLE_TELEMETRY": "true", "DO_NOT_TRACK": "true"}
# Relative to the working folder: in a URI, a folder named why? or a%20b would be read as something else.
_DEFAULT_URI = "sqlite:///mlflow.db"
# MLflow's migrations fill these tables by themselves.
_BOOKKEEPING = ("alembic_version", "workspaces")


def tracking_uri() -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or _DEFAULT_URI


def experiment_name() -> str:
    return os.environ.get("MLFLOW_EXPERIMENT_NAME", "automl")


def sqlite_file(uri: str) -> Path | None:
    """Return the file of a SQLite store, as SQLAlchemy reads its URI."""
    if not uri.startswith("sqlite:///"):
        return None
    from sqlalchemy import make_url

    database = make_url(uri).database
    return Path(database).resolve() if database and database != ":memory:" else None


def ensure_store(file: Path, scratch: Path) -> None:
    """Make the store unless it is there. MLflow cannot continue its own interrupted set-up, so that is done aside."""
    from mlflow import MlflowClient
    from sqlalchemy import URL

    if file.exists() and _holds_data(file):
        return
    fresh = scratch / "mlflow.db"
    MlflowClient(URL.create("sqlite", database=str(fresh)).render_as_string())
    with replacing(file) as partial:
        shutil.copyfile(fresh, partial)


def _holds_data(file: Path) -> bool:
    """A whole store has at least its default experiment. One whose set-up was cut short has no rows to lose."""
    with contextlib.closing(sqlite3.connect(file)) as database:
        tables = [name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        quoted = ['"{}"'.format(name.replace('"', '""')) for name in tables if name not in _BOOKKEEPING]
        return any(database.execute(f"SELECT 1 FROM {name} LIMIT 1").fetchone() for name in quoted)
