"""Galactic SPC. After the main header, each spectrum is a subfile: a short header, perhaps an axis, and the values."""

from pathlib import Path

import numpy as np

from automl.plugin import Reader, ReadOptions, Table, UserError, check_size, from_array, listing, stack_alike
from automl_plugins.readers._binary import FileBytes, checked_axis, even_axis
from automl_plugins.readers._spc_header import SUBFILE_HEADER_SIZE, SpcFlag, SpcHeader, read_header

FLOATING_POINT = -128
"""The exponent that marks values as floating point rather than fixed."""
DIRECTORY_ENTRY_SIZE = 12
# Subfiles of more lengths than this are lists of peaks, and comparing all their axes would be slow and vain.
MOST_LENGTHS = 10


def read(path: Path, options: ReadOptions) -> list[Table]:
    file, header = read_header(path.read_bytes())
    if SpcFlag.AXIS_PER_SUBFILE in header.flags:
        return _with_own_axes(file, header)
    return [_with_shared_axis(file, header)]


def _with_shared_axis(file: FileBytes, header: SpcHeader) -> Table:
    start = header.size
    # Each value takes at least two bytes, so this bounds what is allocated below.
    least_size = header.subfiles * (SUBFILE_HEADER_SIZE + 2 * header.points)
    file.require(start, least_size, f"the {header.subfiles:,} x {header.points:,} values that it announces")
    check_size(header.subfiles, header.points)
    if SpcFlag.LISTED_AXIS in header.flags:
        axis = checked_axis(file.array("f4", header.points, start, "the axis"))
        start += axis.nbytes
    else:
        axis = even_axis(header.first, header.last, header.points)
    spectra = np.empty((header.subfiles, header.points))
    for row in range(header.subfiles):
        exponent, _ = _subfile_header(file, header, start)
        spectra[row], start = _values(file, header, exponent, header.points, start + SUBFILE_HEADER_SIZE)
    return Table(spectra, axis, units=header.units)


def _with_own_axes(file: FileBytes, header: SpcHeader) -> list[Table]:
    file.require(header.size, header.subfiles * SUBFILE_HEADER_SIZE, f"the {header.subfiles:,} subfiles")
    directory_at, start = header.points, header.size
    tables, empty = [], []
    for place in range(header.subfiles):
        # Subfiles that were edited have moved, and only the directory says where.
        if directory_at:
            (start,) = file.unpack("I", directory_at + place * DIRECTORY_ENTRY_SIZE, "the directory")
        exponent, points = _subfile_header(file, header, start)
        axis = file.array("f4", points, start + SUBFILE_HEADER_SIZE, "a subfile's axis")
        values, start = _values(file, header, exponent, points, start + SUBFILE_HEADER_SIZE + axis.nbytes)
        if points:
            tables.append(from_array(values, checked_axis(axis), header.units))
            tables[-1].name = f"subfile {place + 1}"
        else:
            empty.append(place + 1)
    if not tables:
        raise UserError("None of its subfiles has any points.")
    if len({len(table.axis) for table in tables}) <= MOST_LENGTHS:
        tables = stack_alike(tables)
    if empty:
        for table in tables:
            table.notes.append(f"Subfiles that have no points, and so no row: {listing(empty)}.")
    return tables


def _subfile_header(file: FileBytes, header: SpcHeader, start: int) -> tuple[int, int]:
    """Return the exponent that holds for a subfile, and its own number of points."""
    exponent, points = file.unpack("xb14xI12x", start, "a subfile's header")
    # Programs that write floating point often leave the subfiles' headers blank.
    left_blank = exponent == 0 and header.exponent == FLOATING_POINT
    return exponent if SpcFlag.MULTIFILE in header.flags and not left_blank else header.exponent, points


def _values(file: FileBytes, header: SpcHeader, exponent: int, points: int, start: int) -> tuple[np.ndarray, int]:
    """Return a subfile's values and where they end. An integer is a fraction of 2 to the power of the exponent."""
    if exponent == FLOATING_POINT:
        values = file.array("f4", points, start, "a spectrum")
        return values, start + values.nbytes
    if abs(exponent) > -FLOATING_POINT:
        raise UserError(f"Its header is damaged: the values' exponent is {exponent}.")
    if SpcFlag.SIXTEEN_BIT in header.flags:
        integers = file.array("i2", points, start, "a spectrum")
    elif header.old:
        # The old form stores the high half of each integer first.
        halves = file.array("u2", 2 * points, start, "a spectrum").reshape(points, 2)
        integers = halves[:, ::-1].copy().view("<i4").ravel()
    else:
        integers = file.array("i4", points, start, "a spectrum")
    return integers * 2.0 ** (exponent - 8 * integers.itemsize), start + integers.nbytes


PLUGIN = Reader("spc", "Galactic SPC: .spc", suffixes=["spc"], read=read)
