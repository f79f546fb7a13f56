"""The process that writes to MLflow: a parent run per search, and a child run per trial."""

import contextlib
import os
import re
import time
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from filelock import FileLock

from automl.engine.child import Parent


def _flat(value: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _flat(item, f"{prefix}{key}.")
    else:
        # MLflow refuses most punctuation in keys, and users' target names end up there.
        yield re.sub(r"[^\w. -]", "_", prefix[:-1]).replace("..", "._")[:240], value


class Mirror:
    def begin(self, uri: str, name: str, parameters: dict[str, Any]) -> None:
        from mlflow import MlflowClient

        file = Path(uri.removeprefix("sqlite:///")) if uri.startswith("sqlite:///") else None
        # Two searches that create one store at once would trip over its migrations.
        with FileLock(f"{file}.lock") if file else contextlib.nullcontext():
            self._client = MlflowClient(uri)
            title = os.environ.get("MLFLOW_EXPERIMENT_NAME", "automl")
            found = self._client.get_experiment_by_name(title)
            if found and found.lifecycle_stage == "deleted":
                self._client.restore_experiment(found.experiment_id)
            artifacts = file and (file.resolve().parent / "mlartifacts").as_uri()
            # Without this tag, the UI opens on its pages for language models.
            kind = {"mlflow.experimentKind": "custom_model_development"}
            self._experiment = found.experiment_id if found else self._client.create_experiment(title, artifacts, kind)
        self._run = self._client.create_run(self._experiment, run_name=name).info.run_id
        self._log(self._run, dict(_flat(parameters)), [])
        self._best: dict[str, float] = {}
        self._pending: list[tuple[str, float, int]] = []
        self._texts: dict[str, str] = {}
        self._finished = False

    def trial(self, name: str, line: dict[str, Any], driver_metrics: dict[str, Any]) -> None:
        now, scores = int(time.time() * 1000), line.get("scores", {})
        tags = {"mlflow.parentRunId": self._run, "family": line["candidate"]["model"], "status": line["status"]}
        tags |= {"mlflow.note.content": line["message"]} if "message" in line else {}
        run = self._client.create_run(self._experiment, now - int(line["seconds"] * 1000), tags, name[:200]).info.run_id
        figures = {target: {k: v for k, v in score.items() if k != "setting"} for target, score in scores.items()}
        figures |= {key: line[key] for key in ("seconds", "loss") if key in line}
        metrics = [(key, value, 0) for key, value in _flat(figures)]
        metrics += [("validation_loss", loss, step) for step, loss in line.get("curve", [])]
        best = {"best": {target: score["setting"] for target, score in scores.items()}}
        self._log(run, dict(_flat(line["candidate"] | best)), metrics)
        self._client.set_terminated(
            run, {"ok": "FINISHED", "failed": "FAILED", "stopped": "KILLED"}[line["status"]], now
        )
        if line.get("loss", float("inf")) < self._best.get("loss", float("inf")):
            self._best = line
            self._pending.append(("best_loss", line["loss"], line["number"]))
        for key, value in driver_metrics.items():
            if isinstance(value, str):
                self._texts[key] = value
                if self._finished:
                    self._client.log_text(self._run, value, key)
            else:
                self._pending.append((key, value, line["number"]))
        if len(self._pending) > (0 if self._finished else 50):
            self._log(self._run, {}, self._pending)
            self._pending = []

    def finish(self, summary: dict[str, Any], files: list[str]) -> None:
        figures = summary["estimate"] | {"baseline": summary["baseline"], "trials": summary["trials"]}
        self._log(self._run, {}, self._pending + [(key, value, 0) for key, value in _flat(figures)])
        for file in files:
            self._client.log_artifact(self._run, file)
        for name, text in self._texts.items():
            self._client.log_text(self._run, text, name)
        self._client.set_terminated(self._run)
        self._pending, self._finished = [], True

    def abandon(self) -> None:
        self._client.set_terminated(self._run, "KILLED")

    def _log(self, run: str, parameters: dict[str, Any], metrics: list[tuple[str, float, int]]) -> None:
        from mlflow.entities import Metric, Param

        now = int(time.time() * 1000)
        self._client.log_batch(
            run,
            [Metric(key, value, now, step) for key, value, step in metrics],
            [Param(key, str(value)[:500]) for key, value in parameters.items()],
        )


def main() -> None:
    mirror = Mirror()
    parent = Parent(mirror.abandon)
    waiting: deque[tuple[str, dict[str, Any]]] = deque([parent.inbox.get()])
    while True:
        action, content = waiting.popleft()
        try:
            getattr(mirror, action)(**content)
        except Exception as error:
            parent.send(f"{type(error).__name__}: {error}".splitlines()[0][:200])
            return
        parent.send(False)
        while not waiting or not parent.inbox.empty():
            # The model goes ahead of any trials that a slow store has yet to take.
            message = parent.inbox.get()
            (waiting.appendleft if message[0] == "finish" else waiting.append)(message)


if __name__ == "__main__":
    main()
