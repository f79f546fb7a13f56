"""Tell ids, dates, flags and codes from the columns that could be targets."""

import re
from collections import Counter

import numpy as np

from automl.data.cells import MISSING, to_numbers
from automl.data.table import Table
from automl.errors import UserError, listing

_THING = "sample|specimen|probe|echantillon|muestra"
_SAMPLE_ID = re.compile(rf"(({_THING}|lab) ?)?(id|name|no|nr|num|number)|({_THING})s?( ?code)?")
_OTHER_ID = re.compile(r"(.* )?(id|index|row|file|filename|barcode|uuid)|unnamed.*|#")
_BATCH_WORD = "batch|lot|season|year|week|day|site|study|campaign|instrument|spectrometer|operator|plate|pop|run"
_BATCH = re.compile(rf"(.* )?({_BATCH_WORD})(id|no|nr|num|number|name|code|#)?( .*)?")
# A lot may be numbered 24.1, which under any other heading is a measurement.
_LOT = re.compile(r"(batch|lot) ?(id|no|nr|num|number|code|#)?")
_CODE = re.compile(r"(.* )?(rep|replicate|repeat|scan|code|fold)( .*)?")
_DATE_NAME = re.compile(r"(.* )?(date|timestamp|datetime)( .*)?")
_DATE = re.compile(r"\d{1,4}([-/.])(\d{1,2}|[A-Za-z]{3,9})\1\d{1,4}([ T].*)?|\d{1,2}:\d\d(:\d\d)?")
_FLAGS = frozenset({"0", "1", "true", "false", "yes", "no", "y", "n", "t", "f"})
_SPLIT = re.compile(r"train(ing)?|test(ing)?|cal(ibration)?|val(id|idation)?( ext)?|tuning|holdout")
_SPLIT_NAME = re.compile(r"(is )?(train|test|split|set|subset|partition)")


def _words(name: str) -> str:
    return re.sub(r"[\s_.:-]+", " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)).casefold().strip()


def role(table: Table, name: str) -> str:
    """One of id, split, date, batch, flag, code, constant, measurement and label."""
    cells = [cell for cell in table.columns[name] if cell.casefold() not in MISSING]
    levels, words = {cell.casefold() for cell in cells}, _words(name)
    # A "name" or a "variety id" with a handful of values names kinds of sample, not samples.
    handful = len(levels) < 10 and len(cells) > 4 * len(levels) and not re.match(f"{_THING}|id$", words)
    if not handful and (_SAMPLE_ID.fullmatch(words) or (_OTHER_ID.fullmatch(words) and not _BATCH.fullmatch(words))):
        return "id"
    if len(levels) < 2:
        return "constant"
    if all(map(_SPLIT.fullmatch, levels)) or (_SPLIT_NAME.fullmatch(words) and len(levels) <= 4):
        return "split"
    if _DATE_NAME.fullmatch(words) or all(map(_DATE.fullmatch, levels)):
        return "date"
    values = to_numbers([cell.removesuffix("%") for cell in cells], table.decimal)
    numbers = values[np.isfinite(values)]
    numeric = len(numbers) > len(cells) / 2
    if numeric and (numbers % 1 != 0).any() and not _LOT.fullmatch(words):
        return "measurement"
    if _BATCH.fullmatch(words):
        return "batch"
    if levels <= _FLAGS:
        return "flag"
    if numeric or _CODE.fullmatch(words):
        return "id" if len(numbers) > 4 and (np.diff(numbers) == 1).all() else "code"
    many = len(levels) >= 15 and max(Counter(cells).values()) <= 6
    return "id" if len(levels) == len(cells) or many else "label"


def roles(table: Table) -> dict[str, str]:
    return {name: role(table, name) for name in table.columns}


def id_column(found: dict[str, str]) -> str | None:
    """The column that names samples, in preference to one that only counts rows."""
    ids = [name for name, kind in found.items() if kind == "id"]
    return min(ids, key=lambda name: (not heading_says_id(name), _counts(name)), default=None)


def heading_says_id(name: str) -> bool:
    """Return whether a heading is like `id`, `name` or `sample`, and not like `cup_id`."""
    return bool(_SAMPLE_ID.fullmatch(_words(name)))


def heading_says_sample(name: str) -> bool:
    return heading_says_id(name) and bool(re.match(_THING, _words(name)))


def _counts(name: str) -> bool:
    return _words(name).startswith(("index", "unnamed", "row", "#"))


def infer_targets(found: dict[str, str], task: str) -> list[str]:
    def of(*kinds: str) -> list[str]:
        return [name for name, kind in found.items() if kind in kinds]

    if task == "regression":
        if of("measurement"):
            return of("measurement")
        choices = of("code")
    else:
        choices = of("label") or of("code", "flag")
    if len(choices) == 1 and not _CODE.fullmatch(_words(choices[0])):
        return choices
    if not found:
        raise UserError("The file has only spectra. Add the lab values as a column, or give --reference FILE.")
    described = listing((f"{name} ({kind})" for name, kind in found.items()), 25)
    raise UserError(f"It is not clear what to predict: give --target. The columns are {described}.")
