"""A search's folder: who may write to it, and what becomes of an earlier result."""

import contextlib
import itertools
from collections.abc import Iterator
from pathlib import Path

from automl.errors import UserError

MODEL_FILE, SUMMARY_FILE, REPORT_FILE = "model.automl", "summary.json", "report.html"
HELD_OUT_FILE = "held_out.csv"
RESULT_FILES = (MODEL_FILE, SUMMARY_FILE, REPORT_FILE, HELD_OUT_FILE)


def check_folder(folder: Path | None, resume: bool) -> None:
    if resume and not (folder and (folder / "search.json").exists()):
        raise UserError("--resume needs --out with the folder of an earlier search.")
    if folder and not resume and folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise UserError(f"{folder} exists already. Give another --out, or --resume to go on with that search.")


@contextlib.contextmanager
def claimed(folder: Path | None) -> Iterator[None]:
    """Keep other searches out of the folder."""
    if folder is None:
        yield
        return
    from filelock import FileLock, Timeout

    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock")
    try:
        lock.acquire(timeout=0)
    except Timeout as error:
        raise UserError(f"Another search is running in {folder}.") from error
    try:
        yield
    finally:
        lock.release()


def set_aside_earlier_result(folder: Path) -> None:
    if not (folder / MODEL_FILE).exists():
        return
    earlier = next(path for number in itertools.count(1) if not (path := folder / f"earlier-{number}").exists())
    earlier.mkdir()
    for name in RESULT_FILES:
        if (folder / name).exists():
            (folder / name).rename(earlier / name)
