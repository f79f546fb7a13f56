"""What a reader returns: spectra, and the other columns as text."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from automl.data.cells import MISSING, split_heading, to_numbers, to_text
from automl.data.channels import Channels, channels_among
from automl.data.columns import MarkSource, Quantities, column_mark, first_doubtful, read_quantities
from automl.data.units import COUNTS, NANOMETRES, WAVENUMBERS, SpectrumUnits, convert_axis, convert_signal, same_signal
from automl.errors import UserError, choose

MAX_VALUES = 500_000_000
MAX_CHANNELS = 200_000
# Above this many values, spectra are held in single precision.
LARGE = 20_000_000
# The values of this many rows help to tell channels from other columns.
_ROWS_LOOKED_AT = 120


@dataclass(frozen=True)
class ReadOptions:
    """What the user said about a file that could be read in two ways."""

    decimal: str | None = None
    spectra_in: str | None = None
    """`rows` or `columns`; `plain` for a table of lab values, which has no spectra."""
    keep_going: bool = False
    """Whether a row of the wrong length counts as unreadable instead of ending the reading."""
    odd_values: str | None = None
    """`missing` or `real`: what numbers like -999 mean."""


@dataclass
class Table:
    """One sheet, variable or file. A plain table has no channels: its `spectra` has zero columns."""

    spectra: np.ndarray
    axis: np.ndarray
    columns: dict[str, list[str]] = field(default_factory=dict)
    name: str = ""
    decimal: str = "."
    notes: list[str] = field(default_factory=list)
    lines: np.ndarray | None = None
    """Each row's line in its file, for messages."""
    unreadable: dict[tuple[int, float], str] = field(default_factory=dict)
    """The text of spectral cells that are not numbers, by (line, axis value)."""
    units: SpectrumUnits = field(default_factory=SpectrumUnits)
    given_axis: np.ndarray | None = None
    """The axis in the file's own order, if that does not ascend."""
    positions: tuple[str, str] | None = None
    """For a map, the columns with each spectrum's x and y."""
    group: str | None = None
    """A column whose rows with one value stay in one fold, unless the user names another."""
    key: tuple[str, ...] = ()
    """The columns by which lab values were joined."""
    mark_source: MarkSource = MarkSource.FILE
    marks: dict[str, str | None] = field(default_factory=dict)
    """The decimal mark of each column that has been settled, or None where it cannot be."""
    odd_values: str | None = None
    """`missing` or `real`: the user's word on numbers like -999."""
    faults: dict[int, str] = field(default_factory=dict)
    """By line, why a row has no spectrum."""
    places: list[str] | None = None
    """In a table made of several files, where each row came from."""
    files: Sequence[Path] = ()
    """If it was read from several files, as a header and its data are: all of them."""
    warnings: list[str] = field(default_factory=list)
    """Like `notes`, but these qualify the result of a search."""

    def __post_init__(self) -> None:
        check_size(*self.spectra.shape)
        self.axis = np.asarray(self.axis, dtype=float)
        if self.spectra.shape[1] != len(self.axis):
            raise UserError(f"The spectra have {self.spectra.shape[1]} channels, the axis {len(self.axis)}.")
        if (np.diff(self.axis) <= 0).any():
            self.given_axis, order = self.axis, np.argsort(self.axis)
            self.axis, self.spectra = self.axis[order], self.spectra[:, order]
        if len(twice := self.axis[1:][np.diff(self.axis) == 0]):
            raise UserError(f"Two channels are both headed {twice[0]:g}: each needs its own axis value.")
        precision = np.float32 if self.spectra.size > LARGE else np.float64
        self.spectra = np.ascontiguousarray(self.spectra, dtype=precision)
        self.units = self.units.settled(self.spectra)

    def __len__(self) -> int:
        return len(self.spectra)

    def line(self, row: int) -> int:
        return int(row + 1 if self.lines is None else self.lines[row])

    def where(self, row: int) -> str:
        if self.places:
            return self.places[row]
        return f"row {row + 1}" + (f" (line {self.line(row)})" if self.line(row) != row + 1 else "")

    def column(self, name: str) -> str:
        return choose(name, list(self.columns), "column")

    def as_told(self, options: ReadOptions) -> "Table":
        """Return the table with the user's word on its numbers."""
        told = replace(self, odd_values=options.odd_values or self.odd_values)
        return (
            replace(told, decimal=options.decimal, mark_source=MarkSource.USER, marks={}) if options.decimal else told
        )

    def mark(self, name: str) -> str | None:
        """Return a column's own decimal mark, or None if it is unclear."""
        if name not in self.marks:
            self.marks = self.marks | {name: column_mark(self.columns[name], self.decimal, self.mark_source)}
        return self.marks[name]

    def quantities(self, name: str) -> Quantities:
        """Return whatever numbers a column has, without checking it."""
        return read_quantities(self.columns[name], self.mark(name) or self.decimal)

    def checked_quantities(self, name: str) -> Quantities:
        """Return a column's numbers, which must have one decimal mark and one unit."""
        cells, found = self.columns[name], self.quantities(name)
        if self.mark(name) is None and (row := first_doubtful(cells)) is not None:
            raise UserError(
                f"{self.where(row)}, column '{name}': '{cells[row]}' may hold a decimal mark or thousands. "
                "Give --decimal , or --decimal ."
            )
        if len(rows := found.rows_in_another_unit()):
            raise UserError(
                f"{self.where(rows[0])}, column '{name}': '{cells[rows[0]]}' is not in {found.unit}, like "
                f"'{cells[found.units.index(found.unit)]}'. Write the whole column in one unit."
            )
        return found

    def numbers(self, name: str) -> np.ndarray:
        """Return a column as numbers, NaN where it is blank. Any other text is an error."""
        cells, values = self.columns[name], self.checked_quantities(name).values
        for row in np.flatnonzero(~np.isfinite(values)).tolist():
            if cells[row].casefold() not in MISSING:
                raise UserError(
                    f"{self.where(row)}, column '{name}': '{cells[row]}' is not a finite number. "
                    "Enter a value, or leave the cell blank if it is missing."
                )
        return values

    def with_channels(self, wanted: np.ndarray) -> "Table":
        """Return the table with these channels too, if they are among its other columns."""
        by_number: dict[float, list[str]] = {}
        for name in self.columns:
            if parts := split_heading(name, self.decimal):
                by_number.setdefault(parts.number, []).append(name)
        if not all(len(by_number.get(value, ())) == 1 for value in wanted.tolist()):
            return self
        added = [self.quantities(by_number[value][0]).values for value in wanted.tolist()]
        return replace(self, spectra=np.column_stack([self.spectra, *added]), axis=np.append(self.axis, wanted))

    def with_columns_named(self, names: Sequence[str]) -> "Table":
        """Return the table with any channel that the user names as a column turned into one."""
        numbers = {name: parts.number for name in names if name not in self.columns and (parts := split_heading(name))}
        places = {name: np.flatnonzero(self.axis == number) for name, number in numbers.items()}
        added = {name: list(map(to_text, self.spectra[:, at[0]])) for name, at in places.items() if len(at)}
        if not added:
            return self
        kept = ~np.isin(self.axis, [numbers[name] for name in added])
        changes: dict[str, Any] = {"columns": self.columns | added, "marks": self.marks | dict.fromkeys(added, ".")}
        return replace(self, spectra=self.spectra[:, kept], axis=self.axis[kept], **changes)

    def in_units(self, wanted: SpectrumUnits) -> "Table":
        """Return the table converted, with a note of it."""
        if COUNTS in (self.units.kind, wanted.kind) and {self.units.axis, wanted.axis} == {WAVENUMBERS, NANOMETRES}:
            raise UserError("Counts by wavenumber may be Raman shifts, which cannot be converted to wavelengths.")
        axis, notes = convert_axis(self.axis, self.units.axis, wanted.axis), []
        if axis is not self.axis:
            notes.append(f"Converted the axis from {self.units.axis} to {wanted.axis}.")
        if not same_signal(self.units, wanted):
            notes.append(f"Converted {self.units.signal} to {wanted.signal}.")
        if not notes:
            return self
        spectra = convert_signal(self.spectra, self.units, wanted)
        units = wanted.filled_from(self.units)
        return replace(self, spectra=spectra, axis=axis, units=units, notes=self.notes + notes)

    def take(self, rows: np.ndarray) -> "Table":
        lines = np.arange(1, len(self) + 1) if self.lines is None else self.lines
        columns = {name: [cells[row] for row in rows] for name, cells in self.columns.items()}
        places = self.places and [self.places[row] for row in rows]
        # A part of a column is read as the whole would be.
        marks = {name: self.mark(name) for name in self.columns}
        return replace(self, spectra=self.spectra[rows], columns=columns, lines=lines[rows], places=places, marks=marks)


def check_size(rows: int, channels: int) -> None:
    if channels > MAX_CHANNELS or rows * channels > MAX_VALUES:
        raise UserError(
            f"About {rows:,} rows of {channels:,} channels is past the limit of {MAX_CHANNELS:,} channels "
            f"and {MAX_VALUES:,} values. Bin the channels or use fewer rows."
        )


def name_columns(headings: Sequence[str], columns: Sequence[list[str]]) -> dict[str, list[str]]:
    """Columns by name, less those that a trailing separator left."""
    named: dict[str, list[str]] = {}
    for position, (heading, cells) in enumerate(zip(headings, columns, strict=True)):
        if not heading and not any(cells):
            continue
        name = heading or ("index" if position == 0 else f"unnamed_{position + 1}")
        if name in named:
            raise UserError(f"Two columns are both headed '{name}': rename one.")
        named[name] = cells
    return named


def from_frame(frame: Any, plain: bool = False) -> Table:
    """A pandas data frame, row by row as it stands: its index plays no part."""
    headings = [str(heading).strip() for heading in frame.columns]
    found = Channels() if plain else channels_among(headings, _as_numbers(frame.iloc[:_ROWS_LOOKED_AT]))
    channels = found.axis
    others = [
        position for position in range(len(headings)) if position not in channels and position not in found.unused
    ]
    cells = [frame.iloc[:, position].astype(object) for position in others]
    text = [[to_text(value) for value in column.where(column.notna(), None)] for column in cells]
    return Table(
        _as_numbers(frame.iloc[:, list(channels)]),
        np.array(list(channels.values())),
        name_columns([headings[position] for position in others], text),
        notes=found.notes,
        units=found.units.filled_from(SpectrumUnits(**getattr(frame, "attrs", {}).get("units", {}))),
        mark_source=MarkSource.TYPED,
    )


def _as_numbers(frame: Any) -> np.ndarray:
    """Return a frame's values, with NaN for whatever is no number."""
    numeric = np.array([dtype.kind in "fiub" for dtype in frame.dtypes], dtype=bool)
    if numeric.all():
        return frame.to_numpy(dtype=float, na_value=np.nan)
    values = np.empty(frame.shape)
    values[:, numeric] = frame.iloc[:, numeric].to_numpy(dtype=float, na_value=np.nan)
    text = frame.iloc[:, ~numeric]
    cells = [str(cell) for cell in text.to_numpy().ravel()]
    values[:, ~numeric] = to_numbers(cells, column_mark(cells, ".", MarkSource.TYPED) or ".").reshape(text.shape)
    return values


def from_array(spectra: Any, axis: Any = None, units: SpectrumUnits | None = None) -> Table:
    """Rows of numbers. Without an axis, channels count from 1."""
    try:
        values = np.atleast_2d(np.asarray(spectra, dtype=float))
    except (TypeError, ValueError) as error:
        raise UserError(f"The spectra are not an array of numbers: {error}") from error
    if values.ndim != 2:
        raise UserError(f"The spectra have shape {values.shape}; expected (rows, channels).")
    axis = np.arange(1.0, values.shape[1] + 1) if axis is None else axis
    return Table(values, axis, units=units or SpectrumUnits())
