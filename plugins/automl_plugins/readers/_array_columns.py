"""Make columns of the arrays that describe a matrix's rows."""

from dataclasses import dataclass, field

import numpy as np

from automl.plugin import listing, to_text
from automl_plugins.readers._arrays import Variable


@dataclass
class RowColumns:
    """Columns with a cell for every row of `leader`, the excluded ones too, so that rows correspond until the end."""

    name: str
    leader: Variable
    columns: dict[str, list[str]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._add_descriptions(self.name, self.leader, range(len(self.leader.values)))

    def add(self, name: str, variable: Variable, heading: str) -> bool:
        """Add a variable's values if its rows are the leader's, and return whether they are."""
        ours, theirs = self.leader.rows.labels, variable.rows.labels
        rows: list[int] | range
        if ours and theirs and ours != theirs and set(ours) == set(theirs) and len(set(theirs)) == len(theirs):
            places = {label: row for row, label in enumerate(theirs)}
            rows, matched_by = [places[label] for label in ours], "their row labels"
        elif len(variable.values) == len(self.leader.values):
            rows = range(len(variable.values))
            matched_by = "row order, though their labels differ" if ours and theirs and ours != theirs else "row order"
        else:
            return False
        if variable is not self.leader:
            self.notes.append(f"'{name}' is matched to '{self.name}' by {matched_by}.")
            self._add_descriptions(name, variable, rows)
        self._add_values(name, variable, heading, rows)
        return True

    def _add_descriptions(self, name: str, variable: Variable, rows: list[int] | range) -> None:
        if variable.rows.labels and len(rows) > 1:
            self.columns.setdefault("id", [variable.rows.labels[row] for row in rows])
        for heading, cells in variable.rows.groups.items():
            self._put(name, heading, [cells[row] for row in rows])
        if variable.rows.scale is not None:
            self.notes.append(f"The axis scale of the rows of '{name}' is not used.")

    def _add_values(self, name: str, variable: Variable, heading: str, rows: list[int] | range) -> None:
        block = variable.values.reshape(len(variable.values), -1).T
        labels = variable.columns.labels or [""] * len(block)
        headings = [label or (f"{heading}_{n}" if len(block) > 1 else heading) for n, label in enumerate(labels, 1)]
        blank = set(variable.rows.excluded.tolist())
        for place in np.delete(np.arange(len(block)), variable.columns.excluded):
            self._put(name, headings[place], ["" if row in blank else to_text(block[place, row]) for row in rows])
        if blank:
            self.notes.append(
                f"'{name}' excludes these rows, so its values are blank there: {excluded_rows(variable)}."
            )
        if left_out := [headings[place] for place in variable.columns.excluded]:
            self.notes.append(f"Left out the columns that '{name}' excludes: {listing(left_out)}.")

    def _put(self, name: str, heading: str, cells: list[str]) -> None:
        while self.columns.setdefault(heading, cells) != cells:
            heading = f"{name}_{heading}"


def excluded_rows(variable: Variable) -> str:
    labels = variable.rows.labels
    return listing(f"{row + 1} ({labels[row]})" if labels else row + 1 for row in variable.rows.excluded)
