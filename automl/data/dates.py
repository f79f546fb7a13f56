"""Put rows in the order of their dates."""

import re
import warnings

import numpy as np

from automl.data.roles import roles
from automl.data.table import Table
from automl.errors import UserError

_DAY_AND_MONTH = re.compile(r"\s*(\d{1,2})([-/.])(\d{1,2})\2\d{2,4}")
_TIME_ALONE = re.compile(r"\s*\d{1,2}:\d\d")
_MONTHS = 12
# A spreadsheet that has lost a date's format shows its count of days. These are the years 1982 to 2064.
_SERIAL, _DAY_ZERO = re.compile(r"[345]\d{4}([.,]\d+)?"), "1899-12-30"


def date_column(table: Table) -> str | None:
    dated = (name for name, role in roles(table).items() if role == "date")
    return next((name for name in dated if not all(map(_TIME_ALONE.match, table.columns[name]))), None)


def read_dates(cells: list[str], column: str) -> np.ndarray | None:
    """Return None unless every cell is a date. Day and month may come in either order, if that is clear."""
    import pandas as pd

    if all(map(_SERIAL.fullmatch, cells)):
        days = [float(cell.replace(",", ".")) for cell in cells]
        return pd.to_datetime(days, unit="D", origin=_DAY_ZERO).round("s").to_numpy()
    readings = []
    for day_first in _possible_orders(cells):
        with warnings.catch_warnings(action="ignore"):
            dates = pd.to_datetime(cells, format="mixed", dayfirst=day_first, errors="coerce", utc=True)
        if not dates.isna().any():
            readings.append(dates.tz_localize(None).to_numpy())
    if len({np.argsort(dates, kind="stable").tobytes() for dates in readings}) > 1:
        # A log is most likely kept in order.
        readings = [dates for dates in readings if (dates[1:] >= dates[:-1]).all()]
        if not readings:
            raise UserError(
                f"In the column '{column}', '{cells[0]}' may have the day or the month first, and the rows' order "
                "depends on it. Write dates like 2026-03-31."
            )
    return readings[0] if readings else None


def _possible_orders(cells: list[str]) -> list[bool]:
    """Return True if the day can be first, and False if the month can."""
    parts = [found for cell in cells if (found := _DAY_AND_MONTH.match(cell))]
    if not parts:
        return [False]
    day_first = all(int(found[3]) <= _MONTHS for found in parts)
    month_first = all(int(found[1]) <= _MONTHS and found[2] != "." for found in parts)
    return [True] * day_first + [False] * month_first
