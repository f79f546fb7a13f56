"""Look inside a fitted model, for the report."""

from typing import Any


def describe_fit(candidate: Any, fitted: Any, data: Any) -> dict[str, Any]:
    return {}
