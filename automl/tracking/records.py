"""What the search sends to the process that writes to MLflow, and what that answers."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from automl.tracking.links import TrialsLink

_LONGEST_KEY, _LONGEST_VALUE = 240, 500


class MetricPoint(NamedTuple):
    key: str
    value: float
    step: int = 0


@dataclass(frozen=True, kw_only=True)
class SearchBegun:
    name: str
    parameters: dict[str, str]


@dataclass(frozen=True, kw_only=True)
class TrialRun:
    """A child run."""

    name: str
    status: str
    """One of MLflow's: FINISHED, FAILED or KILLED."""
    started_ms: int
    ended_ms: int
    tags: dict[str, str]
    parameters: dict[str, str]
    metrics: list[MetricPoint]
    search_metrics: list[MetricPoint] = field(default_factory=list)
    """For the parent run."""
    search_texts: dict[str, str] = field(default_factory=dict)
    """Files for the parent run, by name. The latest of each is kept."""


@dataclass(frozen=True, kw_only=True)
class SearchEnded:
    metrics: list[MetricPoint]
    files: list[Path]


Message = SearchBegun | TrialRun | SearchEnded


@dataclass(frozen=True)
class Receipt:
    written: int = 0
    refused: int = 0
    """How many messages the store will never take."""
    trouble: str | None = None
    link: TrialsLink | None = None
    """Once the search has its run."""


def flatten(value: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield the leaves of nested dicts and lists, each under its dotted path."""
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from flatten(item, f"{prefix}{key}.")
    else:
        # MLflow refuses most punctuation in keys, and users' target names end up there.
        yield re.sub(r"[^\w. -]", "_", prefix[:-1]).replace("..", "._")[:_LONGEST_KEY], value


def as_parameters(value: Any) -> dict[str, str]:
    return {key: str(item)[:_LONGEST_VALUE] for key, item in flatten(value)}


def as_metrics(value: Any) -> list[MetricPoint]:
    return [MetricPoint(key, item) for key, item in dict(flatten(value)).items()]
