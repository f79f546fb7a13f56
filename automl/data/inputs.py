"""The columns that a model needs, and how to take them from a table."""

from dataclasses import dataclass, field

import numpy as np

from automl.data.axes import AxisMatch, describe_axis, match_axis
from automl.data.labels import match_spellings, respelt
from automl.data.odd_values import missing_codes, spectrum_codes
from automl.data.table import Table
from automl.data.units import SpectrumUnits
from automl.errors import UserError, choose, listing
from automl.wording import counted

_CODE_ADVICE = "looks like a code for a missing value (--odd-values missing or real settles it)"


@dataclass(frozen=True, eq=False)
class Inputs:
    axis: np.ndarray
    names: list[str] | None = None
    """The channels' headings in a plain table, which has no axis."""
    features: dict[str, list[str] | None] = field(default_factory=dict)
    """Other columns that are used: their levels, or None for numbers."""
    units: SpectrumUnits = field(default_factory=SpectrumUnits)

    @property
    def extra_names(self) -> list[str]:
        return [
            name if level is None else f"{name}={level}"
            for name, levels in self.features.items()
            for level in levels or [None]  # type: ignore[list-item]
        ]

    def extract(self, table: Table, resample: bool = False) -> tuple[np.ndarray, dict[int, str]]:
        """The input matrix, and what is wrong with each row that cannot be used."""
        lines = map(table.line, range(len(table))) if table.faults else ()
        faults = {row: table.faults[line] for row, line in enumerate(lines) if line in table.faults}
        blocks = [] if self.names else [self._spectra(table, resample, faults)]
        for name, levels in (dict.fromkeys(self.names or []) | self.features).items():
            heading = choose(name, list(table.columns), "column that the model needs:")
            cells = table.columns[heading]
            if levels is None:
                block = table.checked_quantities(heading).values[:, None]
                for row in missing_codes(block[:, 0]).tolist() if table.odd_values != "real" else ():
                    faults.setdefault(row, f"column '{name}': {cells[row]} {_CODE_ADVICE}")
                bad, wanted = ~np.isfinite(block[:, 0]), "a finite number"
            else:
                block = np.array(respelt(cells, match_spellings(cells, levels)))[:, None] == np.array(levels)
                bad, wanted = ~block.any(axis=1), f"one of {listing(levels)}"
            for row in np.flatnonzero(bad):
                faults.setdefault(int(row), f"column '{name}': {_describe(cells[row], wanted)}")
            blocks.append(block)
        return (blocks[0] if len(blocks) == 1 else np.hstack(blocks)), faults

    def matrix(self, table: Table, resample: bool = False) -> np.ndarray:
        x, faults = self.extract(table, resample)
        refuse(table, faults)
        return x

    def changes_to(self, table: Table, resample: bool = False) -> list[str]:
        """Return, in words, what `extract` does to a table's spectra to make them fit."""
        if self.names:
            return []
        converted, match = self._matched(table, resample)
        changes = converted.notes[len(table.notes) :]
        if match.shift is not None:
            distance = f"{match.shift:.2g} {converted.units.axis or self.units.axis}".strip()
            changes.append(f"Interpolated onto the model's axis, from which it differs by at most {distance}.")
        return changes

    def _matched(self, table: Table, resample: bool) -> tuple[Table, AxisMatch]:
        # A model may have channels that, in this table, did not look like any.
        table = table if len(table.axis) else table.with_channels(self.axis)
        needed = describe_axis(self.axis, self.units.axis)
        if not len(table.axis):
            raise UserError(f"The file has no spectra; the model needs {needed}.")
        try:
            table = table.in_units(self.units)
        except UserError as error:
            raise UserError(f"The spectra differ from the model's. {error}") from error
        match = match_axis(table.axis, self.axis)
        if not match.exact and (completed := table.with_channels(self.axis[match.absent])) is not table:
            table, match = completed, match_axis(completed.axis, self.axis)
        if not (match.exact or match.shift is not None or (resample and match.covered)):
            lacking = listing((f"{value:.10g}" for value in self.axis[match.absent]), 4)
            advice = "--resample interpolates." if match.covered else "Spectra are never extrapolated."
            raise UserError(
                f"The axis differs: the model needs {needed}, and the file has "
                f"{describe_axis(table.axis, table.units.axis)}. It lacks {lacking}. {advice}"
            )
        return table, match

    def _spectra(self, given: Table, resample: bool, faults: dict[int, str]) -> np.ndarray:
        table, match = self._matched(given, resample)
        x, used = match.apply(table.spectra), np.unique(match.sources)
        measured = x if match.exact else table.spectra[:, used]
        channels = table.axis[match.sources[:, 0] if match.exact else used]
        for row in np.flatnonzero(~np.isfinite(x).all(axis=1)).tolist():
            channel = channels[np.argmin(np.isfinite(measured[row]))]
            fault = _describe(table.unreadable.get((table.line(row), channel), ""), "a finite number")
            if np.isfinite(given.spectra[row]).all() and given.units.signal != table.units.signal:
                fault = f"a {given.units.kind} of 0 or less has no {table.units.kind}"
            faults.setdefault(row, f"channel {channel:.10g}: {fault}")
        for row, place in spectrum_codes(measured).items() if table.odd_values != "real" else ():
            faults.setdefault(row, f"channel {channels[place]:.10g}: {measured[row, place]:g} {_CODE_ADVICE}")
        return x


def refuse(table: Table, faults: dict[int, str]) -> None:
    if faults:
        row = min(faults)
        more = f" There is such a fault in {counted(len(faults) - 1, 'more row')}." if len(faults) > 1 else ""
        raise UserError(f"{table.where(row)}, {faults[row]}.{more}")


def _describe(cell: str, wanted: str) -> str:
    return f"'{cell}' is not {wanted}" if cell else "the value is missing"
