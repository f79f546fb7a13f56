"""The functions of `automl`, which the commands are thin over. `automl` itself imports each on first use."""

from contextvars import ContextVar

COMMAND_LINE: ContextVar[str | None] = ContextVar("command line", default=None)
"""The command line sets this to the words that it was given, for the audit trail."""
