"""Bruker OPUS."""

import contextlib
import io
from pathlib import Path

from automl.plugin import Reader, ReadOptions, Table, UserError, from_array


def read(path: Path, options: ReadOptions) -> list[Table]:
    from brukeropus import read_opus

    with contextlib.redirect_stdout(io.StringIO()):
        content = read_opus(path)
    if not content or not content.data_keys:
        raise UserError("It is not an OPUS file with a spectrum.")
    # Single channels, interferograms and phases are the raw material of the result block.
    results = [key for key in content.data_keys if not key.startswith(("sm", "rf", "ig", "ph", "pw"))]
    key = "a" if "a" in results else (results or sorted(content.data_keys, key=lambda key: key != "sm"))[0]
    table = from_array(getattr(content, key).y, getattr(content, key).x)
    table.notes.append(f"Read the block '{key}' ({getattr(content, key).label}).")
    return [table]


PLUGIN = Reader("opus", "Bruker OPUS: .0, .1, ...", suffixes=[r"\d+"], read=read)
