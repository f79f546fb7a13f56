"""Read all that the user gave as data: files, folders, or several of each."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from automl.data.files import FileFormat, read_table, reader_for, split_source
from automl.data.roles import id_column, roles
from automl.data.stacking import stack
from automl.data.table import ReadOptions, Table
from automl.errors import UserError, listing
from automl.wording import counted

_LISTED_FILES = 100


@dataclass
class Sources:
    tables: list[Table] = field(default_factory=list)
    """One for each file. With `keep_going`, a file that cannot be read is one row with a fault."""
    skipped: list[str] = field(default_factory=list)
    """Notes that name whatever a folder holds besides."""
    single: bool = False
    """Whether the user gave just one file."""
    files: list[Path] = field(default_factory=list)
    """Every file that was read."""

    def stacked(self, name: str) -> Table:
        if self.single:
            return self.tables[0]
        table = stack(self.tables, name)
        return replace(table, notes=self.notes + table.notes, places=self.places)

    @property
    def notes(self) -> list[str]:
        named = "; a spectrum's id is its file's name without the ending" * all(len(t) == 1 for t in self.tables)
        return [f"Read {counted(len(self.tables), 'file')}{named}.", *self.skipped]

    @property
    def places(self) -> list[str]:
        return [
            table.name if len(table) == 1 else f"{table.name}, {table.where(row)}"
            for table in self.tables
            for row in range(len(table))
        ]


def as_paths(data: Any) -> list[str | Path]:
    """Return the paths that a caller gave, one or a list of them, or nothing if the data are no paths."""
    items = data if isinstance(data, list | tuple) else [data]
    return list(items) if all(isinstance(item, str | Path) for item in items) else []


def read_sources(
    sources: Sequence[str | Path],
    formats: Sequence[FileFormat],
    options: ReadOptions,
    *,
    id_name: str | None = None,
    beside: Path | None = None,
) -> Sources:
    """`beside` is a file of lab values, which is no spectrum even if it lies in a folder."""
    if len(sources) == 1 and not Path(sources[0]).is_dir():
        table = read_table(sources[0], formats, options, id_name=id_name)
        if len(table) == 1 and len(table.axis) and not id_column(roles(table)):
            table.columns = {"id": [_stem(split_source(sources[0])[0])]} | table.columns
        return Sources([table], single=True, files=_files_of(table, sources[0]))

    found, read_already = Sources(), set[Path]()

    def read(source: str | Path, title: str) -> Table | None:
        """Return None for the other half of a pair of files that has been read."""
        if Path(source).resolve() in read_already:
            return None
        try:
            table = read_table(source, formats, options, id_name=id_name)
        except UserError as error:
            if not options.keep_going:
                raise
            table = Table(np.empty((1, 0)), np.empty(0), faults={1: str(error)})
        read_already.update(file.resolve() for file in table.files)
        found.files += _files_of(table, source)
        return _with_names(replace(table, name=title), split_source(source)[0], id_name)

    def add_folder(folder: Path) -> None:
        files = [file for file in _visible_files(folder) if not (beside and file.resolve() == beside.resolve())]
        # Subfolders are read only if the folder itself has no spectra: beside spectra, they hold other things.
        for looked_at in ([file for file in files if file.parent == folder], files):
            readable = (file for file in looked_at if _has_reader(file, formats))
            tables = {file: read(file, file.relative_to(folder).as_posix()) for file in readable}
            used = {file: table for file, table in tables.items() if table and (len(table.axis) or table.faults)}
            if used:
                found.tables += used.values()
                left = [file for file in files if file not in used and file.resolve() not in read_already]
                found.skipped += _skipped(folder, left, set(looked_at))
                return
        raise UserError(f"The folder {folder} holds no file of spectra.")

    for source in sources:
        if Path(source).is_dir():
            add_folder(Path(source))
        elif own := read(source, Path(source).name):
            found.tables.append(own)
    return found


def _files_of(table: Table, source: str | Path) -> list[Path]:
    return list(table.files) or [split_source(source)[0]]


def _has_reader(file: Path, formats: Sequence[FileFormat]) -> bool:
    """A damaged image has a reader too, which reports the damage."""
    try:
        return reader_for(file, formats) is not None
    except UserError:
        return True


def _visible_files(folder: Path) -> list[Path]:
    def natural(path: Path) -> list[object]:
        return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", path.as_posix())]

    inside = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    visible = (path for path in inside if not any(part.startswith((".", "~$")) for part in path.parts))
    return [folder / path for path in sorted(visible, key=natural)]


def _skipped(folder: Path, files: list[Path], looked_at: set[Path]) -> list[str]:
    reasons = {
        "Not spectra, so not read": [file for file in files if file in looked_at],
        "In subfolders, so not read unless you add them to --data": [file for file in files if file not in looked_at],
    }
    return [
        f"{reason}: {listing((file.relative_to(folder).as_posix() for file in own), _LISTED_FILES)}."
        for reason, own in reasons.items()
        if own
    ]


def _stem(file: Path) -> str:
    return Path(file.name.removesuffix(".gz")).stem


def _with_names(table: Table, file: Path, id_name: str | None) -> Table:
    """Add the file's name, its subfolder, and an id unless the file names its several spectra itself."""
    names = {"file": [file.name] * len(table)}
    if folder := table.name.rpartition("/")[0]:
        names["folder"] = [folder] * len(table)
    if len(table) > 1 and (id_name or id_column(roles(table))):
        return replace(table, columns=table.columns | {k: v for k, v in names.items() if k not in table.columns})
    # A reader keeps the ending in the id where that numbers the samples.
    names = {"id": [file.name if table.columns.get("id") == [file.name] else _stem(file)] * len(table)} | names
    others = {name: cells for name, cells in table.columns.items() if cells != names.get(name)}
    own = {(f"{name} (in file)" if name.casefold() in names else name): cells for name, cells in others.items()}
    return replace(table, columns=names | own)
