"""Weigh the evidence for replicates, and the user's groups, into the units that stay in one fold."""

import numpy as np

from automl.data import replicates
from automl.data.table import Table
from automl.errors import UserError, listing

MIN_SAMPLES = 5


def sample_names(table: Table, y: np.ndarray, kinds: dict[str, str], id_name: str | None, classes: bool) -> list[str]:
    """The columns that name samples: ids, and any with many values that each go with one lab value."""

    def names_samples(name: str) -> bool:
        links = replicates.same_value(table.columns[name])
        return len(set(table.columns[name])) >= 10 and np.array_equal(y[links[:, 0]], y[links[:, 1]], equal_nan=True)

    others = [
        name
        for name, kind in kinds.items()
        if kind == "id" or (kind in ("label", "code") and not classes and names_samples(name))
    ]
    return [*filter(None, [id_name]), *others]


def find_groups(
    table: Table, x: np.ndarray, y: np.ndarray, classes: bool, names: list[str], group: str | None, notes: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's sample and its group, as numbers."""
    rows = len(x)
    if group and "" in table.columns[group]:
        raise UserError(f"{table.where(table.columns[group].index(''))}, column '{group}': the group is missing.")
    asked = [replicates.same_value(table.columns[group])] if group else []
    evidence = {f"repeats in '{name}'": replicates.same_value(table.columns[name]) for name in names}
    if not classes:
        runs = replicates.same_target_runs(x, y)
        # Where replicates are named, the few equal values between neighbouring samples are chance.
        known = replicates.connect(rows, *asked, *evidence.values())
        inside = known[runs[:, 0]] == known[runs[:, 1]]
        evidence["consecutive equal lab values"] = runs[inside] if inside.sum() > len(runs) / 2 else runs
    evidence["near-identical spectra"] = replicates.close_spectra(x, y, classes)
    samples = replicates.connect(rows, *evidence.values())
    if (count := samples.max() + 1) < rows:
        reasons = listing(reason for reason, links in evidence.items() if len(links))
        notes.append(f"Replicates: {rows} rows are {count} samples, found by {reasons}. Each stays in one fold.")
    else:
        notes.append(f"Replicates: none found{' beyond the groups' if group else ''}.")
    if not group:
        return samples, samples
    given, joined = replicates.connect(rows, *asked), replicates.connect(rows, *asked, *evidence.values())
    if given.max() == 0:
        raise UserError(f"--group '{group}' has one value, so no group can be left out.")
    if joined.max() < 0.8 * given.max():
        # Joining the groups that share a sample would leave few folds, or one.
        notes.append(f"Groups: {given.max() + 1} from '{group}'. Samples recur across them, and are held out too.")
        return samples, given
    count = joined.max() + 1
    notes.append(f"Groups: {count} from '{group}', each kept in one fold.")
    groups_are_samples = rows / count <= 6 and count >= MIN_SAMPLES
    return (joined if groups_are_samples else samples), joined
