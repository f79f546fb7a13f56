"""JCAMP-DX 4.24 and 5: single spectra, chained and linked blocks, and the pages of NTUPLES."""

from collections import Counter
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np

from automl.plugin import Reader, ReadOptions, Table, UserError, check_size, listing, stack_alike
from automl_plugins.readers._jcamp_blocks import read_blocks
from automl_plugins.readers._jcamp_spectra import JcampSpectrum, read_spectra


def read(path: Path, options: ReadOptions) -> list[Table]:
    from charset_normalizer import from_bytes

    text = from_bytes(path.read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252", "latin_1"], threshold=1.0).best()
    spectra, notes = read_spectra(read_blocks(str(text)), options.decimal)
    if not spectra:
        raise UserError("It holds no spectrum: there is no ##XYDATA, ##XYPOINTS, ##PEAK TABLE or ##DATA TABLE.")
    spectra, left_out = _results(spectra)
    notes += left_out
    if len(spectra) > 1 and all(spectrum.is_mass_list for spectrum in spectra):
        spectra = _on_all_masses(spectra)
        notes.append("The peak lists are put on one axis, with 0 where a list has no peak.")
    columns = _columns(spectra)
    tables = _tables(spectra, columns)
    for table in tables:
        table.notes += notes
    return tables


def _results(spectra: list[JcampSpectrum]) -> tuple[list[JcampSpectrum], list[str]]:
    """Leave out what only accompanies the spectra proper, and return notes that name it."""
    notes = []
    has_result = any(spectrum.is_result and not spectrum.is_peak_list for spectrum in spectra)
    reasons = {
        "Took the real part, and left out the imaginary": lambda spectrum: spectrum.is_imaginary,
        "Took the full spectra, and left out the peak lists": lambda spectrum: spectrum.is_peak_list,
        "Took the result, and left out the other signals": lambda spectrum: has_result and spectrum.is_other_signal,
    }
    for reason, applies in reasons.items():
        names = [spectrum.name for spectrum in spectra if applies(spectrum)]
        if 0 < len(names) < len(spectra):
            notes.append(f"{reason}: {listing(names)}.")
            spectra = [spectrum for spectrum in spectra if not applies(spectrum)]
    return spectra, notes


def _on_all_masses(spectra: list[JcampSpectrum]) -> list[JcampSpectrum]:
    masses = np.unique(np.concatenate([spectrum.x for spectrum in spectra]))
    check_size(len(spectra), len(masses))
    return [
        replace(spectrum, x=masses, y=np.bincount(np.searchsorted(masses, spectrum.x), spectrum.y, len(masses)))
        for spectrum in spectra
    ]


def _columns(spectra: list[JcampSpectrum]) -> dict[str, list[str]]:
    """Return the titles and concentrations. A constituent given in two units has a column for each."""
    columns = {"id": [spectrum.name for spectrum in spectra]} if len(spectra) > 1 else {}
    spellings: dict[str, str] = {}
    units: dict[str, set[str]] = {}
    for entry in (entry for spectrum in spectra for entry in spectrum.concentrations):
        name = spellings.setdefault(entry.name.casefold(), entry.name)
        units.setdefault(name, set()).update([entry.unit.casefold()] if entry.unit else [])
    for row, spectrum in enumerate(spectra):
        for entry in spectrum.concentrations:
            name = spellings[entry.name.casefold()]
            heading = f"{name} ({entry.unit})" if len(units[name]) > 1 or name == "id" else name
            if heading not in columns:
                columns[heading] = [""] * len(spectra)
            if columns[heading][row] not in ("", entry.value):
                raise UserError(f"The block '{spectrum.name}' gives two concentrations of {name}. Keep one.")
            columns[heading][row] = entry.value
    return columns


def _tables(spectra: list[JcampSpectrum], columns: dict[str, list[str]]) -> list[Table]:
    """Neighbours that are alike become one table first, so that together they show whether they are in per cent."""
    runs = []
    for _, group in groupby(enumerate(spectra), lambda pair: (pair[1].units, pair[1].notes, pair[1].x.tobytes())):
        rows = [row for row, _ in group]
        first, last = spectra[rows[0]], spectra[rows[-1]]
        values = np.array([spectra[row].y for row in rows])
        cells = {heading: column[rows[0] : rows[-1] + 1] for heading, column in columns.items()}
        name = first.name if first is last else f"{first.name} to {last.name}"
        runs.append(Table(values, first.x, cells, name, notes=list(first.notes), units=first.units))
    tables = stack_alike(runs) if len(runs) > 1 else runs
    uses = Counter(table.name for table in tables)
    for number, table in enumerate(tables, 1):
        # A user names a part as FILE:PART.
        if uses[table.name] > 1 or ":" in table.name:
            table.name = f"part{number}"
    return tables


PLUGIN = Reader("jcamp", "JCAMP-DX: .dx, .jdx, .jcm, .jcamp", suffixes=["j?dx", "jcamp", "jcm"], read=read)
