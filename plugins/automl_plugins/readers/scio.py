"""SCiO Lab's export. Some versions number the channels from 0, and give the first wavelength apart."""

import re
from pathlib import Path

from automl.plugin import Reader, ReadOptions, SpectrumUnits, Table, to_number
from automl_plugins.readers._text import Cells, read_text

_CHANNEL = re.compile(r"\s*(?P<signal>spectrum|wr_raw|sample_raw)_(?P<number>[\d.]+)(\s*\+\s*(?P<added>[\d.]+))?\s*")


def _with_wavelengths(rows: Cells) -> Cells:
    """Rewrite headings such as spectrum_0 or "spectrum_0 + 740" as spectrum_740."""
    settings = {"wavelengths_start": 0.0, "wavelengths_resolution": 1.0}
    for row in rows:
        if len(row) > 1 and row[0].strip() in settings:
            settings[row[0].strip()] = to_number(row[1])
        channels = {at: found for at, cell in enumerate(row) if (found := _CHANNEL.fullmatch(cell))}
        counted = any(to_number(found["number"]) == 0 for found in channels.values())
        for at, found in channels.items():
            number, added = to_number(found["number"]), to_number(found["added"] or "0")
            if counted:
                number, added = number * settings["wavelengths_resolution"], added or settings["wavelengths_start"]
            row[at] = f"{found['signal']}_{number + added:g}"
        yield row
        if channels:
            break
    yield from rows


def read(path: Path, options: ReadOptions) -> list[Table]:
    return read_text(path, options, units=SpectrumUnits.from_words("nm"), mend=_with_wavelengths)


PLUGIN = Reader(
    "scio",
    "SCiO Lab's export: .csv",
    suffixes=["csv"],
    read=read,
    recognises=lambda start: re.search(rb"num_wavelengths|num_records|spectrum_\d+ ?\+ ?\d", start) is not None,
)
