"""CSV and TSV, plain or gzipped."""

import csv
import gzip
import io
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from automl.data.table import check_size
from automl.plugin import Reader, ReadOptions, Table, read_grid

_SAMPLE_BYTES = 8_000_000


def _delimiter(lines: list[str]) -> str:
    """The separator that parts most lines alike. Commas come late, since they may be decimal marks."""
    lines = [line for line in lines if line.strip() and not line.startswith("#")] or lines
    lines = lines[len(lines) // 2 :]
    for mark in "\t;|,":
        widths = Counter(len(row) for row in csv.reader(lines, delimiter=mark))
        if widths and widths.most_common(1)[0][0] > 1:
            return mark
    return " " if all(len(line.split()) > 1 for line in lines) else ","


def _rows(lines: Iterator[str], delimiter: str) -> Iterator[list[str]]:
    for line in lines:
        if '"' in line:
            yield next(csv.reader(chain([line], lines), delimiter=delimiter, skipinitialspace=True))
        else:
            yield line.split() or [""] if delimiter == " " else line.rstrip("\n").split(delimiter)


def read(path: Path, options: ReadOptions) -> list[Table]:
    from charset_normalizer import from_bytes

    packed = path.suffix.lower() == ".gz"
    with gzip.open(path) if packed else path.open("rb") as file:
        sample = file.read(_SAMPLE_BYTES) + file.readline()
        guess = from_bytes(sample, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
        file.seek(0)
        text = io.TextIOWrapper(file, encoding=guess.encoding if guess else "utf_8")
        head = [line.removeprefix("\ufeff") for line in islice(text, 60)]
        delimiter = _delimiter(head)
        if head and not packed:
            check_size(int(0.8 * path.stat().st_size / max(map(len, head))), head[-1].count(delimiter))
        usual = {";": ",", ",": None}.get(delimiter, ",")
        return [read_grid(_rows(chain(head, text), delimiter), options, usual)]


PLUGIN = Reader(
    "csv",
    "Delimited text: .csv, .tsv, .txt, .dat, .asc, .prn, .dpt, also with .gz",
    suffixes=[r"(csv|tsv|txt|dat|asc|prn|dpt)(\.gz)?", "gz"],
    read=read,
)
