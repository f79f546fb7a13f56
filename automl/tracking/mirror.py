"""The process that writes to MLflow: a parent run per search, and a child run per trial."""

import contextlib
import importlib
import itertools
import math
import queue
import re
import time
from collections import deque
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from filelock import FileLock

from automl.processes import Parent
from automl.tracking.links import TrialsLink, trials_link
from automl.tracking.records import Message, MetricPoint, Receipt, SearchBegun, SearchEnded, TrialRun
from automl.tracking.store import ensure_store, experiment_name, sqlite_file, tracking_uri

# Trials are gathered for this long before they are written.
_GATHER_SECONDS = 1.0
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.1, 5.0
# MLflow's client gives some errors of a server that is down or busy no status but in their text.
_PASSING_TROUBLE = re.compile(r"error code (408|429|5\d\d)|failed with (timeout )?exception|database is locked")


class Mirror:
    def __init__(self, scratch: Path, tell: Callable[[Receipt], None]) -> None:
        self._scratch, self._tell = scratch, tell
        self._bulk: Any = None
        self._texts: dict[str, str] = {}
        self._ended = False

    def begin(self, search: SearchBegun) -> TrialsLink:
        from mlflow import MlflowClient

        uri = tracking_uri()
        file = sqlite_file(uri)
        # Two searches must not make one store, or one experiment, at once.
        with FileLock(f"{file}.lock") if file else contextlib.nullcontext():
            if file:
                ensure_store(file, self._scratch)
            self._client = MlflowClient(uri)
            self._experiment = self._patiently(self._find_experiment, file)
        self._run = self._patiently(self._client.create_run, self._experiment.experiment_id, run_name=search.name)
        self._log(self._run.info.run_id, search.parameters, [])
        if file:
            from automl.tracking.bulk import BulkWriter

            self._bulk = BulkWriter(uri, self._experiment)
        return trials_link(self._experiment.experiment_id, self._run.info.run_id)

    def write_trials(self, waiting: deque[TrialRun]) -> None:
        """Write the first of the trials, or all of them where that is quick, and take them off the queue."""
        parent_tag = {"mlflow.parentRunId": self._run.info.run_id}
        runs = list(waiting) if self._bulk else [waiting[0]]
        if self._bulk:
            try:
                self._patiently(self._bulk.write, runs, parent_tag)
            except Exception:
                # The tables of another version of MLflow may want more. Its client knows them.
                self._bulk = None
                return
        for run in runs:
            waiting.popleft()
            self._texts |= run.search_texts
        if not self._bulk:
            self._write_by_client(runs[0], parent_tag)
        self._log(self._run.info.run_id, {}, [point for run in runs for point in run.search_metrics])
        if self._ended and not waiting:
            self._write_texts()

    def end(self, search: SearchEnded) -> None:
        run_id = self._run.info.run_id
        self._ended = True
        self._log(run_id, {}, search.metrics)
        try:
            for file in search.files:
                self._patiently(self._client.log_artifact, run_id, str(file))
            self._write_texts()
        finally:
            self._patiently(self._client.set_terminated, run_id)

    def abandon(self) -> None:
        if not self._ended:
            self._client.set_terminated(self._run.info.run_id, "KILLED")

    def _find_experiment(self, file: Path | None) -> Any:
        title = experiment_name()
        found = self._client.get_experiment_by_name(title)
        if found is None:
            artifacts = (file.parent / "mlartifacts").as_uri() if file else None
            # Without this tag, the UI opens on its pages for language models.
            kind = {"mlflow.experimentKind": "custom_model_development"}
            return self._client.get_experiment(self._client.create_experiment(title, artifacts, kind))
        if found.lifecycle_stage == "deleted":
            self._client.restore_experiment(found.experiment_id)
        return found

    def _write_by_client(self, run: TrialRun, parent_tag: dict[str, str]) -> None:
        created = self._patiently(
            self._client.create_run,
            self._experiment.experiment_id,
            start_time=run.started_ms,
            tags=parent_tag | run.tags,
            run_name=run.name,
        )
        self._log(created.info.run_id, run.parameters, run.metrics)
        self._patiently(self._client.set_terminated, created.info.run_id, run.status, run.ended_ms)

    def _write_texts(self) -> None:
        for name, text in self._texts.items():
            self._patiently(self._client.log_text, self._run.info.run_id, text, name)
        self._texts = {}

    def _log(self, run_id: str, parameters: dict[str, str], metrics: Sequence[MetricPoint]) -> None:
        from mlflow.entities import Metric, Param

        now = round(time.time() * 1000)
        points = [Metric(point.key, point.value, now, point.step) for point in metrics]
        self._patiently(self._client.log_batch, run_id, points, list(itertools.starmap(Param, parameters.items())))

    def _patiently(self, call: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        """Repeat a call for as long as the store is down or busy. The search decides when to stop waiting."""
        pause = _FIRST_PAUSE_SECONDS
        while True:
            try:
                return call(*arguments, **options)
            except Exception as error:
                if not _may_pass(error):
                    raise
                self._tell(Receipt(trouble=_first_line(error)))
            time.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)


def _may_pass(error: Exception) -> bool:
    import requests

    if isinstance(error, requests.RequestException):
        return error.response is None or error.response.status_code >= 500
    busy = getattr(error, "error_code", None) in ("TEMPORARILY_UNAVAILABLE", "REQUEST_LIMIT_EXCEEDED")
    return busy or bool(_PASSING_TROUBLE.search(str(error)))


def _first_line(error: Exception) -> str:
    return f"{type(error).__name__}: {error}".splitlines()[0][:200]


def _gather(inbox: queue.SimpleQueue[Message], trials: deque[TrialRun], seconds: float) -> SearchEnded | None:
    """Queue the trials that come within `seconds`, counted from when there is one. The search's end cuts that short."""
    end = time.monotonic() + seconds if trials else math.inf
    with contextlib.suppress(queue.Empty):
        while True:
            message = inbox.get(timeout=max(0, end - time.monotonic()) if trials else None)
            if isinstance(message, SearchEnded):
                return message
            assert isinstance(message, TrialRun)
            trials.append(message)
            end = min(end, time.monotonic() + seconds)
    return None


def main() -> None:
    parent = Parent(farewell=lambda: mirror.abandon())
    mirror = Mirror(parent.scratch, parent.send)
    try:
        # Loaded while the search still reads its data.
        importlib.import_module("mlflow.store.tracking.sqlalchemy_store" if sqlite_file(tracking_uri()) else "mlflow")
        link = mirror.begin(parent.inbox.get())
    except Exception as error:
        parent.send(Receipt(refused=1, trouble=_first_line(error)))
        return
    parent.send(Receipt(written=1, link=link))
    trials: deque[TrialRun] = deque()
    while True:
        # The model goes ahead of any trials that a slow store has yet to take.
        ended = _gather(parent.inbox, trials, 0.0 if trials else _GATHER_SECONDS)
        before, trouble = len(trials) + bool(ended), None
        try:
            mirror.end(ended) if ended else mirror.write_trials(trials)
        except Exception as error:
            trouble = _first_line(error)
        done = before - len(trials)
        parent.send(Receipt(refused=done, trouble=trouble) if trouble else Receipt(written=done))


if __name__ == "__main__":
    main()
