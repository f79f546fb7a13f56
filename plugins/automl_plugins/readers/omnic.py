"""Thermo OMNIC: one spectrum (.spa) or a group of them (.spg). Both have a directory of numbered blocks."""

from pathlib import Path
from typing import NamedTuple

from automl.plugin import Reader, ReadOptions, SpectrumUnits, Table, UserError, from_array, listing, stack_alike
from automl_plugins.readers._binary import INTERFEROGRAM, SINGLE_BEAM, FileBytes, check_points, even_axis

SIGNATURE, SERIES_SIGNATURE = b"Spectral Data File", b"Spectral Exte File"
BLOCK_COUNT_AT, DIRECTORY_AT, ENTRY_SIZE = 294, 304, 16
TITLE_SIZE = 256

HEADER_BLOCK, VALUES_BLOCK, TITLE_BLOCK = 2, 3, 107
RAW_BLOCKS = {102: "sample interferogram", 103: "background interferogram"}

AXIS_UNITS = {1: "cm⁻¹", 3: "nm", 4: "µm", 32: "cm⁻¹"}
SIGNALS = {
    11: "reflectance",
    12: "absorbance",  # log(1/R)
    15: SINGLE_BEAM,
    16: "transmittance",
    17: "absorbance",
    20: "Kubelka-Munk",
    21: "reflectance",
    22: INTERFEROGRAM,
    26: "photoacoustic",
    31: "counts",  # Raman intensity
}
SIGNALS_IN_PERCENT = (11, 16)
RAW_SIGNAL_NOTES = {
    SINGLE_BEAM: "It holds a single beam, such as a background: not absorbance, transmittance or reflectance.",
    INTERFEROGRAM: "It holds an interferogram, not a spectrum.",
}


class OmnicBlock(NamedTuple):
    key: int
    start: int
    size: int


def read(path: Path, options: ReadOptions) -> list[Table]:
    file = FileBytes(path.read_bytes())
    if file.content.startswith(SERIES_SIGNATURE):
        raise UserError("It is an OMNIC series, which is not read. Split it into spectra in OMNIC.")
    if not file.content.startswith(SIGNATURE):
        raise UserError(f"It is not an OMNIC file: it does not start with '{SIGNATURE.decode()}'.")
    blocks = _directory(file)
    headers, values, titles = (
        [block for block in blocks if block.key == key] for key in (HEADER_BLOCK, VALUES_BLOCK, TITLE_BLOCK)
    )
    if not headers or len(headers) != len(values):
        raise UserError(f"Its directory lists {len(headers)} headers and {len(values)} spectra; each needs the other.")
    spectra = [_spectrum(file, *pair) for pair in zip(headers, values, strict=True)]
    if len(spectra) == 1:
        tables = spectra
    else:
        tables = _group(spectra, [file.text(TITLE_SIZE, title.start, "a title") for title in titles])
    if unused := [name for key, name in RAW_BLOCKS.items() if any(block.key == key for block in blocks)]:
        for table in tables:
            table.notes.append(f"Read the {table.units.kind or 'spectrum'}. Not used: {listing(unused)}.")
    return tables


def _directory(file: FileBytes) -> list[OmnicBlock]:
    (count,) = file.unpack("H", BLOCK_COUNT_AT, "the header")
    starts = range(DIRECTORY_AT, DIRECTORY_AT + count * ENTRY_SIZE, ENTRY_SIZE)
    return [OmnicBlock(*file.unpack("BxII", start, "the directory")) for start in starts]


def _spectrum(file: FileBytes, header: OmnicBlock, values: OmnicBlock) -> Table:
    points, axis_code, signal_code, first, last = file.unpack("4x I B3x B3x f f", header.start, "a spectrum's header")
    check_points(points, values.size // 4, "a spectrum")
    kind = SIGNALS.get(signal_code, "")
    units = SpectrumUnits(axis=AXIS_UNITS.get(axis_code, ""), kind=kind, percent=signal_code in SIGNALS_IN_PERCENT)
    table = from_array(file.array("f4", points, values.start, "a spectrum"), even_axis(first, last, points), units)
    if kind in RAW_SIGNAL_NOTES:
        table.notes.append(RAW_SIGNAL_NOTES[kind])
    return table


def _group(spectra: list[Table], titles: list[str]) -> list[Table]:
    """Stack a group's spectra, leaving out any backgrounds and interferograms that were saved among them."""
    if titles and len(titles) != len(spectra):
        raise UserError(f"Its directory lists {len(spectra)} spectra but {len(titles)} titles.")
    titles_differ = len(set(titles) - {""}) == len(spectra)
    for place, table in enumerate(spectra):
        numbered = f"spectrum {place + 1}"
        table.name = titles[place] if titles_differ else numbered
        if titles:
            table.columns["id"] = [titles[place] or numbered]
    results = [table for table in spectra if table.units.kind not in RAW_SIGNAL_NOTES]
    raw = [f"{table.name} ({table.units.kind})" for table in spectra if table.units.kind in RAW_SIGNAL_NOTES]
    tables = stack_alike(results or spectra)
    if results and raw:
        for table in tables:
            table.notes.append(f"Left out, as raw signals among the group's spectra: {listing(raw)}.")
    return tables


PLUGIN = Reader("omnic", "Thermo OMNIC: .spa, .spg", suffixes=["spa", "spg"], read=read)
