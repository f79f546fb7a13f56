"""Make named spectra, with their units and lab values, of the blocks of a JCAMP-DX file."""

from dataclasses import dataclass

import numpy as np

from automl.plugin import ABSORBANCE, RATIOS, SpectrumUnits, UserError, check_size, listing
from automl_plugins.readers._jcamp_blocks import Block, DataRecord
from automl_plugins.readers._jcamp_header import Concentration, Header, concentrations_of, header_of
from automl_plugins.readers._jcamp_points import Points, read_points

_RESULT_KINDS = (ABSORBANCE, *RATIOS, "Kubelka-Munk")
# Programs round ##FIRSTY freely, so only a difference of this share of the largest value is worth a note.
_FIRST_Y_TOLERANCE = 0.5


@dataclass(frozen=True, kw_only=True)
class JcampSpectrum:
    name: str
    x: np.ndarray
    y: np.ndarray
    units: SpectrumUnits
    concentrations: list[Concentration]
    notes: list[str]
    names_its_signal: bool
    is_peak_list: bool
    is_mass_list: bool
    is_imaginary: bool

    @property
    def is_result(self) -> bool:
        return self.units.kind in _RESULT_KINDS

    @property
    def is_other_signal(self) -> bool:
        return self.names_its_signal and not self.is_result


def read_spectra(blocks: list[Block], decimal: str | None) -> tuple[list[JcampSpectrum], list[str]]:
    """Return a spectrum for each table of each block, and a note of the blocks that hold none."""
    spectra: list[JcampSpectrum] = []
    empty = []
    for number, block in enumerate(blocks, 1):
        title = block.title or f"block {number}"
        empty += [] if block.data else [title]
        for record in block.data:
            page = "".join(record.labels.get("PAGE", "").split())
            name = title if not page else page if len(blocks) == 1 else f"{title} {page}"
            try:
                spectrum = _spectrum(name, block, record, decimal)
            except UserError as error:
                if len(blocks) == len(block.data) == 1:
                    raise
                raise UserError(f"Block {number} ('{name}'): {error}") from error
            if len(spectrum.y):
                spectra.append(spectrum)
                check_size(len(spectra), len(spectrum.y))
            else:
                empty.append(name)
    return spectra, [f"Blocks without a spectrum, so not read: {listing(empty)}."] if empty else []


def _spectrum(name: str, block: Block, record: DataRecord, decimal: str | None) -> JcampSpectrum:
    header = header_of(block, record)
    with np.errstate(all="ignore"):
        points = read_points(record, header, decimal)
    if not np.isfinite(points.x).all() or np.isinf(points.y).any():
        raise UserError(f"The table at line {record.first_line} has an unknown X or an infinite number.")
    notes = points.notes + _first_y_notes(points, header)
    is_listed, data_type = "++" not in record.form, block.labels.get("DATATYPE", "").upper()
    is_mass_list = is_listed and data_type.startswith("MASS")
    if is_listed and len(np.unique(points.x)) < len(points.x):
        points = _merged(points)
        notes.append("Points with the same X are averaged.")
    return JcampSpectrum(
        name=name,
        x=points.x,
        y=points.y,
        units=SpectrumUnits.from_words(header.x_unit, header.y_unit),
        concentrations=concentrations_of(block, record),
        notes=notes,
        names_its_signal=bool(header.y_unit),
        is_peak_list="PEAK" in record.label + record.form,
        is_mass_list=is_mass_list,
        is_imaginary=header.is_imaginary,
    )


def _first_y_notes(points: Points, header: Header) -> list[str]:
    if not header.first_y or not len(points.y):
        return []
    if abs(points.y[0] - header.first_y) > _FIRST_Y_TOLERANCE * np.abs(points.y).max():
        return ["The first value is far from the header's ##FIRSTY: check ##YFACTOR."]
    return []


def _merged(points: Points) -> Points:
    x, places, counts = np.unique(points.x, return_inverse=True, return_counts=True)
    return Points(x, np.bincount(places, points.y) / counts)
