"""What the text of a cell or of a column heading means."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from automl.errors import UserError

MISSING = frozenset({"", "na", "nan", "n/a", "#n/a", "null", "none", "-", "."})
_GROUPED = {
    ".": re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?"),
    ",": re.compile(r"[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d+)?"),
}
_SPACES = re.compile(r"(?<=\d)[ \u00a0\u202f'’](?=\d{3}\b)")
_FRACTION = re.compile(r"[-+]?[\d.,]*([.,])\d+([eE][-+]?\d+)?")
_UNIT = r"nm|[uµμ]m|cm\^?[-−]1|cm⁻¹|1/cm|m/z|da|ppm|k?ev"
_HEADING = re.compile(
    rf"(?P<prefix>[^\d-]*?|[^\d]*[^\W\d_]-)(?P<number>-?\d[\d.,]*(?:e[-+]?\d+)?)[ _]*[(\[]?(?:{_UNIT})?[)\]]?",
    re.IGNORECASE,
)


def to_number(cell: str, decimal: str = ".") -> float:
    """The number in a cell, or NaN."""
    text = _SPACES.sub("", cell.strip().replace("−", "-"))
    if _GROUPED[decimal].fullmatch(text):
        text = text.replace("," if decimal == "." else ".", "")
    try:
        return np.nan if "_" in text else float(text.replace(",", "."))
    except ValueError:
        return np.nan


def to_numbers(cells: Sequence[str], decimal: str = ".") -> np.ndarray:
    try:
        if decimal == ".":
            return np.array(cells, dtype=float)
        if "." not in (joined := "\0".join(cells)):
            return np.array(joined.replace(",", ".").split("\0"), dtype=float)
    except ValueError:
        pass
    return np.array([to_number(cell, decimal) for cell in cells])


def decimal_mark(cells: Iterable[str], usual: str | None) -> str:
    """The decimal mark that the cells prove. `usual` settles a table whose numbers all look like 1,234."""
    proof, doubtful = {".": 0, ",": 0}, {}
    for cell in cells:
        text = cell.strip()
        if found := _FRACTION.fullmatch(text):
            mark = found[1]
            other = "," if mark == "." else "."
            if other not in text and _GROUPED[other].fullmatch(text):
                doubtful[mark] = text
            elif text.count(mark) == 1:
                proof[mark] += 1
    if any(proof.values()):
        return max(proof, key=proof.__getitem__)
    if "," not in doubtful:
        return "."
    if usual is None:
        raise UserError(f"'{doubtful[',']}' may hold a decimal comma or thousands: give --decimal , or --decimal .")
    return usual


def spectrum_columns(headings: Sequence[str], decimal: str = ".") -> dict[int, float]:
    """Position and axis value of the longest family of headings like 1100, 1100 nm, X1100 or x1."""
    families: dict[str, dict[int, float]] = defaultdict(dict)
    for position, heading in enumerate(headings):
        found = _HEADING.fullmatch(_SPACES.sub("", heading.strip().replace("−", "-")))
        if found and np.isfinite(value := to_number(found["number"], decimal)):
            families[found["prefix"].casefold()][position] = value
    longest = max(families.values(), key=len, default={})
    return longest if len(longest) >= 2 else {}


def to_text(value: object) -> str:
    """A typed cell as a spreadsheet shows it: 7.0 is 7, and nothing is blank."""
    if value is None or (isinstance(value, float | np.floating) and np.isnan(value)):
        return ""
    if isinstance(value, float | np.floating) and float(value).is_integer() and abs(float(value)) < 1e15:
        return str(int(value))
    return str(value).strip()


def as_literal(text: str) -> str:
    """Text that a spreadsheet will not run as a formula."""
    risky = len(text) > 1 and text[0] in "=+-@\t\r" and np.isnan(to_number(text))
    return "'" + text if risky else text
