"""Mirror a search to MLflow, from a process of its own, so that a slow or absent store costs the search nothing."""

import os
import threading
import time
from pathlib import Path
from typing import Any

from automl.engine.child import Child

QUIET_MLFLOW = {"MLFLOW_DISABLE_TELEMETRY": "true", "DO_NOT_TRACK": "true"}
_SECONDS_PER_RUN = 0.03


def tracking_uri() -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or f"sqlite:///{Path('mlflow.db').resolve().as_posix()}"


class Tracker:
    def __init__(self, scratch: Path, name: str, parameters: dict[str, Any]) -> None:
        patience = {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2", "MLFLOW_HTTP_REQUEST_TIMEOUT": "15"}
        settings = {key: os.environ.get(key, value) for key, value in patience.items()} | QUIET_MLFLOW
        self._child = Child("automl.engine.mirror", scratch, env=settings)
        self._local = tracking_uri().startswith("sqlite:")
        self._sent = self._done = 0
        self._heard = time.monotonic()
        self._failure: str | None = None
        self._send("begin", uri=tracking_uri(), name=name, parameters=parameters)
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    @property
    def backlog_seconds(self) -> float:
        """The work left for a store on this machine. A server's slowness is never paid for with trials."""
        working = self._local and self._listener.is_alive() and time.monotonic() < self._heard + 10
        return (self._sent - self._done) * _SECONDS_PER_RUN if working else 0.0

    def trial(self, name: str, line: dict[str, Any], driver_metrics: dict[str, Any]) -> None:
        self._send("trial", name=name, line=line, driver_metrics=driver_metrics)

    def finish(self, summary: dict[str, Any], files: list[Path], seconds: float) -> str | None:
        """Wait up to `seconds`, while the store answers. Returns what went wrong, if anything."""
        self._send("finish", summary=summary, files=[str(file.resolve()) for file in files])
        end = time.monotonic() + seconds
        while self._done < self._sent and self._listener.is_alive() and time.monotonic() < min(end, self._heard + 25):
            time.sleep(0.02)
        if self._done == self._sent:
            return None
        return self._failure or f"the store did not answer in time; {self._sent - self._done} records are missing"

    def close(self) -> None:
        self._child.kill()

    def _send(self, action: str, **content: Any) -> None:
        if self._sent == self._done:
            self._heard = time.monotonic()
        self._sent += 1
        self._child.send((action, content))

    def _listen(self) -> None:
        for failure in self._child.messages():
            if failure:
                self._failure = failure
                return
            self._done, self._heard = self._done + 1, time.monotonic()
