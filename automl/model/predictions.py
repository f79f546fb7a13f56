"""The table that `automl predict` writes."""

from typing import TYPE_CHECKING, Any

import numpy as np

from automl.data.inputs import refuse
from automl.data.roles import id_column, roles
from automl.data.table import Table
from automl.errors import UserError
from automl.fitting.explanations import explained
from automl.fitting.slots import model_of, predict_inputs, slot_inputs
from automl.fitting.view import chunks
from automl.plugin.records import Explanation

if TYPE_CHECKING:
    from automl.model.calibration import Calibration

NamedArrays = dict[str, np.ndarray]
_OUR_COLUMNS = ("in_domain", "distance", "reason", "model")


def id_of(model: "Calibration", table: Table) -> str | None:
    if model.recipe.id in table.columns:
        return model.recipe.id
    used = (*model.targets, *model.inputs.features, *(model.inputs.names or ()))
    kinds = {name: kind for name, kind in roles(table).items() if name not in used}
    return id_column(kinds) or (
        model.recipe.group if model.recipe.group in table.columns and model.recipe.group_is_sample else None
    )


def prediction_columns(
    model: "Calibration", table: Table, *, id: str | None = None,
    resample: bool = False, explain: bool = False, average: bool = False, keep_going: bool = False,
) -> dict[str, Any]:  # fmt: skip
    x, faults = model.inputs.extract(table, resample)
    if not keep_going:
        refuse(table, faults)
    good = np.setdiff1d(np.arange(len(x)), list(faults))
    per_output = ("outputs",) if model.classes else ("outputs", "low", "high")
    values = {key: np.full((len(x), len(model.classes or model.targets)), np.nan) for key in per_output}
    values["distance"] = np.full((len(x), 1), np.nan)
    why = np.array([faults.get(row, "") for row in range(len(x))], dtype=object)
    if len(good):
        x = x[good] if faults else x
        assessed = model.assess(x)
        why[good] = assessed.doubts.reasons()
        arrays = {"outputs": assessed.outputs, "distance": assessed.doubts.distances[:, None]}
        arrays |= dict(zip(("low", "high"), assessed.limits or (), strict=False))
        if explain:
            parts = [_explanation(model, x[part].astype(float), assessed.outputs[part]) for part in chunks(*x.shape)]
            arrays |= {key: np.vstack([own[key] for own in parts]) for key in parts[0]}
        for key, found in arrays.items():
            values.setdefault(key, np.full((len(why), found.shape[1]), np.nan))[good] = found
    id_name, reasons = table.column(id) if id else id_of(model, table), why.tolist()
    leading: dict[str, Any] = {id_name: table.columns[id_name]} if id_name else {}
    if table.positions and not average:
        leading |= {name: table.quantities(name).values for name in table.positions}
    if table.places and not average and len(set(table.places)) > len(set(table.columns["file"])):
        leading["file"] = table.columns["file"]
    if average:
        if not id_name:
            raise UserError("--average needs a column that says which scans are one sample: give --id.")
        leading[id_name], leading["scans"], values, reasons = _per_sample(leading[id_name], values, reasons)
    distances = values.pop("distance")[:, 0]
    results = _named(model, values) | {
        "in_domain": [not reason for reason in reasons],
        "distance": distances,
        "reason": reasons,
        "model": [model.name] * len(reasons),
    }
    return {(f"input_{name}" if name in results else name): cells for name, cells in leading.items()} | results


def _named(model: "Calibration", values: NamedArrays) -> dict[str, Any]:
    outputs, named = values.pop("outputs"), dict[str, Any]()
    titles = [_unused(f"predicted_{name}", model.targets) if name in _OUR_COLUMNS else name for name in model.targets]

    def add(name: str, column: np.ndarray) -> None:
        named[_unused(name, [*titles, *named])] = column

    if model.classes is None:
        for name, column, low, high in zip(titles, outputs.T, values.pop("low").T, values.pop("high").T, strict=True):
            named[name] = column
            add(f"{name}_low", low)
            add(f"{name}_high", high)
    else:
        named[titles[0]] = np.where(np.isnan(outputs[:, 0]), "", np.array(model.classes)[outputs.argmax(axis=1)])
        for name, column in zip(model.classes, outputs.T, strict=True):
            add(f"p_{name}", column)
    if "cluster" in values:
        add("assigned_cluster" if "cluster" in titles else "cluster", values.pop("cluster")[:, 0] + 1)
    for part, block in values.items():
        for name, column in zip(model.classes or titles, block.T, strict=True):
            add(f"{name}_{part}", column)
    return named


def _unused(name: str, taken: list[str]) -> str:
    """A target keeps its own name, so a limit that would have it too gets a trailing underscore."""
    while name in taken:
        name += "_"
    return name


def _explanation(model: "Calibration", x: np.ndarray, outputs: np.ndarray) -> NamedArrays:
    """The linear and non-linear parts of the prediction; for classes, of the members' scores."""
    linear, other = np.zeros((2, len(x), len(model.classes or model.targets)))
    found: NamedArrays = {}
    x = model.standardised(x)
    for member in model.members:
        inputs = slot_inputs(member.fitted, x)
        record, state = model_of(member.fitted), member.fitted["state"]
        split = explained(record, state, inputs) if record.kind == "strategy" else Explanation()
        straight, curved = split.linear, split.nonlinear
        if straight is None or curved is None:
            whole = predict_inputs(member.fitted, inputs)
            level = model.recipe.target_means[member.columns] * (model.classes is None)
            straight = whole if record.linear else level
            curved = whole - straight
        linear[:, member.columns] += member.weights * straight
        other[:, member.columns] += member.weights * curved
        if split.cluster is not None:
            # Members come heaviest first.
            found.setdefault("cluster", split.cluster[:, None])
    for transfer in reversed(model.transfers):
        linear, other = linear * transfer["slope"] + transfer["bias"], other * transfer["slope"]
    if model.bounds is not None:
        # Stopping at a bound is not linear either.
        other = np.where(model.bounded(linear + other) == linear + other, other, outputs - linear)
    return {"linear": linear, "nonlinear": other} | found


def _per_sample(
    ids: list[str], values: NamedArrays, why: list[str]
) -> tuple[list[str], list[int], NamedArrays, list[str]]:
    scans: dict[object, list[int]] = {}
    for row, name in enumerate(ids):
        scans.setdefault(name or row, []).append(row)
    readable = ~np.isnan(values["outputs"][:, 0])
    used = [[row for row in rows if readable[row]] or rows[:1] for rows in scans.values()]
    means = {
        key: np.array([block[rows[0]] if key == "cluster" else block[rows].mean(axis=0) for rows in used])
        for key, block in values.items()
    }
    means["distance"] = np.array([values["distance"][rows].max(axis=0) for rows in used])
    joined = ["; ".join(dict.fromkeys(why[row] for row in rows if why[row])) for rows in scans.values()]
    return [ids[rows[0]] for rows in used], [int(readable[rows].sum()) for rows in used], means, joined
