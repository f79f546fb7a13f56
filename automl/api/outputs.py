"""Which files a command may write: new ones, and its own earlier output."""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import Path

from automl.data.files import split_source
from automl.data.sheets import written_rows
from automl.errors import UserError

Recogniser = Callable[[Iterator[list[str]]], bool]
_MODEL_NAME = re.compile(r"automl-[0-9a-f]+")
_COMPARED_COLUMN = re.compile(
    r"p_.*|.*_(reference|predicted|error|low|high)|in_training|in_domain|distance|reason|model"
)
_MARKED_BYTES = 300
_ADDED_COLUMN = re.compile(
    r"p_.*|.*_(low|high|linear|nonlinear)_*|(assigned_)?cluster|file|scans|x|y|in_domain|distance|reason|model"
)


def check_output(out: Path, *inputs: str | Path | None, ours: Recogniser | None = None) -> None:
    """Stop unless `out` is new, empty, or a table that `ours` recognises."""
    if out.is_dir():
        raise UserError(f"--out {out} is a folder. Name a file.")
    if not out.exists():
        out.parent.mkdir(parents=True, exist_ok=True)
        return
    for source in filter(None, inputs):
        path = split_source(source)[0]
        path = path / "model.automl" if path.is_dir() else path
        if path.exists() and out.samefile(path):
            raise UserError(f"--out {out} is one of the inputs, and is not replaced. Name another file.")
    if not out.is_file() or (out.stat().st_size and not (ours and _is_recognised(out, ours))):
        what = ", is not this command's earlier output as it wrote it," if ours else ","
        raise UserError(f"--out {out} exists already{what} and is not replaced. Name another file, or delete it.")


def check_new(out: Path) -> None:
    if out.exists():
        raise UserError(f"{out} exists already, and is not replaced. Give another --out.")
    check_output(out)


def check_page(out: Path, kind: str) -> None:
    """Stop unless `out` is new, or a page that the same command wrote."""
    check_start(out, f'content="automl {kind}"'.encode())


def check_start(out: Path, mark: bytes) -> None:
    """Stop unless `out` is new, or has our mark near its start."""
    if out.is_file():
        with out.open("rb") as file:
            if mark in file.read(_MARKED_BYTES):
                return
    check_output(out)


def _is_recognised(path: Path, ours: Recogniser) -> bool:
    try:
        return ours(written_rows(path))
    except Exception:
        # Whatever cannot be read as our table is not ours.
        return False


def are_predictions(rows: Iterator[list[str]]) -> bool:
    """A column or a row that the user has added, such as lab values or a remark, makes the file theirs."""
    header = next(rows)
    if header[-2:] != ["reason", "model"] or "in_domain" not in header:
        return False
    for name, following in pairwise(header[1:]):
        is_target = following.startswith((f"{name}_low", "p_"))
        if not (is_target or _ADDED_COLUMN.fullmatch(name)):
            return False
    return all(len(row) == len(header) and _MODEL_NAME.fullmatch(row[-1]) for row in rows)


def are_compared_rows(rows: Iterator[list[str]]) -> bool:
    header = next(rows)
    is_ours = header[-1] == "model" and all(map(_COMPARED_COLUMN.fullmatch, header[1:]))
    return is_ours and all(len(row) == len(header) and _MODEL_NAME.fullmatch(row[-1]) for row in rows)


def are_chosen_samples(rows: Iterator[list[str]]) -> bool:
    return next(rows)[1:] == ["rank"] and all(
        len(row) == 2 and float(row[1]) == rank for rank, row in enumerate(rows, 1)
    )


def are_coefficients(rows: Iterator[list[str]]) -> bool:
    header, *body = rows
    numbers = [float(cell or 0) for row in body for cell in row[1:]]
    return header[0] == "channel" and body[0][0] == "intercept" and len(numbers) == len(body) * (len(header) - 1)
