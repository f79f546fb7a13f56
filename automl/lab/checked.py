"""New spectra with their predictions and whatever lab values they have."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from automl.data import replicates
from automl.data.dataset import spectrum_digests
from automl.data.groups import links_by_id
from automl.data.prepare import row_ids
from automl.data.table import Table
from automl.data.targets import far_value_warnings, read_labels, read_targets
from automl.errors import listing
from automl.model.calibration import Assessment, Calibration
from automl.model.predictions import id_of


@dataclass(frozen=True, eq=False, kw_only=True)
class Checked:
    model: Calibration
    id_heading: str | None
    ids: list[str]
    reference: np.ndarray
    """Shape (rows, targets): lab values with NaN where there is none, or labels with an empty one."""
    assessed: Assessment
    samples: np.ndarray
    seen: np.ndarray
    """Whether the model was trained on the row."""
    notes: list[str]

    @property
    def predicted(self) -> np.ndarray:
        """Like `reference`."""
        outputs, classes = self.assessed.outputs, self.model.classes
        return outputs if classes is None else np.array(classes)[outputs.argmax(axis=1), None]

    @property
    def known(self) -> np.ndarray:
        return ~np.isnan(self.reference) if self.model.classes is None else self.reference != ""

    def new_rows(self, target: int) -> np.ndarray:
        """Return the rows that can test a target."""
        return np.flatnonzero(self.known[:, target] & ~self.seen)

    def losses(self, target: int) -> np.ndarray:
        """Return each row's squared error, or whether its class is wrong."""
        predicted, reference = self.predicted[:, target], self.reference[:, target]
        return (predicted - reference) ** 2 if self.model.classes is None else (predicted != reference).astype(float)

    def columns(self) -> dict[str, Any]:
        """Return a table with a row for each spectrum."""
        found: dict[str, Any] = {}
        for target, name in enumerate(self.model.targets):
            found |= compared_columns(name, self.reference[:, target], self.predicted[:, target])
            if self.assessed.limits:
                found[f"{name}_low"], found[f"{name}_high"] = (ends[:, target] for ends in self.assessed.limits)
        distances = self.assessed.doubts.distances
        found |= {"in_training": self.seen, "in_domain": distances <= 1, "distance": distances}
        return with_ids(self.id_heading, self.ids, found | {"reason": self.assessed.doubts.reasons()}, self.model)


def compared_columns(name: str, reference: np.ndarray, predicted: np.ndarray) -> dict[str, Any]:
    columns = {f"{name}_reference": reference, f"{name}_predicted": predicted}
    return columns | ({f"{name}_error": predicted - reference} if reference.dtype.kind == "f" else {})


def with_ids(heading: str | None, ids: list[str], columns: dict[str, Any], model: Calibration) -> dict[str, Any]:
    columns = columns | {"model": [model.name] * len(ids)}
    return {f"input_{heading}" if heading in columns else heading or "id": ids} | columns


def check_rows(
    model: Calibration,
    table: Table,
    zeros: str | None = None,
    resample: bool = False,
    needed: Sequence[str] | None = None,
) -> Checked:
    """The table has no summary rows. It must have a column for each of the `needed` targets, by default all."""
    optional = [name for name in model.targets if needed is not None and name not in needed]
    absent = [name for name in optional if name.casefold() not in map(str.casefold, table.columns)]
    table = model.as_trained(replace(table, columns=table.columns | {name: [""] * len(table) for name in absent}))
    x, notes = model.inputs.matrix(table, resample), table.notes + model.inputs.changes_to(table, resample)
    names, id_name = [table.column(name) for name in model.targets], id_of(model, table)
    ids, digests = row_ids(table, id_name), spectrum_digests(x)
    links = [replicates.same_value(digests.tolist())]
    if model.classes is None:
        y = read_targets(table, names, zeros or model.recipe.zeros, notes)
        notes += far_value_warnings(ids, names, y)
        links.append(replicates.same_target_runs(x, y))
        likeness = replicates.Likeness(x, y, classes=False)
    else:
        y = np.array(read_labels(table, names[0], model.classes, notes))[:, None]
        if strangers := sorted(set(y[:, 0].tolist()) - {"", *model.classes}):
            notes.append(f"The model has no such class, so these rows count as wrong: {listing(strangers)}.")
        likeness = replicates.Likeness(x, (y == np.unique(y)).astype(float), classes=True)
    if id_name:
        links.append(links_by_id(table.columns[id_name], likeness))
    return Checked(
        model=model,
        id_heading=id_name,
        ids=ids,
        reference=y,
        assessed=model.assess(x),
        samples=replicates.connect(len(x), *links),
        seen=np.isin(digests, model.seen),
        notes=notes,
    )
