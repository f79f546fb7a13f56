"""Find the installed plugins."""

import sys
import types
from collections.abc import Container, Iterator
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

import pluggy

from automl.errors import UserError, choose
from automl.plugin import hooks
from automl.plugin.records import PluginRecord, Reader

KINDS = ("reader", "transform", "base", "strategy", "block", "driver")


@dataclass(frozen=True)
class Entry:
    record: Any
    package: str


def _namespace(kind: str) -> str:
    return "model" if kind in ("base", "strategy") else kind


def plugins_in(value: Any, among: Container[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    """Yield the kind and name of each of these plugins that a candidate uses, at any depth."""
    if isinstance(value, dict):
        named = ((kind, str(value.get(kind))) for kind in ("model", "transform", "block"))
        yield from (key for key in named if key in among)
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from plugins_in(item, among)


class Registry:
    def __init__(self) -> None:
        self.entries: dict[tuple[str, str], Entry] = {}
        self.problems: list[str] = []
        self.files: dict[str, str] = {}
        """The source of plugins given as files, which travels to the workers."""

    def add(self, plugin: object, package: str) -> list[PluginRecord]:
        """Register a module's hooks. Each has a manager to itself, so that its faults stay its own."""
        manager = pluggy.PluginManager("automl")
        manager.add_hookspecs(hooks)
        manager.register(plugin)
        manager.check_pending()
        records = []
        for kind in KINDS:
            for answer in getattr(manager.hook, f"automl_{kind}")():
                for record in answer if isinstance(answer, list | tuple) else [answer]:
                    if not isinstance(record, PluginRecord) or record.kind != kind:
                        raise TypeError(f"automl_{kind} returned {type(record).__name__}, not a {kind.title()}")
                    records.append(record)
        for record in records:
            taken = self.entries.setdefault((_namespace(record.kind), record.name), Entry(record, package))
            if taken.package != package:
                self.problems.append(
                    f"Both {taken.package} and {package} have a {record.kind} named '{record.name}'. "
                    f"The one from {package} is not loaded: rename it."
                )
        return records

    def add_file(self, path: str | Path) -> list[PluginRecord]:
        try:
            source = Path(path).read_text(encoding="utf-8-sig")
        except (OSError, UnicodeError) as error:
            raise UserError(f"The plugin file {path} cannot be read: {error}") from error
        return self.add_source(Path(path).name, source)

    def add_source(self, name: str, source: str) -> list[PluginRecord]:
        module = types.ModuleType(f"automl_plugin_file_{Path(name).stem}")
        sys.modules[module.__name__] = module
        try:
            exec(compile(source, name, "exec"), module.__dict__)
            self.entries = {key: entry for key, entry in self.entries.items() if entry.package != name}
            records = self.add(module, name)
        except Exception as error:
            raise UserError(f"The plugin file {name} is broken: {type(error).__name__}: {error}") from error
        if not records:
            raise UserError(f"The plugin file {name} registers nothing: it needs a function marked @hookimpl.")
        self.files[name] = source
        return records

    def of(self, kind: str) -> dict[str, Any]:
        """Records by name. Bases and strategies are both of the kind `model`."""
        return {name: entry.record for (space, name), entry in self.entries.items() if space == kind}

    def get(self, kind: str, name: str) -> Any:
        entry = self.entries.get((kind, name)) or self.entries[kind, choose(name, list(self.of(kind)), kind)]
        return entry.record

    def readers(self) -> list[Reader]:
        return list(self.of("reader").values())

    def catalogue(self) -> dict[str, dict[str, Any]]:
        return {kind: self.of(kind) for kind in ("model", "transform", "block")}


@cache
def registry() -> Registry:
    found = Registry()
    # pluggy's own loader stops at the first broken import and hides repeated names.
    points = [(point.dist.name if point.dist else point.name, point) for point in entry_points(group="automl")]
    for package, point in sorted(points, key=lambda pair: (pair[0] != "automl-spectra", pair[0], pair[1].name)):
        try:
            found.add(point.load(), package)
        except (Exception, SystemExit) as error:
            found.problems.append(f"The plugin '{point.name}' of {package} is broken: {type(error).__name__}: {error}")
    return found


def plugin_named(kind: str, name: str) -> Any:
    """Return the record of a `model`, `transform`, `block`, `driver` or `reader`."""
    return registry().get(kind, name)
