"""The columns that a model needs, and how to take them from a table."""

from dataclasses import dataclass, field

import numpy as np

from automl.data.cells import to_numbers
from automl.data.table import Table
from automl.errors import UserError, choose, listing


@dataclass(frozen=True, eq=False)
class Inputs:
    axis: np.ndarray
    names: list[str] | None = None
    """The channels' headings in a plain table, which has no axis."""
    features: dict[str, list[str] | None] = field(default_factory=dict)
    """Other columns that are used: their levels, or None for numbers."""

    @property
    def extra_names(self) -> list[str]:
        return [
            name if level is None else f"{name}={level}"
            for name, levels in self.features.items()
            for level in levels or [None]  # type: ignore[list-item]
        ]

    def extract(self, table: Table, resample: bool = False) -> tuple[np.ndarray, dict[int, str]]:
        """The input matrix, and what is wrong with each row that cannot be used."""
        faults: dict[int, str] = {}
        blocks = [] if self.names else [self._spectra(table, resample, faults)]
        for name, levels in (dict.fromkeys(self.names or []) | self.features).items():
            cells = table.columns[choose(name, list(table.columns), "column that the model needs:")]
            if levels is None:
                block = to_numbers(cells, table.decimal)[:, None]
                bad, wanted = ~np.isfinite(block[:, 0]), "a finite number"
            else:
                block = np.array(cells)[:, None] == np.array(levels)
                bad, wanted = ~block.any(axis=1), f"one of {listing(levels)}"
            for row in np.flatnonzero(bad):
                faults.setdefault(int(row), f"column '{name}': {_describe(cells[row], wanted)}")
            blocks.append(block)
        return (blocks[0] if len(blocks) == 1 else np.hstack(blocks)), faults

    def matrix(self, table: Table, resample: bool = False) -> np.ndarray:
        x, faults = self.extract(table, resample)
        refuse(table, faults)
        return x

    def _spectra(self, table: Table, resample: bool, faults: dict[int, str]) -> np.ndarray:
        theirs = table.axis
        if not len(theirs):
            raise UserError(f"The file has no spectra; the model needs {describe_axis(self.axis)}.")
        right = np.searchsorted(theirs, self.axis).clip(0, len(theirs) - 1)
        left = (right - 1).clip(0)
        nearest = np.where(np.abs(theirs[left] - self.axis) < np.abs(theirs[right] - self.axis), left, right)
        # Exports round their headings, so a few per cent of a step is the same channel.
        tolerance = 0.03 * np.abs(np.gradient(self.axis)).min() if len(self.axis) > 1 else 0
        absent = np.abs(theirs[nearest] - self.axis) > tolerance
        if not absent.any():
            used = nearest
            x = table.spectra if len(theirs) == len(self.axis) else table.spectra[:, nearest]
        else:
            self._check_resampling(theirs, absent, resample)
            left, right = np.where(absent, left, nearest), np.where(absent, right, nearest)
            share = (self.axis - theirs[left]) / np.where(absent, theirs[right] - theirs[left], np.inf)
            used = np.union1d(left, right)
            x = table.spectra[:, left] * (1 - share) + table.spectra[:, right] * share
        for row in np.flatnonzero(~np.isfinite(x).all(axis=1)).tolist():
            channel = theirs[used[np.argmin(np.isfinite(table.spectra[row, used]))]]
            cell = table.unreadable.get((table.line(row), channel), "")
            faults[int(row)] = f"channel {channel:.10g}: {_describe(cell, 'a finite number')}"
        return x

    def _check_resampling(self, theirs: np.ndarray, absent: np.ndarray, resample: bool) -> None:
        lacking = self.axis[absent]
        stretch = np.searchsorted(theirs, lacking)
        covered = ((stretch > 0) & (stretch < len(theirs))).all()
        if covered:
            covered = (np.diff(theirs)[stretch - 1] < 10 * np.median(np.diff(theirs))).all()
        if not (resample and covered):
            advice = "--resample interpolates." if covered else "Spectra are never extrapolated."
            raise UserError(
                f"The axis differs: the model needs {describe_axis(self.axis)}, and the file has "
                f"{describe_axis(theirs)}. It lacks {listing((f'{value:.10g}' for value in lacking), 4)}. {advice}"
            )


def describe_axis(axis: np.ndarray) -> str:
    return f"{len(axis)} channels from {axis[0]:g} to {axis[-1]:g}"


def refuse(table: Table, faults: dict[int, str]) -> None:
    if faults:
        row = min(faults)
        more = f" {len(faults) - 1} more rows have such a fault." if len(faults) > 1 else ""
        raise UserError(f"{table.where(row)}, {faults[row]}.{more}")


def _describe(cell: str, wanted: str) -> str:
    return f"'{cell}' is not {wanted}" if cell else "the value is missing"
