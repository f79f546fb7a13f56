"""Turn a table and the user's options into a dataset."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from automl.data import findings
from automl.data.batches import Batches, guess_batches, named_batches
from automl.data.dataset import Dataset, spectrum_digests
from automl.data.exclusions import Exclusion, resolve
from automl.data.groups import Naming, find_units
from automl.data.inputs import Inputs
from automl.data.layout import Layout, looks_ordered
from automl.data.replicates import MIN_SAMPLES, Likeness, links_between, same_value
from automl.data.roles import id_column, infer_targets, roles
from automl.data.summary_rows import without_summary_rows
from automl.data.table import Table
from automl.data.targets import class_columns, read_labels, read_targets, zeros_meaning
from automl.errors import UserError, choose, listing
from automl.wording import counted

TASKS = ("regression", "classification")
_BATCH_ROLES = ("batch", "date")
_NUMERIC_ROLES = ("measurement", "condition", "code", "flag")
_NUMBER = r"(-?\d+(?:[.,]\d+)?)"


@dataclass(frozen=True, kw_only=True)
class DataOptions:
    """Which columns and rows to use, and as what. The fields are the options of `automl search`."""

    task: str = "regression"
    targets: Sequence[str] = ()
    group: str | None = None
    batch: str | bool = True
    """A column, True to look for one, or False to use none."""
    id: str | None = None
    id_is_guess: bool = False
    """Whether `id` is an earlier guess of ours, and not the user's word."""
    features: Sequence[str] = ()
    ranges: Sequence[str] = ()
    shape: str | None = None
    ordered: bool | None = None
    zeros: str | None = None
    exclude: Sequence[str] = ()
    robust: bool = True
    """Whether lab values that plainly contradict their spectra are set aside."""
    classes: Sequence[str] = ()
    """An existing model's classes, whose spelling is kept."""


@dataclass(frozen=True, kw_only=True)
class _Headings:
    """The table's own spelling of each column that has a use."""

    targets: list[str]
    features: list[str]
    batch: str | None
    naming: Naming


def prepare(
    table: Table, options: DataOptions, inputs: Inputs | None = None, scans: np.ndarray | None = None
) -> Dataset:
    """For an existing model, `inputs` has its columns, and `scans` the pairs of digests that it knows as replicates."""
    task = choose(options.task, TASKS, "task")
    table = without_summary_rows(table).with_columns_named([*options.targets, *options.features])
    notes = list(table.notes)
    headings = _find_headings(table, options, task)
    naming, targets = headings.naming, headings.targets

    ids = row_ids(table, naming.id)
    exclusions = resolve(options.exclude, ids, targets)
    excluded_cells = _excluded_cells(exclusions, len(table), targets)
    y, classes = _targets(_blanked(table, excluded_cells, targets) if exclusions else table, targets, options, notes)
    excluded, unknown = excluded_cells.all(axis=1), np.isnan(y).all(axis=1)
    if any(exclusion.scan or exclusion.target or exclusion.reason for exclusion in exclusions):
        notes.append(f"Excluded: {listing(exclusions, 100)}.")
    wanted = ~(excluded | unknown)
    if wanted.sum() < MIN_SAMPLES:
        raise UserError(f"Only {wanted.sum()} rows have a target value; a search needs at least {MIN_SAMPLES} samples.")
    if inputs is None:
        used = table if wanted.all() else table.take(np.flatnonzero(wanted))
        inputs = _inputs(used, options, naming.others, headings.features, notes)
    coded = _rows_with_codes(table, inputs) & wanted
    reasons = {"as asked": excluded, "with no target value": unknown & ~excluded, "with a missing input": coded}
    left_out, kept = _left_out(ids, reasons, notes), np.flatnonzero(wanted & ~coded)
    unwanted = table.take(np.flatnonzero(excluded))
    if len(kept) < len(table):
        table, y, ids = table.take(kept), y[kept], [ids[row] for row in kept]
    if classes is not None:
        present = np.flatnonzero(y.any(axis=0))
        classes, y = [classes[place] for place in present], y[:, present]

    x = inputs.matrix(table)
    if not np.ptp(x, axis=0).any():
        raise UserError("All spectra are the same, so there is nothing to learn from.")
    digests = spectrum_digests(x)
    known = same_value([]) if scans is None else links_between(digests, scans)
    units = find_units(table, Likeness(x, y, classes is not None), naming, known, notes)
    unused = {name: kind for name, kind in naming.others.items() if name not in (inputs.names or ())}
    batch_columns = [name for name, kind in unused.items() if kind in _BATCH_ROLES]

    batches = None
    if headings.batch and headings.batch != naming.group:
        batches = named_batches(table, headings.batch, units.samples)
    elif naming.group and not units.groups_are_samples:
        batches = Batches.of_groups(naming.group, table.columns[naming.group], units.groups)
    elif options.batch:
        batches = guess_batches(table, batch_columns, x, y, units.samples, notes)
    if batches and batches.column != naming.group:
        unused.pop(batches.column, None)
        notes.append(
            f"Batches: {len(batches.names)} from '{batches.column}'. The estimate and the intervals are for a new "
            "batch; --no-batch turns that off."
        )

    data = Dataset(
        x=x,
        y=y,
        digests=digests,
        targets=targets,
        classes=classes,
        inputs=inputs,
        layout=_layout(x, inputs, options),
        samples=units.samples,
        groups=units.groups,
        batches=batches,
        ids=ids,
        columns=table.columns,
        id_column=naming.id,
        group_column=naming.group,
        left_out=left_out,
        excluded_spectra=spectrum_digests(inputs.extract(unwanted)[0] if len(unwanted) else x[:0]),
        exclusions=list(exclusions),
        excluded_values=[digests[cells] for cells in excluded_cells[kept].T],
        unused_batches=[name for name in batch_columns if name in unused],
        odd_values=table.odd_values,
        notes=notes,
        warnings=table.warnings,
    )
    _check_targets(data)
    if unused:
        notes.append(f"Not used: {listing((f'{name} ({kind})' for name, kind in unused.items()), 15)}.")
    data.findings = findings.spectrum_findings(x[:, : len(inputs.axis)], inputs.axis, ids)
    data.findings += findings.target_findings(data)
    data.findings += [
        f"'{name}' looks like a train/test column. Its rows are used alike unless you give --test {name}=VALUE."
        for name, kind in unused.items()
        if kind == "split" and len(set(table.columns[name])) > 1
    ]
    return data


def _find_headings(table: Table, options: DataOptions, task: str) -> _Headings:
    kinds = roles(table)
    group = table.column(options.group) if options.group else table.group
    batch = table.column(options.batch) if isinstance(options.batch, str) else None
    named_id = table.column(options.id) if options.id else None
    features = [table.column(name) for name in options.features]
    targets = list(dict.fromkeys(table.column(name) for name in options.targets))
    if clash := set(targets) & {*features, named_id, batch}:
        raise UserError(f"'{clash.pop()}' cannot be both a target and an input, id or batch.")
    free = {name: kind for name, kind in kinds.items() if name not in (named_id, batch, *features, *targets)}
    id_name = named_id or id_column(free)
    free = {name: kind for name, kind in free.items() if name not in (group, id_name)}
    if not targets:
        if not len(table.axis):
            raise UserError(
                "No columns are headed by an axis (1100, 1102, ... or x1, x2, ...). For a plain table, "
                f"give --target; the other numeric columns are then the features. Columns: {listing(kinds, 25)}."
            )
        targets = infer_targets(table, free, task)
        if damaged := [name for name in targets if findings.repeats_a_channel(table, name)]:
            raise UserError(f"'{damaged[0]}' looks like a channel with a damaged heading. Mend it, or give --target.")
    if task == "classification" and len(targets) > 1:
        raise UserError(f"Classification takes one --target, not {listing(targets)}.")
    naming = Naming(
        id=id_name,
        id_is_named=named_id is not None and not options.id_is_guess,
        group=group,
        group_is_batch=group is not None and (group == batch or kinds[group] in _BATCH_ROLES),
        others={name: kind for name, kind in free.items() if name not in targets},
    )
    return _Headings(targets=targets, features=features, batch=batch, naming=naming)


def _layout(x: np.ndarray, inputs: Inputs, options: DataOptions) -> Layout:
    shape, channels, ordered = _shape(options.shape, x.shape[1]), len(inputs.axis), options.ordered
    if ordered is None:
        ordered = inputs.names is None and shape is None and looks_ordered(x[:, :channels])
    return Layout(inputs.axis, ordered, shape, extras=x.shape[1] - channels)


def row_ids(table: Table, id_name: str | None) -> list[str]:
    cells = table.columns[id_name] if id_name else [""] * len(table)
    return [cell or f"row {row + 1}" for row, cell in enumerate(cells)]


def _targets(
    table: Table, targets: list[str], options: DataOptions, notes: list[str]
) -> tuple[np.ndarray, list[str] | None]:
    if choose(options.task, TASKS, "task") == "classification":
        return class_columns(read_labels(table, targets[0], options.classes, notes), targets[0])
    if zeros_meaning(options.zeros) == "missing":
        notes.append("Target values of 0 count as missing.")
    return read_targets(table, targets, options.zeros, notes), None


def _rows_with_codes(table: Table, inputs: Inputs) -> np.ndarray:
    """Return, for each row, whether the user's word makes one of its inputs a missing value."""
    coded = np.zeros(len(table), dtype=bool)
    if table.odd_values == "missing":
        coded[list(set(inputs.extract(table)[1]) - set(inputs.extract(replace(table, odd_values="real"))[1]))] = True
    return coded


def _excluded_cells(exclusions: dict[Exclusion, list[int]], rows: int, targets: list[str]) -> np.ndarray:
    """Return, for each row and target, whether the user excluded it."""
    cells = np.zeros((rows, len(targets)), dtype=bool)
    for exclusion, own in exclusions.items():
        cells[own, targets.index(exclusion.target) if exclusion.target else slice(None)] = True
    return cells


def _blanked(table: Table, cells: np.ndarray, targets: list[str]) -> Table:
    """Return the table without these lab values, so that a faulty one no longer stops the reading."""
    blanked = {
        name: ["" if out else cell for cell, out in zip(table.columns[name], own.tolist(), strict=True)]
        for name, own in zip(targets, cells.T, strict=True)
        if own.any()
    }
    return replace(table, columns=table.columns | blanked, marks={name: table.mark(name) for name in table.columns})


def _left_out(ids: list[str], reasons: dict[str, np.ndarray], notes: list[str]) -> dict[str, list[str]]:
    found = {reason: [ids[row] for row in np.flatnonzero(rows)] for reason, rows in reasons.items() if rows.any()}
    notes += [
        f"Left out {counted(len(names), 'row')} {reason}: {listing(dict.fromkeys(names))}."
        for reason, names in found.items()
    ]
    return found


def _inputs(table: Table, options: DataOptions, free: dict[str, str], features: list[str], notes: list[str]) -> Inputs:
    def levels(name: str) -> list[str] | None:
        numeric = np.isfinite(table.quantities(name).values).mean() > 0.5
        return None if numeric else sorted(set(read_labels(table, name, (), notes)) - {""})

    extras = {name: levels(name) for name in features}
    if not len(table.axis):
        if options.ranges:
            raise UserError("--range needs an axis, and this is a plain table.")
        names = [name for name, kind in free.items() if kind in _NUMERIC_ROLES and not levels(name)]
        if not names:
            raise UserError(f"There are no spectra and no numeric columns. Columns: {listing(table.columns)}.")
        notes.append(f"A plain table with no axis. The features are {listing(names)}.")
        return Inputs(np.arange(1.0, len(names) + 1), names, extras)
    axis = table.axis
    if options.shape is None and len(measured := axis[findings.measured_range(table.spectra)]) < len(axis):
        axis = measured
        notes.append(f"Rows are padded with zeros: using {axis[0]:g} to {axis[-1]:g}, the range measured in all.")
    if options.ranges:
        axis = axis[np.any([_within(axis, text) for text in options.ranges], axis=0)]
    return Inputs(axis, None, extras, table.units)


def _within(axis: np.ndarray, text: str) -> np.ndarray:
    found = re.fullmatch(rf"\s*{_NUMBER}\s*[-–:]\s*{_NUMBER}\s*", text)
    if not found:
        raise UserError(f"--range '{text}' should look like 1100-2400.")
    low, high = sorted(float(end.replace(",", ".")) for end in found.groups())
    inside = (axis >= low) & (axis <= high)
    if not inside.any():
        raise UserError(f"--range {text} holds no channel: the axis runs from {axis[0]:g} to {axis[-1]:g}.")
    return inside


def _shape(text: str | None, channels: int) -> tuple[int, int] | None:
    if text is None:
        return None
    found = re.fullmatch(r"(\d+)\s*[xX×]\s*(\d+)", text.strip())
    if not found or int(found[1]) * int(found[2]) != channels:
        raise UserError(f"--shape '{text}' should be HEIGHTxWIDTH, with a product of {channels}, the channel count.")
    return int(found[1]), int(found[2])


def _check_targets(data: Dataset) -> None:
    if data.classes is not None and len(data.classes) < 2:
        raise UserError(f"'{data.targets[0]}' holds one class, '{data.classes[0]}': there is nothing to tell apart.")
    for name, values in zip(data.targets, data.y.T, strict=False):
        known = ~np.isnan(values)
        if (samples := len(np.unique(data.samples[known]))) < MIN_SAMPLES:
            raise UserError(f"'{name}' is known for only {samples} samples; a search needs {MIN_SAMPLES}.")
        if np.ptp(values[known]) == 0:
            raise UserError(f"'{name}' is {values[known][0]:g} in every row: a constant cannot be calibrated.")
        if len(np.unique(data.groups[known])) < 2:
            raise UserError(f"'{name}' is known in only one group, so it cannot be validated.")
