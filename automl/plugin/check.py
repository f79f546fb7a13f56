"""The public entry to the conformance checks, which need the layers above this one."""

import importlib
from pathlib import Path

from automl.plugin.records import PluginRecord


def check_plugin(plugin: PluginRecord | str, sample: str | Path | None = None) -> None:
    """Raise AssertionError unless a plugin, given as a record or by name, keeps the contract.

    Checks shapes, seeding, unchanged inputs, and saving and reloading in a fresh process.
    For a reader, `sample` is a file to try it on.
    """
    importlib.import_module("automl.conformance").check(plugin, sample)
