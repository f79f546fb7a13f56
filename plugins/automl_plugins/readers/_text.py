"""Split a text file into rows of cells, for every reader of text."""

import csv
import gzip
import io
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

from automl.plugin import (
    FEWEST_POINTS,
    ReadOptions,
    SpectrumUnits,
    Table,
    UserError,
    check_size,
    is_number,
    read_grid_parts,
)

Cells = Iterator[list[str]]

_SAMPLE_BYTES = 8_000_000
_FEWEST_LINES, _MOST_LINES, _MOST_CHARACTERS = 60, 5000, 500_000
# The start of a line is enough to show its separator.
_LINE_START = 400
_QUOTED = re.compile(r'"[^"]*"')
_LETTER, _DIGIT = re.compile(r"[^\W\d_]"), re.compile(r"\d")
_LONE_NUMBER = re.compile(r"[-+.\deE]*")
_UNSAID = SpectrumUnits()


def read_text(
    path: Path, options: ReadOptions, *, units: SpectrumUnits = _UNSAID, mend: Callable[[Cells], Cells] = iter
) -> list[Table]:
    """Return the file's tables. `units` count where the file names none, and `mend` may rewrite its rows first."""
    from charset_normalizer import from_bytes

    packed = path.suffix.lower() == ".gz"
    with gzip.open(path) if packed else path.open("rb") as file:
        sample = file.read(_SAMPLE_BYTES) + file.readline()
        guess = from_bytes(sample, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
        file.seek(0)
        text = io.TextIOWrapper(file, encoding=guess.encoding if guess else "latin_1")
        head = _first_lines(text)
        delimiter = _delimiter(head)
        if head and not packed:
            check_size(int(0.8 * path.stat().st_size / max(1, *map(len, head))), head[-1].count(delimiter))
        usual = {";": ",", ",": None}.get(delimiter, ",")
        tables = read_grid_parts(mend(_rows(chain(head, text), delimiter)), options, usual)
    return [replace(table, units=table.units.filled_from(units)) for table in tables]


def _first_lines(text: Iterator[str]) -> list[str]:
    lines, characters = [], 0
    for line in text:
        lines.append(line.removeprefix("\ufeff"))
        characters += len(line)
        if len(lines) >= _MOST_LINES or (len(lines) >= _FEWEST_LINES and characters > _MOST_CHARACTERS):
            break
    return lines


def _data_lines(lines: list[str]) -> list[str]:
    """Return the starts of the lines that are mostly digits. Settings and trailers have separators of their own."""
    starts = [_QUOTED.sub("0", line[:_LINE_START]).strip() for line in lines if not line.startswith("#")]
    starts = [line for line in starts if not _LONE_NUMBER.fullmatch(line)]
    numeric = [line for line in starts if len(_DIGIT.findall(line)) > len(_LETTER.findall(line))]
    # In a table of names and words, the only such line may be a date in the title.
    many = len(numeric) >= FEWEST_POINTS or (len(numeric) > 1 and sum(map(len, numeric)) >= _LINE_START)
    most = 2 * sum(map(len, numeric)) > sum(map(len, starts))
    return numeric if many or most else starts[len(starts) // 2 :]


def _delimiter(lines: list[str]) -> str:
    """Return the separator that parts most of the data. Commas come late, since they may be decimal marks."""
    lines = _data_lines(lines)

    def most(chosen: Iterable[str]) -> bool:
        return 2 * sum(map(len, chosen)) > sum(map(len, lines))

    common = [mark for mark in "\t;|, " if most(line for line in lines if mark in line)]
    if common[:1] == [","] and most(filter(_has_spaced_numbers, lines)):
        return " "
    return common[0] if common else ","


def _has_spaced_numbers(line: str) -> bool:
    """Whether the line is like "1100,5 0,31", whose commas are decimal marks."""
    words = line.split()
    numbers = [word for word in words if is_number(word) and word.count(",") <= 1 and word[-1] != ","]
    return len(numbers) > max(1, len(words) / 2)


def _rows(lines: Iterator[str], delimiter: str) -> Cells:
    for line in lines:
        if '"' in line:
            yield _quoted_row(line, lines, delimiter)
        else:
            yield line.split() or [""] if delimiter == " " else line.rstrip("\n").split(delimiter)


def _quoted_row(line: str, following: Iterator[str], delimiter: str) -> list[str]:
    unclosed = UserError(f"A quotation mark is never closed, in the line that starts {line.strip()[:40]!r}.")

    def lines() -> Iterator[str]:
        # The csv module asks for another line only while a cell's quotes are open.
        yield line
        for continued in following:  # noqa: UP028, since `yield from` would close the file's iterator
            yield continued
        raise unclosed

    try:
        return next(csv.reader(lines(), delimiter=delimiter, skipinitialspace=True))
    except csv.Error as error:
        raise unclosed from error
