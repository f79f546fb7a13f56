"""What the lines above a table say about it."""

import re
from collections.abc import Sequence
from functools import cached_property

from automl.data.shapes.rows import Row
from automl.data.shapes.words import units_from
from automl.data.units import NANOMETRES, SpectrumUnits
from automl.wording import counted

_LONGEST_SETTING = 200
_SETTING = re.compile(r"[#\s]*([^:=\t]*)[:=\t\s]*(.*)", re.DOTALL)
# These match a setting's name in lower case, without spaces or punctuation.
_AXIS_UNIT = r"axisunit1|x(axis)?(units?|label|mode|title)|xaxis|(wavelength|spectral|dataaxis)units?|abscissa"
_SIGNAL_UNIT = (
    r"axisunit0|y(axis)?(units?|label|mode|title)|yaxis|dataunit|ordinate(mode)?|signal"
    r"|(measurement|measuring|photometric|sci|data|spectrum|processing)?(mode|type)|measurement"
)
_RANGE = r"(spectro|range|(start|end)?wave(length|number)s?(range|start)?)(nm|cm1|cm¹|1cm)"
_TITLE = r"title|(sample|spectrum|scan)?(name|id)|sample|spectrum"
_POINTS = r"numberofpixelsin(processed)?(spectrum|file)|channels|npoints"
# A title such as "Absorbance" names the signal. A sentence that mentions one may not.
_MOST_TITLE_WORDS = 3


class Preamble:
    def __init__(self, rows: Sequence[Row]) -> None:
        self.rows = rows

    @cached_property
    def _lines(self) -> list[str]:
        return ["\t".join(dict.fromkeys(row.filled))[:_LONGEST_SETTING] for row in self.rows]

    @cached_property
    def _settings(self) -> list[tuple[str, str]]:
        """The name and value in each line like "Integration time: 5". A title is a name without a value."""
        found = (_SETTING.fullmatch(line) for line in self._lines)
        return [(setting[1].strip(), setting[2].strip()) for setting in found if setting]

    def _named(self, pattern: str) -> list[tuple[str, str]]:
        return [pair for pair in self._settings if re.fullmatch(pattern, re.sub(r"[\W_]", "", pair[0].lower()))]

    def _values(self, pattern: str) -> list[str]:
        return [value for _, value in self._named(pattern) if value]

    @property
    def notes(self) -> list[str]:
        # Without their text, so that the files of a folder share one note.
        count = counted(len(self.rows), "row")
        return [f"Skipped {count} of titles, settings or comments above the table."] if self.rows else []

    @property
    def units(self) -> SpectrumUnits:
        titles = [name for name, value in self._settings if not value and len(name.split()) <= _MOST_TITLE_WORDS]
        axis_settings = self._values(_AXIS_UNIT)
        axes = [*axis_settings, *(name for name, _ in self._named(_RANGE))]
        axes += [title for title in titles if not re.search(r"\d\s*[nuµ]m", title)]
        signals = self._values(_SIGNAL_UNIT) + [title for title in titles if not re.search(r"[\d_]{2}", title)]
        units = SpectrumUnits()
        for said in [*(units_from(axis=words) for words in axes), *(units_from(signal=words) for words in signals)]:
            units = units.filled_from(said)
        # Ocean Optics marks its data with arrows, and names no unit for its wavelengths.
        from_ocean = any(line.startswith(">>>>>") for line in self._lines)
        if from_ocean and all("wavelength" in words.lower() for words in axis_settings):
            return units.filled_from(SpectrumUnits(axis=NANOMETRES))
        return units

    @property
    def title(self) -> str:
        """The name of the spectrum below, if any."""
        plain = [name.strip("[]") for name, value in self._settings if not value and re.match(r"\[?\w", name)]
        numbered = [name for name in plain if re.search(r"\d", name)]
        return next(iter([*self._values(_TITLE)[::-1], *numbered[::-1], *plain[::-1]]), "")

    @property
    def points(self) -> int:
        """The number of points that is announced, or 0."""
        return next((int(value) for value in self._values(_POINTS) if value.isdecimal()), 0)

    @property
    def from_labspec(self) -> bool:
        """Whether Horiba's LabSpec wrote this. It puts each spectrum of a series in a row."""
        return bool(self._named(r"acqtimes|axistype\d"))
