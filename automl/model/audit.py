"""Where a model or a report came from: when, by which command, and from which files."""

import hashlib
from collections.abc import Iterable
from datetime import UTC, datetime
from importlib import import_module
from pathlib import Path
from typing import Any, NotRequired, TypedDict

from automl.errors import listing

# More files than this are recorded together.
_LISTED_FILES = 50


class FileEntry(TypedDict):
    path: str
    sha256: str
    """Of the file; for many files, of their own digests as text, end to end."""
    files: NotRequired[int]


class Event(TypedDict):
    date: str
    version: str
    command: str
    files: list[FileEntry]


class EarlierModel(TypedDict):
    model: str
    made: Event | None
    """A model of format 1 does not say."""


class Audit(Event):
    values: str
    """A digest of the spectra and lab values as they were read, whichever form they came in."""
    excluded: list[dict[str, Any]]
    parents: list[EarlierModel]
    """The models that this one came from, the latest first."""


def event(command: str, files: Iterable[Path]) -> Event:
    """A pipe cannot be read twice, so it has no entry."""
    paths = [path for path in dict.fromkeys(files) if path.is_file()]
    entries = [FileEntry(path=str(path), sha256=_sha256(path)) for path in paths]
    if len(entries) > _LISTED_FILES:
        together = hashlib.sha256("".join(entry["sha256"] for entry in entries).encode()).hexdigest()
        where = listing(sorted({str(path.parent) for path in paths}))
        entries = [FileEntry(path=where, sha256=together, files=len(paths))]
    return Event(
        date=datetime.now(UTC).isoformat(timespec="seconds"),
        version=import_module("automl").__version__,
        command=command,
        files=entries,
    )


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def lineage(name: str, audit: Audit | None) -> list[EarlierModel]:
    """Return the parents of a model that is made from this one."""
    if audit is None:
        return [EarlierModel(model=name, made=None)]
    made = Event(date=audit["date"], version=audit["version"], command=audit["command"], files=audit["files"])
    return [EarlierModel(model=name, made=made), *audit["parents"]]
