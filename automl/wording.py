"""Counts and figures as a person would write them."""

_DIGITS = 4
_SMALLEST_P = 0.001
_IRREGULAR = {"spectrum": "spectra", "batch": "batches", "class": "classes"}


def counted(count: int, noun: str) -> str:
    """Return "1 row" or "3 rows". Of several words, the last is the one that is counted."""
    if count == 1:
        return f"1 {noun}"
    leading, space, last = noun.rpartition(" ")
    return f"{count} {leading}{space}{_IRREGULAR.get(last, last + 's')}"


def number(value: float | None, digits: int = _DIGITS) -> str:
    """Return a figure to a few significant digits, with an exponent only if it is tiny or huge."""
    if value is None or value != value:
        return "n/a"
    return f"{float(f'{value:.{digits}g}'):.9g}"


def span(low: float, high: float, unit: str) -> str:
    """Return a stretch of an axis, with as many digits as its ends need to differ."""
    digits = next((count for count in range(_DIGITS, 9) if number(low, count) != number(high, count)), None)
    ends = number(low, 6) if digits is None else f"{number(low, digits)}–{number(high, digits)}"
    return f"{ends} {unit}".strip()


def chance(p_value: float) -> str:
    return f"p < {_SMALLEST_P}" if p_value < _SMALLEST_P else f"p = {p_value:.2g}"


def in_a_row(items: list[str]) -> str:
    """Return "a, b and c"."""
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
