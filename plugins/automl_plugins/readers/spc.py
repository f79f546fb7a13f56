"""Galactic SPC."""

import contextlib
import io
from pathlib import Path

import numpy as np

from automl.plugin import Reader, ReadOptions, Table, UserError, from_array


def read(path: Path, options: ReadOptions) -> list[Table]:
    from spc_io import SPC

    # The library logs a complaint for every file without a date.
    with path.open("rb") as file, contextlib.redirect_stderr(io.StringIO()):
        content = SPC.from_bytes_io(file)
    scans = [content[place] for place in range(len(content))]
    if not all(np.array_equal(scan.xarray, scans[0].xarray) for scan in scans):
        raise UserError("Its spectra have different axes. Export them on one.")
    return [from_array([scan.yarray for scan in scans], scans[0].xarray)]


PLUGIN = Reader("spc", "Galactic SPC: .spc", suffixes=["spc"], read=read)
