"""Join the files of a refit into one table: each spectrum once, with its latest lab values."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from automl.data.columns import MarkSource
from automl.data.dataset import spectrum_digests
from automl.data.replicates import Likeness
from automl.data.stacking import end_to_end
from automl.data.summary_rows import without_summary_rows
from automl.data.table import Table
from automl.data.targets import read_labels, read_targets
from automl.errors import UserError, listing
from automl.model.calibration import Calibration
from automl.model.predictions import id_of
from automl.model.summary import Correction

# A spectrum that was exported again may have been rounded to any of these numbers of decimals.
_DECIMALS = range(2, 10)


@dataclass
class Merged:
    table: Table
    names: list[str]
    """For each row, its id or else its place in its file."""
    corrections: list[Correction]
    dropped: dict[str, list[str]]
    warnings: list[str]


@dataclass
class _Rows:
    """The rows of all files, end to end, in the model's own terms."""

    x: np.ndarray
    columns: dict[str, list[str]]
    ids: list[str]
    """Blank where a file has none."""
    names: list[str]
    files: list[int]
    dropped: dict[int, str] = field(default_factory=dict)
    """The reason, by row."""

    @cached_property
    def by_id(self) -> dict[str, list[int]]:
        found = defaultdict(list)
        for row, name in enumerate(self.ids):
            if name:
                found[name].append(row)
        return found

    def namesakes(self, row: int, before_file: int) -> list[int]:
        """Return the rows of earlier files that have this row's id."""
        return [other for other in self.by_id.get(self.ids[row], ()) if self.files[other] < before_file]


def merge(model: Calibration, tables: Sequence[Table], zeros: str | None, resample: bool) -> Merged:
    titles = [table.name or f"file {number}" for number, table in enumerate(tables, 1)]
    tables, notes = [model.as_trained(without_summary_rows(table)) for table in tables], list[str]()
    rows = _all_rows(model, tables, titles, zeros, resample, notes)
    digests = spectrum_digests(rows.x)
    for target, unwanted in zip(model.targets, model.recipe.excluded_values, strict=False):
        # The excluded value goes from the first file that has the scan. A later file may bring a corrected one.
        for digest in np.intersect1d(digests, unwanted):
            first, *later_rows = np.flatnonzero(digests == digest).tolist()
            cells = rows.columns[target]
            for row in [*(row for row in later_rows if cells[row] == cells[first]), first]:
                cells[row] = ""
    corrections = []
    for later, earlier in _repeated_scans(rows, digests.tolist()).items():
        found = _correct(rows, model.targets, later, earlier, file=titles[rows.files[later]])
        corrections += found
        rows.dropped[later] = "" if found else f"of {titles[rows.files[later]]} whose spectra an earlier file has"
    excluded = np.isin(digests, model.recipe.excluded_spectra) | np.isin(rows.ids, model.recipe.excluded)
    for row in np.flatnonzero(excluded).tolist():
        rows.dropped.setdefault(row, "that the old model excluded")
    warnings = _part_reused_ids(rows, model, titles)

    dropped = defaultdict(list)
    for row, reason in sorted(rows.dropped.items()):
        # A row that only brought a correction is listed as that.
        if reason:
            dropped[reason].append(rows.names[row])
    kept = np.setdiff1d(np.arange(len(rows.x)), list(rows.dropped))
    channels = 0 if model.inputs.names else len(model.inputs.axis)
    columns = rows.columns | ({model.recipe.id: rows.ids} if model.recipe.id else {})
    table = Table(
        rows.x[:, :channels],
        model.inputs.axis[:channels],
        columns,
        notes=notes,
        mark_source=MarkSource.TYPED,
        odd_values=tables[0].odd_values,
    ).take(kept)
    return Merged(table, [rows.names[row] for row in kept], corrections, dict(dropped), warnings)


def _all_rows(
    model: Calibration, tables: Sequence[Table], titles: list[str], zeros: str | None, resample: bool, notes: list[str]
) -> _Rows:
    spectra, parts, ids, names, files = [], [], [], [], []
    for number, (table, title) in enumerate(zip(tables, titles, strict=True)):
        try:
            own_notes = table.notes + model.inputs.changes_to(table, resample)
            spectra.append(model.inputs.matrix(table, resample))
            columns = _in_models_terms(model, table, zeros, own_notes)
            parts.append(replace(table, columns=columns, marks=dict.fromkeys(columns, ".")))
        except UserError as error:
            raise UserError(f"{title}: {error}") from error
        notes += [f"{title}: {note}" for note in own_notes]
        id_name = id_of(model, table)
        own_ids = table.columns[id_name] if id_name else [""] * len(table)
        ids += own_ids
        names += [name or f"{title} {table.where(row)}" for row, name in enumerate(own_ids)]
        files += [number] * len(table)
    return _Rows(np.vstack(spectra), end_to_end(parts)[0], ids, names, files)


def _in_models_terms(model: Calibration, table: Table, zeros: str | None, notes: list[str]) -> dict[str, list[str]]:
    """Return all columns, with those that the model needs under its own headings and with decimal points."""
    inputs, values = model.inputs, model.targets if model.classes is None else []
    numeric = [*values, *(inputs.names or ()), *(name for name, levels in inputs.features.items() if levels is None)]
    needed = [*model.targets, *numeric, *inputs.features, *filter(None, [model.recipe.group])]
    theirs = {name: table.column(name) for name in needed}
    columns = {name: table.columns[heading] for name, heading in theirs.items()}
    for name in numeric:
        if name in values:
            # Stray zeros are looked for later, among the values of all files.
            numbers = read_targets(table, [theirs[name]], zeros or "real", notes)[:, 0]
        else:
            numbers = table.numbers(theirs[name])
        columns[name] = ["" if np.isnan(value) else repr(value) for value in numbers.tolist()]
    if model.classes:
        columns[model.targets[0]] = read_labels(table, theirs[model.targets[0]], model.classes, notes)
    return columns | {heading: cells for heading, cells in table.columns.items() if heading not in theirs.values()}


def _repeated_scans(rows: _Rows, digests: list[int]) -> dict[int, list[int]]:
    """Return, for each row whose spectrum an earlier file has, the rows that have it there."""
    by_digest: dict[int, list[int]] = defaultdict(list)
    found: dict[int, list[int]] = {}
    for row, (digest, name) in enumerate(zip(digests, rows.ids, strict=True)):
        earlier = [other for other in by_digest[digest] if rows.files[other] < rows.files[row]]
        if not earlier and rows.files[row] and (namesakes := rows.namesakes(row, before_file=rows.files[row])):
            nearest = namesakes[np.abs(rows.x[namesakes] - rows.x[row]).max(axis=1).argmin()]
            earlier = found.get(nearest, [nearest]) if _same_but_rounded(rows.x[nearest], rows.x[row]) else []
        if earlier:
            # Twin spectra may be of two samples, of which the id says which one is meant.
            found[row] = [other for other in earlier if rows.ids[other] == name] or earlier
        else:
            by_digest[digest].append(row)
    return found


def _same_but_rounded(one: np.ndarray, other: np.ndarray) -> bool:
    gap = np.abs(one - other).max()
    return any(
        gap <= 0.51 * 10.0**-decimals
        and any(np.allclose(x, x.round(decimals), rtol=1e-7, atol=0) for x in (one, other))
        for decimals in _DECIMALS
    )


def _correct(rows: _Rows, targets: list[str], later: int, earlier: list[int], file: str) -> list[Correction]:
    """Give the earlier rows the later one's lab values, and likewise their sample's other scans."""
    found = []
    for target in targets:
        cells, first = rows.columns[target], earlier[0]
        old, new = cells[first], cells[later]
        if not new or new in (cells[row] for row in earlier):
            continue
        scans = rows.namesakes(first, before_file=rows.files[later])
        for row in (*earlier, *(row for row in scans if cells[row] == old)):
            cells[row] = new
        found.append(Correction(id=rows.names[first], target=target, old=old, new=new, file=file))
    return found


def _part_reused_ids(rows: _Rows, model: Calibration, titles: list[str]) -> list[str]:
    """See to ids that a later file has with other spectra and other lab values. Return warnings about them."""
    values = list(zip(*(rows.columns[target] for target in model.targets), strict=True))
    warnings, first_rows = [], dict[str, int]()
    for number, title in enumerate(titles):
        own = [
            row for row, file in enumerate(rows.files) if file == number and rows.ids[row] and row not in rows.dropped
        ]
        shared = [(first_rows[rows.ids[row]], row) for row in own if rows.ids[row] in first_rows]
        clashes = [
            (first, row)
            for first, row in shared
            if any(old and new and old != new for old, new in zip(values[first], values[row], strict=True))
        ]
        if clashes and not Likeness(rows.x, rows.x[:, :0], False).alike_spectra(np.array(shared)):
            # The numbering has started again, so these are other samples.
            for _, row in shared:
                rows.ids[row] = f"{title}:{rows.ids[row]}"
        elif clashes:
            names = listing(dict.fromkeys(rows.names[row] for _, row in clashes), 30)
            warnings.append(
                f"{title} has other spectra and other lab values for earlier ids, and both are used: {names}."
            )
        for row in own:
            first_rows.setdefault(rows.ids[row], row)
    return warnings
