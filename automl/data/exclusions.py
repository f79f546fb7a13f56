"""What `--exclude` names: samples, single scans, or one target of either, each with a reason."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from automl.errors import UserError, choose
from automl.wording import counted

_FILE_COLUMNS = ("id", "scan", "target", "reason")
_SCAN = re.compile(r"(?P<id>.*)#(?P<scan>\d+)")


@dataclass(frozen=True, kw_only=True)
class Exclusion:
    id: str
    scan: int | None = None
    """Counted from 1 among the rows with this id."""
    target: str | None = None
    reason: str = ""

    def __str__(self) -> str:
        named = self.id + (f"#{self.scan}" if self.scan else "") + (f":{self.target}" if self.target else "")
        return f"{named} ({self.reason})" if self.reason else named


def resolve(words: Sequence[str], ids: Sequence[str], targets: Sequence[str]) -> dict[Exclusion, list[int]]:
    """Return each exclusion with its rows. A word is a file, or is like `S1,S2#3,S4:fat=the reason`."""
    rows_of: dict[str, list[int]] = defaultdict(list)
    for row, name in enumerate(ids if words else ()):
        rows_of[name].append(row)
    found = {}
    for word in words:
        from_file = word not in rows_of and _is_file(word)
        for asked in _read_file(Path(word), rows_of) if from_file else _parse(word, rows_of):
            name = f"row {asked.id}" if asked.id not in rows_of and f"row {asked.id}" in rows_of else asked.id
            name = choose(name, list(rows_of), "id") if name not in rows_of else name
            rows = rows_of[name]
            if asked.scan is not None and not 1 <= asked.scan <= len(rows):
                raise UserError(f"--exclude {asked}: '{name}' has {counted(len(rows), 'scan')}, counted from 1.")
            target = asked.target and choose(asked.target, targets, "target in --exclude:")
            exclusion = Exclusion(id=name, scan=asked.scan, target=target, reason=asked.reason)
            found[exclusion] = rows if asked.scan is None else [rows[asked.scan - 1]]
    return found


def _is_file(word: str) -> bool:
    try:
        return Path(word).is_file()
    except OSError:
        # A long list of ids is too long for a file's name.
        return False


def _parse(word: str, known: dict[str, list[int]]) -> Iterator[Exclusion]:
    """An id that holds one of the separators is taken whole."""
    names, _, reason = (word, "", "") if word in known else word.partition("=")
    for name in [names] if names in known else filter(None, map(str.strip, names.split(","))):
        target = None
        if name not in known and ":" in name and not _is_scan_of(name, known):
            name, _, target = name.rpartition(":")
        scan = None if name in known else _SCAN.fullmatch(name)
        yield Exclusion(
            id=scan["id"] if scan else name,
            scan=int(scan["scan"]) if scan else None,
            target=target,
            reason=reason.strip(),
        )


def _is_scan_of(name: str, known: dict[str, list[int]]) -> bool:
    return bool((scan := _SCAN.fullmatch(name)) and scan["id"] in known)


def _read_file(path: Path, known: dict[str, list[int]]) -> Iterator[Exclusion]:
    """A file has a word on each line, or is a table whose first column is headed `id`."""
    from charset_normalizer import from_bytes

    text = str(from_bytes(path.read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252"]).best() or "")
    lines = [line.strip() for line in text.removeprefix("\ufeff").splitlines() if line.strip()]
    heading = re.match(r'"?id"?($|[,;\t])', lines[0], re.IGNORECASE) if lines else None
    if not heading:
        for line in lines:
            yield from _parse(line, known)
        return
    header, *rows = csv.reader(lines, delimiter=heading[1] or ",")
    names = [choose(name, _FILE_COLUMNS, f"column in {path.name}:") for name in header]
    for cells in (dict(zip(names, map(str.strip, row), strict=False)) for row in rows if any(row)):
        if not (scan := cells.get("scan", "")).isdecimal() and scan:
            raise UserError(f"{path.name}: the scan '{scan}' of '{cells['id']}' is not a whole number.")
        yield Exclusion(
            id=cells["id"],
            scan=int(scan) if scan else None,
            target=cells.get("target") or None,
            reason=cells.get("reason", ""),
        )
