"""Turn a table and the user's options into a dataset."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from automl.data import findings
from automl.data.cells import to_number
from automl.data.dataset import Dataset
from automl.data.groups import MIN_SAMPLES, find_groups, sample_names
from automl.data.inputs import Inputs
from automl.data.layout import Layout, looks_ordered
from automl.data.roles import id_column, infer_targets, roles
from automl.data.table import Table
from automl.errors import UserError, choose, listing

TASKS = ("regression", "classification")
MAX_CLASSES = 200
_NUMBER = r"(-?\d+(?:[.,]\d+)?)"


@dataclass(frozen=True)
class Selection:
    """Which columns and rows to use, and as what."""

    task: str = "regression"
    targets: Sequence[str] = ()
    group: str | None = None
    id: str | None = None
    features: Sequence[str] = ()
    ranges: Sequence[str] = ()
    shape: str | None = None
    ordered: bool | None = None
    zeros: str | None = None
    exclude: Sequence[str] = ()


def prepare(table: Table, selection: Selection, inputs: Inputs | None = None) -> Dataset:
    """`inputs` is given when the columns are those of an existing model."""
    task = choose(selection.task, TASKS, "task")
    notes = list(table.notes)
    kinds = roles(table)
    group = selection.group and table.column(selection.group)
    named_id = selection.id and table.column(selection.id)
    features = [table.column(name) for name in selection.features]
    targets = list(dict.fromkeys(table.column(name) for name in selection.targets))
    if clash := set(targets) & {*features, named_id}:
        raise UserError(f"'{clash.pop()}' cannot be both a target and an input or id.")
    free = {name: kind for name, kind in kinds.items() if name not in (named_id, *features, *targets)}
    id_name = named_id or id_column(free)
    free = {name: kind for name, kind in free.items() if name not in (group, id_name)}
    if not targets:
        if not len(table.axis):
            raise UserError(
                "No columns are headed by an axis (1100, 1102, ... or x1, x2, ...). For a plain table, "
                f"give --target; the other numeric columns are then the features. Columns: {listing(kinds, 25)}."
            )
        targets = infer_targets(free, task)
        if damaged := [name for name in targets if findings.repeats_a_channel(table, name)]:
            raise UserError(f"'{damaged[0]}' looks like a channel with a damaged heading. Mend it, or give --target.")
    if task == "classification" and len(targets) > 1:
        raise UserError(f"Classification takes one --target, not {listing(targets)}.")

    ids = row_ids(table, id_name)
    y, classes = _targets(table, targets, task, selection.zeros, notes)
    keep = _usable_rows(y, ids, selection.exclude, notes)
    if not keep.all():
        table, y, ids = table.take(np.flatnonzero(keep)), y[keep], np.array(ids)[keep].tolist()
    if classes is not None:
        classes, y = ([classes[place] for place in np.flatnonzero(y.any(axis=0))], y[:, y.any(axis=0)])
    free = {name: kind for name, kind in free.items() if name not in targets}
    inputs = inputs or _inputs(table, selection, free, features, notes)
    x = inputs.matrix(table)
    spectra = x[:, : len(inputs.axis)]
    if not np.ptp(x, axis=0).any():
        raise UserError("All spectra are the same, so there is nothing to learn from.")
    shape = _shape(selection.shape, x.shape[1])
    ordered = selection.ordered
    if ordered is None:
        ordered = inputs.names is None and shape is None and looks_ordered(spectra)
    layout = Layout(inputs.axis, ordered, shape, extras=x.shape[1] - len(inputs.axis))
    names = sample_names(table, y, free, id_name, classes is not None)
    samples, groups = find_groups(table, x, y, classes is not None, names, group, notes)
    data = Dataset(x, y, targets, classes, inputs, layout, samples, groups, ids, id_name, group, notes=notes)
    data.excluded, data.zeros = list(selection.exclude) if id_name else [], selection.zeros
    data.group_names = table.columns[group] if group else None
    _check_targets(data)
    unused = {name: kind for name, kind in free.items() if name not in (inputs.names or ())}
    if unused:
        notes.append(f"Not used: {listing((f'{name} ({kind})' for name, kind in unused.items()), 15)}.")
    data.unused_batches = [name for name, kind in unused.items() if kind in ("batch", "date")]
    data.findings = findings.spectrum_findings(spectra, inputs.axis, ids) + findings.target_findings(data)
    data.findings += [
        f"'{name}' looks like a train/test column. Its rows are used alike unless you give --test {name}=VALUE."
        for name, kind in unused.items()
        if kind == "split" and len(set(table.columns[name])) > 1
    ]
    return data


def row_ids(table: Table, id_name: str | None) -> list[str]:
    cells = table.columns[id_name] if id_name else [""] * len(table)
    return [cell or f"row {row + 1}" for row, cell in enumerate(cells)]


def read_targets(table: Table, targets: Sequence[str], zeros: str | None) -> np.ndarray:
    """Lab values, NaN where missing. Zeros that look like missing values need the user's word."""
    y = np.column_stack([table.numbers(name) for name in targets])
    zeros = zeros and choose(zeros, ("missing", "real"), "--zeros value")
    for name, values in zip(targets, y.T, strict=True):
        if zeros == "missing":
            values[values == 0] = np.nan
        elif zeros is None and len(rows := findings.stray_zeros(values)):
            raise UserError(
                f"'{name}' is 0 in {listing(map(table.where, rows), 4)}, far from all its other values "
                f"({values[values > 0].min():g} and up). Give --zeros missing or --zeros real."
            )
    return y


def _targets(
    table: Table, targets: list[str], task: str, zeros: str | None, notes: list[str]
) -> tuple[np.ndarray, list[str] | None]:
    if task == "regression":
        if zeros and zeros.casefold() == "missing":
            notes.append("Target values of 0 count as missing.")
        return read_targets(table, targets, zeros), None
    labels = table.columns[targets[0]]
    classes = sorted(set(labels) - {""}, key=lambda label: (np.nan_to_num(to_number(label), nan=np.inf), label))
    if len(classes) > MAX_CLASSES or (len(classes) > 20 and len(classes) > 0.6 * len(labels)):
        raise UserError(
            f"'{targets[0]}' has {len(classes)} different values in {len(labels)} rows: too many for classes "
            f"(at most {MAX_CLASSES}, each in several rows). For a measurement, give --task regression."
        )
    y = (np.array(labels)[:, None] == np.array(classes, dtype=str)).astype(float)
    y[~y.any(axis=1)] = np.nan
    return y, classes


def _usable_rows(y: np.ndarray, ids: list[str], exclude: Sequence[str], notes: list[str]) -> np.ndarray:
    unwanted = [
        choose(f"row {name}" if name not in ids and f"row {name}" in ids else name, ids, "id") for name in exclude
    ]
    excluded, unknown = np.isin(ids, unwanted), np.isnan(y).all(axis=1)
    for rows, why in ((excluded, "as asked"), (unknown & ~excluded, "with no target value")):
        if rows.any():
            notes.append(f"Left out {rows.sum()} rows {why}: {listing(np.array(ids)[rows])}.")
    keep = ~(excluded | unknown)
    if keep.sum() < MIN_SAMPLES:
        raise UserError(f"Only {keep.sum()} rows have a target value; a search needs at least {MIN_SAMPLES} samples.")
    return keep


def _inputs(table: Table, selection: Selection, free: dict[str, str], features: list[str], notes: list[str]) -> Inputs:
    def levels(name: str) -> list[str] | None:
        numeric = np.mean([np.isfinite(to_number(cell, table.decimal)) for cell in table.columns[name]]) > 0.5
        return None if numeric else sorted(set(table.columns[name]) - {""})

    extras = {name: levels(name) for name in features}
    if not len(table.axis):
        if selection.ranges:
            raise UserError("--range needs an axis, and this is a plain table.")
        names = [name for name, kind in free.items() if kind in ("measurement", "code", "flag") and not levels(name)]
        if not names:
            raise UserError(f"There are no spectra and no numeric columns. Columns: {listing(table.columns)}.")
        notes.append(f"A plain table with no axis. The features are {listing(names)}.")
        return Inputs(np.arange(1.0, len(names) + 1), names, extras)
    axis = table.axis
    if selection.shape is None and len(measured := axis[findings.measured_range(table.spectra)]) < len(axis):
        axis = measured
        notes.append(f"Rows are padded with zeros: using {axis[0]:g} to {axis[-1]:g}, the range measured in all.")
    if selection.ranges:
        axis = axis[np.any([_within(axis, text) for text in selection.ranges], axis=0)]
    return Inputs(axis, None, extras)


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
