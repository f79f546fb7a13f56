"""Read the YAML form of a search space."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from importlib import resources
from pathlib import Path
from typing import Any

import yaml

from automl.errors import UserError, choose
from automl.space.nodes import (
    AUTO,
    Blocks,
    Candidate,
    Choice,
    Fixed,
    Float,
    Int,
    Layers,
    Node,
    Option,
    Parameter,
    Pick,
    Problem,
    Slot,
    Steps,
    Swept,
)
from automl.space.walk import DeadEnd, Space, identity

Catalogue = Mapping[str, Mapping[str, Any]]
"""Plugin records by name, under "model", "transform" and "block"."""

_KEYS = (
    "extends",
    "summary",
    "only",
    "models",
    "transforms",
    "blocks",
    "baseline",
    "portfolio",
    "blend",
    "driver",
    "anchors",
)
_PRESETS = resources.files("automl_spaces")


@dataclass(frozen=True)
class Preset:
    space: Space
    baseline: Candidate
    blend: bool
    driver: Mapping[str, Any]
    """Settings for drivers, by driver name."""
    own_files: list[dict[str, Any]]
    """What the user's YAML files say, as opposed to the presets that they extend."""
    earlier: Sequence[Candidate] = ()
    """Candidates at the head of the portfolio that an earlier search of the same samples found."""

    def starting_with(self, candidates: Sequence[Candidate]) -> "Preset":
        legal = [candidate for candidate in candidates if candidate["model"] in self.space.families()]
        portfolio = {identity(candidate): candidate for candidate in (*legal, *self.space.portfolio)}
        earlier = [candidate for candidate in legal if candidate not in self.space.portfolio]
        return replace(self, space=replace(self.space, portfolio=tuple(portfolio.values())), earlier=earlier)

    def start_driver(self, record: Any, seed: int) -> Any:
        path = f"driver.{record.name}"
        values = {name: parameter.default for name, parameter in record.parameters.items()}
        for key, value in _of_type(self.driver.get(record.name) or {}, dict, path).items():
            name = choose(key, list(values), f"key at {path}:")
            values[name] = _value(record.parameters[name], value, f"{path}.{name}")
        return record.start(self.space, seed, **values)


def preset_names() -> list[str]:
    files = (file.name for file in _PRESETS.iterdir())
    return sorted(name.removesuffix(".yaml") for name in files if name.endswith(".yaml") and name[0] != "_")


def load_preset(source: str | Path, catalogue: Catalogue, problem: Problem) -> Preset:
    try:
        own_files: list[dict[str, Any]] = []
        settings = _read("_common", (), own_files) | _read(str(source), (), own_files)
        if "models" not in settings:
            raise UserError("It needs 'models' or 'extends'.")
        searched = _Compiler(catalogue, settings, search=True)
        root = searched.pick(settings["models"], "model", "models")
        if "only" in settings:
            kept = searched.pick(_of_type(settings["only"], list, "only"), "model", "only").options
            root = Pick(root.key, {name: root.options.get(name, option) for name, option in kept.items()})
        listed = _Compiler(catalogue, settings, search=False)
        portfolio = {
            identity(candidate): candidate
            for place, entry in enumerate(_of_type(settings.get("portfolio") or [], list, "portfolio"))
            for candidate in listed.expand(entry, problem, f"portfolio[{place}]")
            if candidate["model"] in root.options
        }
        space = Space(root, problem, tuple(portfolio.values()))
        next(space.grid(), None) or space.build(lambda decision: getattr(decision.domain, "default", None))
        baseline = listed.expand({"models": settings["baseline"]}, problem, "baseline")[0]
        drivers = _of_type(settings.get("driver", {}), dict, "driver")
        return Preset(space, baseline, _of_type(settings["blend"], bool, "blend"), drivers, own_files)
    except DeadEnd as error:
        raise UserError(f"Search space {source}: {error}. Check its size, --ordered and --shape.") from error
    except UserError as error:
        raise UserError(f"Search space {source}: {error}") from error


def _read(source: str, children: tuple[str, ...], own_files: list[dict[str, Any]]) -> dict[str, Any]:
    """Return a space's settings with those that it inherits, and add what each user's file says to `own_files`."""
    if source in children:
        raise UserError(f"'{source}' extends itself.")
    path = Path(source)
    is_file = path.suffix.lower() in (".yaml", ".yml") or path.is_file()
    try:
        name = source if is_file or source[:1] == "_" else choose(source, preset_names(), "preset")
        loaded = yaml.safe_load((path if is_file else _PRESETS / f"{name}.yaml").read_bytes())
    except (OSError, yaml.YAMLError) as error:
        raise UserError(f"It cannot be read: {error}") from error
    own = {choose(key, _KEYS, "top-level key"): value for key, value in _of_type(loaded, dict, "the file").items()}
    if is_file:
        own_files.append({key: own[key] for key in sorted(own) if key not in ("summary", "anchors")})
    if "extends" not in own:
        return own
    parent = str(own["extends"])
    inherited = _read(str(path.parent / parent) if Path(parent).suffix else parent, (*children, source), own_files)
    if own.keys() & {"models", "transforms", "blocks"}:
        # The parent's fixed candidates would ignore what has just been narrowed.
        inherited.pop("portfolio", None)
    if "models" in own:
        inherited.pop("only", None)
    return inherited | own


def _of_type(value: Any, kind: type, path: str) -> Any:
    if not isinstance(value, kind):
        wanted = {dict: "a mapping of keys to values", list: "a list", bool: "true or false"}[kind]
        raise UserError(f"{path} should be {wanted}, not {value!r}.")
    return value


@dataclass(frozen=True)
class _Compiler:
    """Without `search`, whatever the YAML leaves out takes its default instead of its range."""

    catalogue: Catalogue
    settings: Mapping[str, Any]
    search: bool

    def expand(self, entry: Any, problem: Problem, path: str) -> list[Candidate]:
        keys = ("models", "views", "min_rows", "max_rows", "task", "form", "ratios")
        entry = {choose(key, keys, f"key at {path}:"): value for key, value in _of_type(entry, dict, path).items()}
        task = "classification" if problem.classes else "regression"
        found: list[Candidate] = []
        for view in _of_type(entry.get("views", [[]]), list, f"{path}.views"):
            models = entry.get("models")
            for model in models if isinstance(models, list) else [models]:
                found += Space(self.pick(model, "model", f"{path}.models", view), problem).grid()
        wanted = entry.get("min_rows", 0) <= problem.rows <= entry.get("max_rows", math.inf)
        facts = {"task": task, "form": problem.form, "ratios": problem.ratios}
        return found if wanted and all(entry.get(key, fact) == fact for key, fact in facts.items()) else []

    def pick(self, spec: Any, kind: str, path: str, view: Any = None, slot: Slot | None = None) -> Pick:
        records = dict(self.catalogue[kind])
        if slot:
            records = {
                name: record
                for name, record in records.items()
                if record.kind == "base" and (record.linear or not slot.linear)
            }
        wanted: dict[str, Any] = {}
        for item in spec if isinstance(spec, list) else [spec]:
            wanted |= item if isinstance(item, dict) else {item: None}
        if "*" in wanted:
            del wanted["*"]
            wanted |= {name: None for name in records if name not in wanted}
        options: dict[str, Option | None] = {}
        for name, overrides in wanted.items():
            if kind != "model" and name in (None, "none"):
                options["none"] = None
            elif overrides is not False:
                name = choose(name, list(records), f"{kind} at {path}:")
                options[name] = self._option(records[name], overrides, kind, f"{path}.{name}", view)
        if not options:
            raise UserError(f"{path} is empty.")
        return Pick(kind, options)

    def _option(self, record: Any, overrides: Any, kind: str, path: str, view: Any) -> Option:
        names = [*record.parameters, *(["transforms"] if kind == "model" else [])]
        overrides = _of_type({} if overrides is None else overrides, dict, path)
        given = {choose(key, names, f"key at {path}:"): value for key, value in overrides.items()}
        nodes: dict[str, Node] = {}
        if kind == "model":
            if view is None:
                view = self.settings["transforms"] if self.search else []
            nodes["transforms"] = self._steps(given.get("transforms", view), "transform", f"{path}.transforms")
        for name, parameter in record.parameters.items():
            nodes[name] = self._parameter(parameter, given.get(name), f"{path}.{name}")
        return Option(record, nodes)

    def _steps(self, spec: Any, kind: str, path: str) -> Steps:
        steps = _of_type(spec or [], list, path)
        return Steps([self.pick(step, kind, f"{path}[{place}]") for place, step in enumerate(steps)])

    def _parameter(self, parameter: Parameter, spec: Any, path: str) -> Node:
        if isinstance(parameter, Slot):
            return self.pick(spec or ("*" if self.search else parameter.default), "model", path, [], parameter)
        if isinstance(parameter, Blocks):
            return self._blocks(spec or (self.settings["blocks"] if self.search else [parameter.default]), path)
        if spec is None:
            return parameter if self.search and not isinstance(parameter, Swept) else Fixed(parameter.default)
        if isinstance(spec, dict):
            return _range(parameter, spec, path)
        if isinstance(spec, list):
            if not spec:
                raise UserError(f"{path} is an empty list.")
            return Choice([_value(parameter, value, path) for value in spec])
        return Fixed(_value(parameter, spec, path))

    def _blocks(self, spec: Any, path: str) -> Node:
        if not isinstance(spec, dict):
            return self._steps(spec, "block", path)
        given = {choose(key, ("each", "depth"), f"key at {path}:"): value for key, value in spec.items()}
        depth = given.get("depth", {"low": 1, "high": 4})
        ends = depth if isinstance(depth, dict) else {"low": depth, "high": depth}
        limits = _range(Int(1, 4, 1), ends, f"{path}.depth")
        assert isinstance(limits, Int)
        return Layers(self.pick(given.get("each", "*"), "block", f"{path}.each"), limits)


def _is_whole(parameter: Parameter) -> bool:
    if isinstance(parameter, Swept):
        return parameter.whole
    return not isinstance(parameter, Float) and all(type(v) is int for v in getattr(parameter, "options", [1]))


def _value(parameter: Parameter, value: Any, path: str) -> Any:
    """Ranges say where to search, not what is legal, so a number may lie outside them."""
    examples: list[Any] = list(parameter.options) if isinstance(parameter, Choice) else [parameter.default]
    if isinstance(parameter, Swept):
        if value == AUTO:
            return value
    elif isinstance(examples[0], bool):
        return _of_type(value, bool, path)
    elif isinstance(examples[0], str):
        return value if isinstance(parameter, Fixed) else choose(value, examples, f"value at {path}:")
    elif isinstance(parameter, Fixed) and not isinstance(parameter.default, int | float):
        return value
    whole = _is_whole(parameter) and not isinstance(parameter.default, float)
    try:
        # YAML reads 1e-3 as text.
        number = float(value)
    except (TypeError, ValueError):
        number = math.nan
    if not math.isfinite(number) or isinstance(value, bool) or (whole and number % 1):
        raise UserError(f"{path} should be a {'whole ' if whole else ''}number, not {value!r}.")
    lowest = (
        parameter.low if isinstance(parameter, Float | Int) else 1 if isinstance(parameter, Swept) else min(examples)
    )
    if (number <= 0 < lowest) or (number < 0 <= lowest and not isinstance(parameter, Fixed)):
        raise UserError(f"{path} should be {'above 0' if lowest else '0 or more'}, not {value!r}.")
    return int(number) if whole or (number % 1 == 0 and isinstance(parameter, Choice)) else number


def _range(parameter: Parameter, spec: dict[str, Any], path: str) -> Float | Int:
    given = {choose(key, ("low", "high", "log", "step"), f"key at {path}:"): value for key, value in spec.items()}
    if not given.keys() >= {"low", "high"}:
        raise UserError(f"{path} is a range, so it needs 'low' and 'high'.")
    low, high = (_value(parameter, given[end], f"{path}.{end}") for end in ("low", "high"))
    log = _of_type(given.get("log", False), bool, f"{path}.log")
    if isinstance(low, str) or isinstance(high, str) or low > high or (log and low <= 0):
        raise UserError(f"{path} needs numbers with low <= high, and low above 0 if it is a log range.")
    default = min(max(parameter.default, low), high) if isinstance(parameter, Float | Int) else low
    if isinstance(low, int) and isinstance(high, int):
        step = 1 if log else _value(Int(1, 1, 1), given.get("step", 1), f"{path}.step")
        return Int(low, high, low + int(default - low) // step * step, log, step)
    return Float(low, high, default, log)
