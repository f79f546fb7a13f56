"""Write many child runs to a SQLite store in one transaction.

MLflow's client has no call for that, and its three calls for each run cost more than a quick trial does.
"""

import uuid
from collections.abc import Sequence
from typing import Any

import sqlalchemy
from mlflow.store.tracking.dbmodels import models
from mlflow.utils.uri import append_to_uri_path

from automl.tracking.records import TrialRun

_LOCK_WAIT_SECONDS = 20


class BulkWriter:
    def __init__(self, uri: str, experiment: Any) -> None:
        self._engine = sqlalchemy.create_engine(uri, connect_args={"timeout": _LOCK_WAIT_SECONDS})
        self._experiment = experiment

    def write(self, runs: Sequence[TrialRun], common_tags: dict[str, str]) -> None:
        """Write all of the runs or none, as `create_run`, `log_batch` and `set_terminated` would."""
        tables = (models.SqlRun, models.SqlTag, models.SqlParam, models.SqlMetric, models.SqlLatestMetric)
        rows: dict[Any, list[dict[str, Any]]] = {table: [] for table in tables}
        for run in runs:
            own = {"run_uuid": uuid.uuid4().hex}
            tags = common_tags | run.tags | {"mlflow.runName": run.name}
            points = [own | point._asdict() | {"timestamp": run.ended_ms, "is_nan": False} for point in run.metrics]
            rows[models.SqlRun].append(own | self._run_row(run, own["run_uuid"]))
            rows[models.SqlTag] += [own | {"key": key, "value": value} for key, value in tags.items()]
            rows[models.SqlParam] += [own | {"key": key, "value": value} for key, value in run.parameters.items()]
            rows[models.SqlMetric] += points
            # A curve's points come in order, so each key's last is its latest.
            rows[models.SqlLatestMetric] += {point["key"]: point for point in points}.values()
        with self._engine.begin() as connection:
            for table, own_rows in rows.items():
                if own_rows:
                    connection.execute(table.__table__.insert(), own_rows)

    def _run_row(self, run: TrialRun, run_id: str) -> dict[str, Any]:
        return {
            "name": run.name,
            "experiment_id": int(self._experiment.experiment_id),
            "status": run.status,
            "start_time": run.started_ms,
            "end_time": run.ended_ms,
            "artifact_uri": append_to_uri_path(self._experiment.artifact_location, run_id, "artifacts"),
            "user_id": "unknown",
            "source_type": "UNKNOWN",
            "source_name": "",
            "source_version": "",
            "entry_point_name": "",
        }
