"""A fitted calibration. It predicts without the engine."""

import importlib
import json
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from automl.data.inputs import Inputs
from automl.data.layout import Layout
from automl.data.sources import Sources, as_paths, read_sources
from automl.data.table import ReadOptions, Table, from_array, from_frame
from automl.data.units import SpectrumUnits
from automl.errors import ResultWarning, UserError
from automl.fitting.arrays import zeros_for
from automl.fitting.classes import softmax
from automl.fitting.folding import folded
from automl.model import archive, intervals
from automl.model.batches import SharedSteps, in_batches
from automl.model.domain import check
from automl.model.gathering import gather
from automl.model.predictions import prediction_columns
from automl.model.recipe import Recipe
from automl.model.standardise import standardise
from automl.model.summary import Estimate, Summary
from automl.plugin.records import State
from automl.plugin.registry import plugins_in, registry
from automl.space.nodes import Candidate
from automl.wording import counted

# An array is backwards if turning it round brings it this many times nearer to the calibration's mean spectrum.
_BACKWARDS = 5


@dataclass
class Member:
    candidate: Candidate
    columns: list[int]
    """The outputs that it was fitted to."""
    weights: np.ndarray
    """Its share of each of them."""
    fitted: State = field(default_factory=dict)

    def weight_for(self, target: int) -> float:
        return float(self.weights[self.columns.index(target)]) if target in self.columns else 0.0


class Blended(NamedTuple):
    values: np.ndarray
    """Class probabilities, or predictions before they are kept within bounds."""
    spreads: np.ndarray
    """The weighted standard deviation of the members' outputs."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Assessment:
    """Predictions, with all that is known of their worth."""

    outputs: np.ndarray
    limits: tuple[np.ndarray, np.ndarray] | None
    """The low and the high ends of the 90% intervals. Classes have none."""
    doubts: check.Doubts

    @classmethod
    def joined(cls, parts: Sequence["Assessment"]) -> "Assessment":
        ends = [part.limits for part in parts if part.limits]
        ratios = {why: np.concatenate([part.doubts.ratios[why] for part in parts]) for why in parts[0].doubts.ratios}
        return cls(
            outputs=np.vstack([part.outputs for part in parts]),
            limits=(np.vstack([low for low, _ in ends]), np.vstack([high for _, high in ends])) if ends else None,
            doubts=check.Doubts(ratios),
        )


@dataclass(eq=False, repr=False)
class Calibration:
    targets: list[str]
    classes: list[str] | None
    inputs: Inputs
    members: list[Member]
    domain: State
    half_widths: np.ndarray | None
    """For each target, half the width of a typical 90% interval."""
    summary: Summary
    """What summary.json holds, the error estimate among it."""
    recipe: Recipe
    seen: np.ndarray
    """Digests of the training spectra."""
    transfers: list[State] = field(default_factory=list)
    """Corrections for other instruments, the latest first."""
    widths: list[State] | None = None
    """For each target, how its interval's width varies. In format 1 it does not."""
    bounds: np.ndarray | None = None
    """For each target, the least and the greatest value that is ever predicted."""
    importance: State | None = None
    """How much each band of the spectrum moves each output. Format 1 has none."""
    held_out: list[State] | None = None
    """For each target, some held-out rows: their `reference`, `errors` and `samples`. A search or a refit adds the
    places of the target's `members`, their `weights` and their `member_errors`."""

    def __repr__(self) -> str:
        return f"<Calibration {self.name} of {', '.join(self.targets)}: {counted(len(self.members), 'member')}>"

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if name == "members":
            # What was prepared from the old members must not predict for the new ones.
            vars(self).pop("_members", None)

    def _repr_html_(self) -> str:
        # The views are built on this package, so they are found only when a notebook asks.
        return importlib.import_module("automl.report.notebook").model_html(self)

    @property
    def layout(self) -> Layout:
        extras = len(self.inputs.extra_names)
        shape = self.recipe.shape and (self.recipe.shape[0], self.recipe.shape[1])
        return Layout(self.inputs.axis, self.recipe.ordered, shape, extras=extras)

    @property
    def name(self) -> str:
        return self.summary["model"]

    @property
    def estimate(self) -> dict[str, Estimate]:
        return self.summary["estimate"]

    def predict(self, data: Any, resample: bool = False) -> np.ndarray:
        """Labels, or values: shape (rows,) for one target, else (rows, targets). Takes an array, a frame or a path."""
        outputs = self.outputs(self.inputs.matrix(self.table(data, resample=resample), resample))
        if self.classes is not None:
            return self._typed(np.array(self.classes))[outputs.argmax(axis=1)]
        return outputs[:, 0] if len(self.targets) == 1 else outputs

    def predict_proba(self, data: Any, resample: bool = False) -> np.ndarray:
        """A column for each of `classes`."""
        if self.classes is None:
            raise UserError("A regression model has no class probabilities.")
        return self.outputs(self.inputs.matrix(self.table(data, resample=resample), resample))

    def predict_frame(self, data: Any, **options: Any) -> Any:
        """The table that `automl predict` writes, as a data frame. Takes that command's options."""
        import pandas as pd

        index = data.index if isinstance(data, pd.DataFrame) and not options.get("average") else None
        reading = {name: options[name] for name in ("id", "resample", "keep_going") if name in options}
        columns = prediction_columns(self, self.table(data, **reading), **options)
        if self.recipe.label_kind and "" not in (labels := columns.get(self.targets[0], [""])):
            columns[self.targets[0]] = self._typed(np.asarray(labels))
        return pd.DataFrame(columns, index=index)

    def _typed(self, labels: np.ndarray) -> np.ndarray:
        """Labels that Python gave as numbers or booleans, as such again."""
        kind = self.recipe.label_kind
        return labels == "True" if kind == "b" else labels.astype(float if kind == "f" else int) if kind else labels

    def table(self, data: Any, *, id: str | None = None, resample: bool = False, keep_going: bool = False) -> Table:
        """Return what a Python caller gave as a table, and warn of spectra that are converted or files not read."""
        if paths := as_paths(data):
            options = ReadOptions(keep_going=keep_going, odd_values=self.recipe.odd_values)
            sources = read_sources(paths, registry().readers(), options, id_name=id)
        elif isinstance(data, Table):
            sources = Sources([data], single=True)
        else:
            sources = Sources([from_frame(data) if hasattr(data, "columns") else self.array_table(data)], single=True)
        table, changes = gather(self, sources, id=id, resample=resample, keep_going=keep_going)
        for change in changes:
            warnings.warn(change, ResultWarning, stacklevel=3)
        return table

    def as_trained(self, table: Table) -> Table:
        """Return the table with the search's word on odd values, unless it has its own."""
        return table if table.odd_values else replace(table, odd_values=self.recipe.odd_values)

    def array_table(self, data: Any) -> Table:
        """An array's channels are in the order of the training file."""
        rows, used = from_array(data).spectra, self.inputs.axis
        axis = used if self.recipe.array_axis is None else self.recipe.array_axis
        if rows.shape[1] != len(axis):
            axis = axis[np.isin(axis, used)]
        if rows.shape[1] != len(axis) or self.inputs.features:
            more = ", and its features by name" if self.inputs.features else ""
            raise UserError(f"The array has {rows.shape[1]} columns; the model needs {len(axis)} channels{more}.")
        if self.inputs.names:
            columns = {name: list(map(str, cells)) for name, cells in zip(self.inputs.names, rows.T, strict=True)}
            return Table(rows[:, :0], np.empty(0), columns, marks=dict.fromkeys(columns, "."))
        self._refuse_backwards(rows, axis)
        return Table(rows, axis)

    def _refuse_backwards(self, rows: np.ndarray, axis: np.ndarray) -> None:
        if not (self.recipe.ordered and len(rows)):
            return
        mean, centre = np.median(rows[:1000], axis=0), self.domain["mean"] * self.domain["scale"]
        forwards, backwards = (
            np.std(self.inputs.extract(Table(values[None], axis))[0] - centre) for values in (mean, mean[::-1])
        )
        if _BACKWARDS * backwards < min(forwards, np.std(centre)):
            raise UserError(
                f"The array seems to run backwards: the model takes channels from {axis[0]:g} to {axis[-1]:g}, "
                "as it was trained. Pass array[:, ::-1], or a data frame with the axis as its headings."
            )

    def outputs(self, x: np.ndarray) -> np.ndarray:
        """Return values or class probabilities for a checked input matrix."""
        return self.bounded(self.blend(x).values)

    def bounded(self, values: np.ndarray) -> np.ndarray:
        return values if self.bounds is None else np.clip(values, *self.bounds.T)

    def blend(self, x: np.ndarray) -> Blended:
        parts = in_batches(self._blend, x, self._members.rows_at_once)
        return Blended(*(np.concatenate(own) for own in zip(*parts, strict=True)))

    def _blend(self, x: np.ndarray) -> Blended:
        width, found = len(self.classes or self.targets), self._members.outputs(self.standardised(x))
        found = found if self.classes is None else list(map(softmax, found))
        values, spreads = zeros_for(x, width), zeros_for(x, width)
        for member, own in zip(self.members, found, strict=True):
            values[:, member.columns] += member.weights * own
        for member, own in zip(self.members, found, strict=True):
            spreads[:, member.columns] += member.weights * (own - values[:, member.columns]) ** 2
        for transfer in reversed(self.transfers):
            values = values * transfer["slope"] + transfer["bias"]
        return Blended(values, np.sqrt(spreads))

    def assess(self, x: np.ndarray) -> Assessment:
        """Predict the rows of a checked input matrix, with their intervals and doubts."""
        return Assessment.joined(in_batches(self.assess_at_once, x, self._members.rows_at_once))

    def assess_at_once(self, x: np.ndarray) -> Assessment:
        """`x` is in double precision. An export traces this."""
        (values, spreads), ratios = self._blend(x), check.spectral_ratios(self.domain, x)
        doubts = check.doubts_about_spectra(self.domain, x, ratios)
        if self.half_widths is None:
            doubts |= check.doubts_about_class(self.domain, self.standardised(x), values)
            return Assessment(outputs=values, limits=None, doubts=check.Doubts(doubts))
        doubts |= check.doubts_about_values(self.domain, values, spreads, self.targets)
        outputs, half = self.bounded(values), zeros_for(x, 1) + self.half_widths
        for column, shape in enumerate(self.widths or ()):
            signs = check.signs(self.domain, ratios, column, level=outputs[:, column], spread=spreads[:, column])
            half[:, column] *= intervals.relative_widths(shape, signs)
        limits = self.bounded(outputs - half), self.bounded(outputs + half)
        return Assessment(outputs=outputs, limits=limits, doubts=check.Doubts(doubts))

    def standardised(self, x: np.ndarray) -> np.ndarray:
        """Spectra as the instrument of the calibration would have measured them."""
        for transfer in self.transfers:
            x = standardise(transfer, x)
        return x

    @cached_property
    def _members(self) -> SharedSteps:
        return SharedSteps([folded(member.fitted, len(self.domain["mean"])) for member in self.members])

    def plugins(self) -> list[dict[str, Any]]:
        used = {key for member in self.members for key in plugins_in(member.candidate, among=registry().entries)}
        return [
            {"kind": kind, "name": name, "package": entry.package, "version": entry.record.version}
            for kind, name in sorted(used)
            if (entry := registry().entries[kind, name])
        ]

    def save(self, path: str | Path) -> None:
        content = {item.name: getattr(self, item.name) for item in fields(self)}
        # Users' column names are never keys here, where a leading _ has a meaning.
        content["inputs"] = vars(self.inputs) | {"features": list(self.inputs.features.items())}
        content["inputs"]["units"] = vars(self.inputs.units)
        content["summary"] = {"json": json.dumps(self.summary)}
        content["recipe"] = vars(self.recipe)
        content["members"] = [vars(member) for member in self.members]
        archive.write(Path(path), content | {"plugins": self.plugins()})

    @classmethod
    def load(cls, path: str | Path) -> "Calibration":
        """`path` is a model file, or the folder of a search."""
        path = Path(path) / "model.automl" if Path(path).is_dir() else Path(path)
        content = archive.read(path)
        for plugin in content.pop("plugins"):
            _require(path, **plugin)
        units = SpectrumUnits(**content["inputs"].get("units", {}))  # format 1 has none
        inputs = Inputs(**content["inputs"] | {"features": dict(content["inputs"]["features"]), "units": units})
        members = [Member(**member) for member in content["members"]]
        summary = json.loads(content["summary"]["json"])
        summary.setdefault("warnings", [])  # format 1 has none
        content.update(inputs=inputs, members=members, summary=summary, recipe=Recipe(**content["recipe"]))
        return cls(**content)


def _require(path: Path, kind: str, name: str, package: str, version: int) -> None:
    entry = registry().entries.get((kind, name))
    if entry is None:
        remedy = f"give --plugin {package}" if package.endswith(".py") else f"install the package {package}"
        raise UserError(f"{path.name} needs the {kind} plugin '{name}': {remedy}.")
    if entry.record.version < version:
        raise UserError(f"{path.name} was saved by a newer version of the plugin '{name}': upgrade {package}.")
