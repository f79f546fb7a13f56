"""One hook per kind of plugin. A hook only registers: it returns a record, or a list of them."""

import pluggy

hookimpl = pluggy.HookimplMarker("automl")
_hookspec = pluggy.HookspecMarker("automl")


@_hookspec
def automl_reader() -> object:
    """Return a `Reader`: a file format."""


@_hookspec
def automl_transform() -> object:
    """Return a `Transform`: a preprocessing step."""


@_hookspec
def automl_base() -> object:
    """Return a `Base`: a model that can stand alone or fill a strategy's slot."""


@_hookspec
def automl_strategy() -> object:
    """Return a `Strategy`: a model built from other models."""


@_hookspec
def automl_block() -> object:
    """Return a `Block`: a piece of a network."""


@_hookspec
def automl_driver() -> object:
    """Return a `Driver`: a way to choose the next candidate."""
