"""Short names for candidates."""

from itertools import groupby
from typing import Any

from automl.space.nodes import AUTO, Candidate


def _value(value: Any) -> str:
    return f"{value:.3g}" if isinstance(value, float) else str(value)


def _call(record: dict[str, Any], key: str, most: int) -> str:
    words = []
    for name, value in record.items():
        if name in (key, "transforms", "temperature") or value in (AUTO, None):
            continue
        if isinstance(value, dict) and "model" in value:
            words.append(f"[{label(value)}]")
        elif isinstance(value, list) and value and isinstance(value[0], dict) and "block" in value[0]:
            runs = [(text, len(list(same))) for text, same in groupby(_call(block, "block", 1) for block in value)]
            words.append(" > ".join(text if count == 1 else f"{count} × {text}" for text, count in runs))
        elif most:
            words.append(f"{name}={_value(value)}")
            most -= 1
    return f"{record[key]}({', '.join(words)})" if words else record[key]


def label(candidate: Candidate) -> str:
    """The transforms, then the model with its leading parameters."""
    return " > ".join(
        [*(_call(step, "transform", 2) for step in candidate["transforms"]), _call(candidate, "model", 3)]
    )
