"""Renishaw WiRE (.wdf): single spectra, series and maps. The file is a chain of named blocks."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from automl.plugin import Reader, ReadOptions, SpectrumUnits, Table, UserError, check_size, listing
from automl_plugins.readers._binary import FileBytes, check_points, checked_axis, field_text

SIGNATURE = b"WDF1"
BLOCK_HEADER_SIZE = 16
COUNTS_AT, SIGNAL_UNIT_AT = 60, 152

SPECTRA_BLOCK, AXIS_BLOCK, ORIGINS_BLOCK = "DATA", "XLST", "ORGN"
UNUSED_BLOCKS = {"WHTL": "the white-light image", "MAP": "WiRE's own analysis of the map"}

# The origins say where and when each spectrum was measured, in one list for each quantity.
ORIGIN_HEADER_SIZE, ORIGIN_TYPE_BITS = 24, 0x7FFFFFFF
STAGE_AXES = {3: "x", 4: "y", 5: "z"}

AXIS_UNITS = {1: "cm⁻¹", 2: "cm⁻¹", 3: "nm", 4: "eV", 5: "µm"}
SIGNALS = {6: "counts", 7: "counts", 17: "counts"}


class WireBlock(NamedTuple):
    """Where a block's content lies, after its header."""

    start: int
    size: int


def read(path: Path, options: ReadOptions) -> list[Table]:
    file = FileBytes(path.read_bytes())
    if not file.content.startswith(SIGNATURE):
        raise UserError(f"It is not a WiRE file: it does not start with '{SIGNATURE.decode()}'.")
    points, planned, measured, axis_points, origin_lists = file.unpack("I Q Q 8x I I", COUNTS_AT, "the header")
    (signal_code,) = file.unpack("I", SIGNAL_UNIT_AT, "the header")
    blocks = _blocks(file)
    if not measured:
        raise UserError("The measurement was stopped before its first spectrum.")
    check_points(points, axis_points, "the axis")

    axis_block = _block(blocks, AXIS_BLOCK, 8 + 4 * points)
    (axis_code,) = file.unpack("4xI", axis_block.start, "the axis")
    axis = checked_axis(file.array("f4", points, axis_block.start + 8, "the axis"))
    spectra_block = _block(blocks, SPECTRA_BLOCK, 4 * points * measured)
    check_size(measured, points)
    spectra = file.array("f4", measured * points, spectra_block.start, "the spectra").reshape(measured, points)
    units = SpectrumUnits(axis=AXIS_UNITS.get(axis_code, ""), kind=SIGNALS.get(signal_code, ""))
    table = Table(spectra, axis, units=units)

    if measured < planned:
        table.notes.append(f"The measurement was interrupted after {measured:,} of {planned:,} spectra.")
    if measured > 1 and origin_lists:
        _place(table, _stage_positions(file, blocks, origin_lists, max(planned, measured), measured))
    if unused := [meaning for name, meaning in UNUSED_BLOCKS.items() if name in blocks]:
        table.notes.append(f"Not used: {listing(unused)}.")
    # Some files in use end a few bytes inside their last block, which holds only settings.
    if any(block.start + block.size > len(file) for block in blocks.values()):
        table.notes.append(f"The file is cut short at byte {len(file):,}, but after its spectra, which are whole.")
    return [table]


def _blocks(file: FileBytes) -> dict[str, WireBlock]:
    """Return the first block of each name, as far as the chain goes."""
    blocks: dict[str, WireBlock] = {}
    start = 0
    while start + BLOCK_HEADER_SIZE <= len(file):
        name, size = file.unpack("4s 4x Q", start, "a block's header")
        if size < BLOCK_HEADER_SIZE:
            break
        blocks.setdefault(field_text(name), WireBlock(start + BLOCK_HEADER_SIZE, size - BLOCK_HEADER_SIZE))
        start += size
    return blocks


def _block(blocks: dict[str, WireBlock], name: str, needed: int) -> WireBlock:
    if name not in blocks:
        raise UserError(f"It is cut short or damaged: the block '{name}' is missing.")
    if blocks[name].size < needed:
        raise UserError(f"It announces {needed:,} bytes for the block '{name}', but holds {blocks[name].size:,}.")
    return blocks[name]


def _stage_positions(
    file: FileBytes, blocks: dict[str, WireBlock], lists: int, planned: int, measured: int
) -> dict[str, np.ndarray]:
    """Return whichever of x, y and z were recorded. Each list has room for all the spectra that were planned."""
    list_size = ORIGIN_HEADER_SIZE + 8 * planned
    block = _block(blocks, ORIGINS_BLOCK, 4 + lists * list_size)
    positions = {}
    for place in range(lists):
        start = block.start + 4 + place * list_size
        (origin_type,) = file.unpack("I", start, "the positions")
        if name := STAGE_AXES.get(origin_type & ORIGIN_TYPE_BITS):
            positions[name] = file.array("f8", measured, start + ORIGIN_HEADER_SIZE, "the positions")
            if not np.isfinite(positions[name]).all():
                raise UserError(f"Its {name} positions are damaged: some are not finite numbers.")
    return positions


def _place(table: Table, positions: dict[str, np.ndarray]) -> None:
    """Make the table a map if the stage moved sideways. Depth is no column, which could be taken for a target."""
    moved = {name for name, values in positions.items() if (values != values[0]).any()}
    if moved & {"x", "y"}:
        table.positions = ("x", "y")
        for name in table.positions:
            table.columns[name] = [f"{value:.10g}" for value in positions.get(name, np.zeros(len(table)))]
    if "z" in moved:
        depths = positions["z"]
        table.notes.append(f"The spectra are at depths from {depths.min():g} to {depths.max():g}, in the file's order.")


PLUGIN = Reader("renishaw", "Renishaw WiRE spectra, series and maps: .wdf", suffixes=["wdf"], read=read)
