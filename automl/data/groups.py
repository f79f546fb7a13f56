"""Weigh the evidence for replicates, and the user's groups, into the units that stay in one fold."""

from dataclasses import dataclass

import numpy as np

from automl.data import replicates
from automl.data.replicates import MIN_SAMPLES, MOST_SCANS, Likeness, Links
from automl.data.roles import heading_says_id, heading_says_sample
from automl.data.suffixes import suffix_links
from automl.data.table import Table
from automl.errors import UserError, listing

# A column of labels with fewer values names kinds of sample, or a design's levels.
_FEWEST_NAMES = 10
# Groups that share samples are joined, unless that leaves less than this share of them.
_LEAST_GROUPS_LEFT = 0.8


@dataclass(frozen=True, kw_only=True)
class Naming:
    """The columns that may say which rows belong together."""

    id: str | None
    id_is_named: bool
    """Whether the user gave the id column, or we guessed it."""
    group: str | None = None
    group_is_batch: bool = False
    """Whether the group's heading or values say that it is a batch or a date."""
    others: dict[str, str]
    """The role of each column that has no other use."""


@dataclass(frozen=True, eq=False)
class Units:
    """A number per row for its sample, and one for its group."""

    samples: np.ndarray
    groups: np.ndarray
    groups_are_samples: bool


def find_units(table: Table, likeness: Likeness, naming: Naming, known: Links, notes: list[str]) -> Units:
    """`known` has the replicates that an earlier search found."""
    rows, group = len(table), naming.group
    if group and "" in table.columns[group]:
        raise UserError(f"{table.where(table.columns[group].index(''))}, column '{group}': the group is missing.")
    asked = replicates.same_value(table.columns[group] if group else [])
    runs = replicates.same_value([]) if likeness.classes else replicates.same_target_runs(likeness.x, likeness.y)
    close = replicates.close_spectra(likeness.x, likeness.y, likeness.classes)
    evidence = _name_evidence(table, likeness, naming, np.vstack([runs, close]))
    evidence["consecutive equal lab values"] = replicates.unless_chance(runs, rows, asked, *evidence.values())
    evidence["near-identical spectra"] = close
    so_far = replicates.connect(rows, *evidence.values())
    evidence["the old model"] = replicates.joining(known, so_far)
    samples = replicates.connect(rows, *evidence.values())
    if (count := samples.max() + 1) < rows:
        reasons = listing(reason for reason, links in evidence.items() if len(links))
        notes.append(f"Replicates: {rows} rows are {count} samples, found by {reasons}. Each stays in one fold.")
    else:
        notes.append(f"Replicates: none found{' beyond the groups' if group else ''}.")
    if not group:
        return Units(samples, samples, groups_are_samples=True)

    given, joined = replicates.connect(rows, asked), replicates.connect(rows, asked, *evidence.values())
    if given.max() == 0:
        raise UserError(f"--group '{group}' has one value, so no group can be left out.")
    if joined.max() < _LEAST_GROUPS_LEFT * given.max():
        notes.append(f"Groups: {given.max() + 1} from '{group}'. Samples recur across them, and are held out too.")
        return Units(samples, given, groups_are_samples=False)
    count = joined.max() + 1
    notes.append(f"Groups: {count} from '{group}', each kept in one fold.")
    small = rows / count <= MOST_SCANS and count >= MIN_SAMPLES
    one_lab_value_each = not likeness.classes and count >= _FEWEST_NAMES and likeness.same_targets(asked)
    are_samples = not naming.group_is_batch and (small or one_lab_value_each or np.array_equal(joined, samples))
    return Units(joined if are_samples else samples, joined, groups_are_samples=are_samples)


def links_by_id(ids: list[str], likeness: Likeness) -> Links:
    """Link the rows that have one id, or one id with a replicate's suffix."""
    return np.vstack([replicates.same_value(ids), suffix_links(ids, likeness)])


def _name_evidence(table: Table, likeness: Likeness, naming: Naming, unnamed: Links) -> dict[str, Links]:
    """Return the links that the ids give. `unnamed` has those that the lab values and spectra give."""
    id_repeats = bool(naming.id and len(replicates.same_value(table.columns[naming.id])))
    user_has_said = naming.id_is_named and (id_repeats or naming.group is not None)
    guessed = [name for name, role in naming.others.items() if role in ("id", "label", "code")]
    guessed = [name for name in guessed if heading_says_sample(name) or not user_has_said]
    evidence: dict[str, Links] = {}
    # The surest columns go first, so that a doubtful one can be seen to cut across them.
    for name in sorted([*filter(None, [naming.id]), *guessed], key=lambda name: not heading_says_sample(name)):
        repeats, so_far = replicates.same_value(table.columns[name]), np.vstack([unnamed, *evidence.values()])
        if len(repeats) and _names_samples(table, name, repeats, likeness, naming, so_far):
            evidence[f"repeats in '{name}'"] = repeats
        if name != naming.group and (name == naming.id or naming.others[name] == "id"):
            evidence[f"suffixes in '{name}'"] = suffix_links(table.columns[name], likeness)
    return evidence


def _names_samples(table: Table, name: str, repeats: Links, likeness: Likeness, naming: Naming, so_far: Links) -> bool:
    """Return whether rows with one value in this column are one sample, and not merely measured in one cup."""
    if name == naming.id and (naming.id_is_named or heading_says_sample(name)):
        return True
    if name != naming.id and naming.others[name] != "id":
        many = len(set(table.columns[name])) >= _FEWEST_NAMES
        return many and not likeness.classes and likeness.same_targets(repeats)
    if likeness.same_targets(repeats) or (heading_says_sample(name) and not naming.id_is_named):
        return True
    plausible = likeness.alike_targets(repeats) or (
        name == naming.id and (heading_says_id(name) or likeness.alike_spectra(repeats))
    )
    return plausible and not replicates.cut_across(repeats, so_far, len(table))
