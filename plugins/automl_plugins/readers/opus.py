"""Bruker OPUS. A file holds a result with its raw material, and often the result as it was before processing."""

from pathlib import Path

import numpy as np

from automl.plugin import Reader, ReadOptions, SpectrumUnits, Table, UserError, listing
from automl_plugins.readers._binary import INTERFEROGRAM, SINGLE_BEAM, FileBytes, even_axis
from automl_plugins.readers._opus_blocks import (
    COMPACT,
    PLAIN,
    REPORT_BITS,
    SERIES,
    WORD_SIZE,
    OpusBlock,
    OpusStatus,
    read_directory,
    read_status,
    read_values,
)

# Both tables are by a block's `content`, in order of preference.
RESULTS = {
    4: "absorbance",
    12: "reflectance",
    5: "transmittance",
    6: "Kubelka-Munk",
    15: "log reflectance",
    16: "ATR",
    17: "photoacoustic",
    10: "Raman",
    11: "emission",
    19: "computed absorbance",
    18: "computed transmittance",
    22: "match",
}
RAW_SIGNALS = {1: SINGLE_BEAM, 14: "power", 2: INTERFEROGRAM, 3: "phase", 7: "trace"}
CONTENTS = RESULTS | RAW_SIGNALS
KINDS = CONTENTS | {10: "counts", 19: "absorbance", 18: "transmittance"}

SAMPLE_BEAM, REFERENCE_BEAM = 1, 2
DERIVATIVES = ("", "first derivative of ", "second derivative of ", "higher derivative of ")
AXIS_UNITS = {"WN": "cm⁻¹", "MI": "µm", "NM": "nm"}


def read(path: Path, options: ReadOptions) -> list[Table]:
    file = FileBytes(path.read_bytes())
    blocks = read_directory(file)
    data = sorted((block for block in blocks if block.holds_data), key=_preference)
    for block in blocks:
        if block.holds_data or any(map(block.describes, data)):
            file.require(block.start, block.size, f"the block '{_label(block)}'")
    # Reports look like data, but have no parameters of their own.
    spectra = [block for block in data if block.form == PLAIN or any(other.describes(block) for other in blocks)]
    if not spectra:
        raise UserError("Its directory lists no spectrum.")
    wanted = _label(spectra[0])
    # Only another copy of the same signal may stand in for a block that cannot be read.
    for block in spectra:
        if _label(block) == wanted and (status := _status_of(file, block, blocks)):
            return [_table(file, block, status, [other for other in data if other is not block])]
    raise UserError(f"It is damaged: its block '{wanted}' has no parameters, or fewer points than they announce.")


def _preference(block: OpusBlock) -> tuple[int, ...]:
    """Return a key that sorts the block to take first. Of two that are alike, that is the one OPUS wrote later."""
    rank = list(CONTENTS).index(block.content) if block.content in CONTENTS else len(CONTENTS)
    return (
        block.form not in (PLAIN, SERIES, COMPACT),
        block.beam == REFERENCE_BEAM,
        block.content not in RESULTS,
        block.derivative,
        rank,
        block.form != SERIES,
        block.detector,
        block.code & REPORT_BITS,
        block.original,
        -block.start,
    )


def _label(block: OpusBlock) -> str:
    beam = {SAMPLE_BEAM: "sample ", REFERENCE_BEAM: "reference "}.get(block.beam, "")
    form = {PLAIN: "", COMPACT: "", SERIES: " series"}.get(block.form, " report")
    detector = f" of detector {block.detector + 1}" if block.detector else ""
    content = CONTENTS.get(block.content, f"type {block.content}")
    return f"{DERIVATIVES[block.derivative]}{beam}{content}{form}{detector}"


def _status_of(file: FileBytes, data: OpusBlock, blocks: list[OpusBlock]) -> OpusStatus | None:
    """Return a block's parameters. Where two blocks have one type, their recorded extremes tell whose are whose."""

    def agreement(status: OpusStatus) -> tuple[bool, bool]:
        values = read_values(file, data, status)
        same_extremes = np.allclose((values.min(), values.max()), status.extremes, rtol=1e-6, atol=0)
        return bool(same_extremes), status.original == data.original

    statuses = [read_status(file, block) for block in blocks if block.describes(data)]
    fitting = [status for status in statuses if 0 < status.points <= data.size // WORD_SIZE]
    return max(fitting, key=agreement, default=None)


def _table(file: FileBytes, block: OpusBlock, status: OpusStatus, others: list[OpusBlock]) -> Table:
    kind = DERIVATIVES[block.derivative] + KINDS.get(block.content, "")
    units = SpectrumUnits(axis=AXIS_UNITS.get(status.axis_unit, ""), kind=kind)
    table = Table(read_values(file, block, status), even_axis(status.first, status.last, status.points), units=units)
    unused = [_label(other) + (" (another copy)" if _label(other) == _label(block) else "") for other in others]
    table.notes.append(f"Read the block '{_label(block)}'." + (f" Not used: {listing(unused, 20)}." if unused else ""))
    if block.content in RAW_SIGNALS:
        table.notes.append("That is a raw signal: the file holds no result, such as absorbance.")
    return table


PLUGIN = Reader("opus", "Bruker OPUS: .0, .1, ...", suffixes=[r"\d+"], read=read)
