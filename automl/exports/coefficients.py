"""A calibration of linear members as steps and coefficients, which a spreadsheet can follow.

Linearity is measured, not declared, so it holds for anyone's plugins too.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from typing import Any

import numpy as np

from automl.data.layout import Layout
from automl.errors import UserError
from automl.exports.probes import probe_spectra
from automl.fitting.arrays import named_columns
from automl.fitting.preprocess import apply_step
from automl.fitting.slots import predict_slot
from automl.fitting.state import digest
from automl.fitting.view import chunks
from automl.model.calibration import Calibration, Member
from automl.plugin.records import State
from automl.plugin.registry import registry

STEPS_TITLE = "Steps for the coefficients of"
_PROBES = 30


@dataclass(frozen=True, kw_only=True)
class Coefficients:
    table: dict[str, list[Any]]
    steps: str | None
    """None if the coefficients apply to the raw spectrum."""
    left_out: list[str]


@dataclass(eq=False)
class _Branch:
    """Members with the same steps before they become linear, added up."""

    steps: list[State]
    written: list[dict[str, Any]]
    """The same steps as the candidate has them."""
    intercepts: np.ndarray
    slopes: np.ndarray
    """Shape (inputs after the steps, outputs)."""
    columns: set[int] = field(default_factory=set)


def channel_names(model: Calibration) -> list[str]:
    return model.inputs.names or [f"{value:.12g}" for value in model.inputs.axis]


def coefficients_of(model: Calibration) -> Coefficients:
    names = [f"score_{name}" for name in model.classes] if model.classes else model.targets
    probes = probe_spectra(model, _PROBES)
    starts = [_linear_from(model, member, probes) for member in model.members]
    curved = {
        column
        for member, start in zip(model.members, starts, strict=True)
        for column in member.columns
        if member.weight_for(column) and (start is None or (model.classes and len(model.members) > 1))
    }
    if len(curved) == len(names):
        raise UserError(
            "This model has members that are not linear, so it has no coefficients. Export it with --format onnx, or "
            f"search with --space linear or --space coefficients{', and --no-blend' if model.classes else ''}."
        )
    branches: dict[str, _Branch] = {}
    for member, start in zip(model.members, starts, strict=True):
        if start is not None and (columns := {own for own in member.columns if member.weight_for(own)} - curved):
            _add(model, member, start, probes, branches).columns |= columns
    intercepts = sum(branch.intercepts for branch in branches.values())
    for transfer in reversed(model.transfers):
        intercepts = intercepts * transfer["slope"] + transfer["bias"]
        for branch in branches.values():
            branch.slopes = branch.slopes * transfer["slope"]
    table, steps = _written(model, names, list(branches.values()), np.asarray(intercepts))
    return Coefficients(table=table, steps=steps, left_out=[names[column] for column in sorted(curved)])


def _halves(model: Calibration, member: Member, start: int, x: np.ndarray) -> tuple[np.ndarray, Callable[..., Any]]:
    """Return the spectra after a member's first steps, and the rest of the member as a function."""
    rest = partial(predict_slot, member.fitted | {"steps": member.fitted["steps"][start:]})
    if not start:
        return x, lambda rows: rest(model.standardised(rows))
    x = model.standardised(x)
    for step in member.fitted["steps"][:start]:
        x = apply_step(step, x)
    return x, rest


def _linear_from(model: Calibration, member: Member, probes: np.ndarray) -> int | None:
    """Return the fewest steps after which the rest is linear: it gives two spectra's mean the mean of their outputs."""
    for start in range(len(member.fitted["steps"]) + 1):
        x, rest = _halves(model, member, start, probes)
        (one, other), found = np.split(x, 2), rest(x)
        bend = np.abs(rest((one + other) / 2) - np.mean(np.split(found, 2), axis=0)).max(axis=0)
        if (bend <= 1e-7 * np.ptp(found, axis=0) + 1e-12 * np.abs(found).max(axis=0)).all():
            return start
    return None


def _add(model: Calibration, member: Member, start: int, probes: np.ndarray, branches: dict[str, _Branch]) -> _Branch:
    (x, rest), steps = _halves(model, member, start, probes), member.fitted["steps"][:start]
    centre, nudge = x.mean(axis=0), x.std(axis=0) + 1e-3 * x.std()
    level = rest(centre[None])[0]
    nudged = (np.eye(len(nudge[part]), len(centre), part.start) * nudge for part in chunks(len(centre), len(centre)))
    slopes = (np.vstack([rest(centre + rows) for rows in nudged]) - level) / nudge[:, None]
    intercepts = level - centre @ slopes
    for scales in (step["extra_scales"] for step in steps if "extra_scales" in step):
        slopes[-len(scales) :] *= scales[:, None]

    outputs = len(model.classes or model.targets)
    blank = _Branch(steps, member.candidate["transforms"][:start], np.zeros(outputs), np.zeros((len(centre), outputs)))
    branch = branches.setdefault(digest(steps), blank)
    branch.intercepts[member.columns] += member.weights * intercepts
    branch.slopes[:, member.columns] += member.weights * slopes
    return branch


def _written(
    model: Calibration, names: list[str], branches: list[_Branch], intercepts: np.ndarray
) -> tuple[dict[str, list[Any]], str | None]:
    table: dict[str, list[Any]] = {"channel": ["intercept", *channel_names(model), *model.inputs.extra_names]}
    raw, lines, unplaced = not any(branch.steps for branch in branches), [], dict(enumerate(intercepts.tolist()))

    def put(heading: str, values: np.ndarray, layout: Layout, intercept: float = math.nan) -> list[str]:
        """Add a column for each layer, with blanks at the channels that have been cut."""
        if not np.isin(layout.axis, model.inputs.axis).all():
            raise UserError(
                "A step of this model replaces the channels by other features. Export it with --format onnx."
            )
        headings = (
            [f"{heading} layer {layer + 1}" for layer in range(layout.layers)] if layout.layers > 1 else [heading]
        )
        for own, layer in zip(headings, np.split(values[: layout.channels], layout.layers), strict=True):
            column = np.full(len(table["channel"]), math.nan)
            column[1 + np.searchsorted(model.inputs.axis, layout.axis)] = layer
            if own == headings[0]:
                extras = values[layout.channels :]
                column[0], column[len(column) - len(extras) :] = intercept, extras
            table[own] = column.tolist()
        return headings

    for number, branch in enumerate(branches, 1):
        lines += ["", f"Part {number}. Start with x as the spectrum."]
        layout, place = model.layout, count(1)
        for words, vectors, after in _formulas(model, branch):
            step = next(place)
            lines.append(f"  {step}. {words}")
            for name, values in vectors.items():
                lines.append(
                    f"     {name} is the column '{put(f'part {number} step {step} {name}', values, layout)[0]}'."
                )
            layout = after
        for column in sorted(branch.columns):
            heading = names[column] if raw else f"{names[column]} part {number}"
            headings = put(heading, branch.slopes[:, column], layout, unplaced.pop(column, 0.0))
            lines += [f"  For {names[column]}: the intercept plus sum(x * the column '{own}')." for own in headings]
    opening = [
        f"{STEPS_TITLE} {model.name}",
        "Each output is the sum of its parts. Channels run in the table's order, and a blank cell counts as 0.",
        "The steps apply to the channels alone. Any other inputs are multiplied by their coefficients as they are.",
    ]
    return table, None if raw else "\n".join([*opening, *lines, ""])


def _formulas(model: Calibration, branch: _Branch) -> Iterator[tuple[str, dict[str, np.ndarray], Layout]]:
    """Yield each step's words and vectors, and the layout after it."""
    layout = model.layout
    for transfer in (own for own in model.transfers if "centre" in own and branch.steps):
        yield *_transfer_formula(transfer), layout
    for step, written in zip(branch.steps, branch.written, strict=False):
        if "layers" in step:
            raise UserError(
                "A step of this model works on several layers of the spectrum. Export it with --format onnx."
            )
        record = registry().get("transform", step["transform"])
        layout = record.layout(step["state"], layout) if record.layout else layout
        words, vectors = record.formula(step["state"]) if record.formula else (f"{record.summary}.", {})
        values = ", ".join(
            f"{name} {value}" for name, value in written.items() if name != "transform" and value is not None
        )
        yield f"{record.name}{f' ({values})' if values else ''}: {words}", vectors, layout


def _transfer_formula(transfer: State) -> tuple[str, dict[str, np.ndarray]]:
    half = transfer["window"].shape[1] // 2
    words = (
        f"transfer: d = x - centre. Then x = level + the sum of window_k * d at k - {half + 1} channels further on, "
        "where an end's value stands in for those beyond it."
    )
    vectors = {"centre": transfer["centre"], "level": transfer["level"]} | named_columns("window", transfer["window"])
    if "into" in transfer:
        words += " For each k, add sum(d * into_k) * out_k."
        vectors |= named_columns("into", transfer["into"]) | named_columns("out", transfer["out"].T)
    return words, vectors
