"""The record of a search: a line per trial in trials.jsonl, and its held-out errors beside it."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from automl.errors import UserError
from automl.model.archive import replacing
from automl.space.nodes import Candidate

FORMAT = 1


@dataclass(eq=False)
class Trial:
    line: dict[str, Any]
    settings: list[dict[str, Any]]
    errors: np.ndarray | None

    @property
    def candidate(self) -> Candidate:
        return self.line["candidate"]


def write_json(path: Path, content: Any) -> None:
    with replacing(path) as partial:
        partial.write_text(json.dumps(content, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


class Journal:
    """Without a folder, it is kept in memory alone."""

    def __init__(self, folder: Path | None, about: dict[str, Any], resume: bool = False) -> None:
        self._folder = folder
        self.trials: list[Trial] = []
        if folder is None:
            return
        if resume and (folder / "search.json").exists():
            self._check(json.loads((folder / "search.json").read_text(encoding="utf-8")), about)
            self._replay(folder)
        else:
            write_json(folder / "search.json", {"format": FORMAT, **about})
        (folder / "errors").mkdir(exist_ok=True)
        (folder / "trials.jsonl").touch()

    @property
    def finished(self) -> list[Trial]:
        return [trial for trial in self.trials if trial.errors is not None]

    def add(self, trial: Trial) -> None:
        self.trials.append(trial)
        if self._folder is None:
            return
        if trial.errors is not None:
            with replacing(self._errors_file(trial.line)) as partial, partial.open("wb") as file:
                np.savez(file, errors=trial.errors, settings=json.dumps(trial.settings))
        with (self._folder / "trials.jsonl").open("a", encoding="utf-8") as lines:
            lines.write(json.dumps(trial.line) + "\n")

    def _errors_file(self, line: dict[str, Any]) -> Path:
        assert self._folder
        return self._folder / "errors" / f"{line['number']:06}.npz"

    def _check(self, stored: dict[str, Any], about: dict[str, Any]) -> None:
        if stored["format"] > FORMAT:
            raise UserError(f"{self._folder} was written by a newer release. Upgrade automl-spectra.")
        for key, value in about.items():
            if stored[key] != value:
                change = "has changed" if key in ("data", "folds") else f"was {stored[key]}, not {value}"
                raise UserError(f"Cannot resume {self._folder}: the {key} {change}. Start a new search instead.")

    def _replay(self, folder: Path) -> None:
        path = folder / "trials.jsonl"
        content = path.read_bytes() if path.exists() else b""
        whole = content[: content.rfind(b"\n") + 1]
        if whole != content:
            os.truncate(path, len(whole))
        try:
            for line in map(json.loads, whole.splitlines()):
                if line["status"] != "ok":
                    self.trials.append(Trial(line, [], None))
                    continue
                with np.load(self._errors_file(line)) as stored:
                    self.trials.append(Trial(line, json.loads(str(stored["settings"])), stored["errors"]))
        except Exception as error:
            raise UserError(f"Cannot resume {folder}: its journal is damaged ({error}).") from error
