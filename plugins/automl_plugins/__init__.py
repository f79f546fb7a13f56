"""The built-in plugins. They register through the same entry point group and hooks as any other."""

import importlib
import pkgutil

from automl.plugin import hookimpl


def _records(folder: str) -> list[object]:
    """The `PLUGIN` of each module in a folder."""
    package = importlib.import_module(f"{__name__}.{folder}")
    names = [module.name for module in pkgutil.iter_modules(package.__path__) if not module.name.startswith("_")]
    return [importlib.import_module(f"{package.__name__}.{name}").PLUGIN for name in names]


@hookimpl
def automl_reader() -> list[object]:
    return _records("readers")


@hookimpl
def automl_transform() -> list[object]:
    return _records("transforms")


@hookimpl
def automl_base() -> list[object]:
    return _records("bases")


@hookimpl
def automl_strategy() -> list[object]:
    return _records("strategies")


@hookimpl
def automl_block() -> list[object]:
    return _records("blocks")


@hookimpl
def automl_driver() -> list[object]:
    return _records("drivers")
