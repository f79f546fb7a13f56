"""Eigenvector's DataSet object, as PLS_Toolbox and Solo save it.

Its labels, classes and axis scales are cells indexed by (mode, content or name, set), where mode 0 is the rows.
"""

from typing import Any

import numpy as np

from automl.plugin import SpectrumUnits, UserError, spectrum_columns, to_text
from automl_plugins.readers._arrays import Dimension, Variable


def is_dataset(fields: dict[str, Any]) -> bool:
    data, scales = fields.get("data"), fields.get("axisscale")
    is_matrix = isinstance(data, np.ndarray) and data.ndim == 2 and data.dtype.kind in "fiu"
    return is_matrix and isinstance(scales, np.ndarray) and scales.dtype == object


def dataset_variable(name: str, fields: dict[str, Any]) -> Variable:
    try:
        return Variable(fields["data"], rows=_dimension(fields, 0), columns=_dimension(fields, 1))
    except UserError as error:
        raise UserError(f"The DataSet '{name}' is inconsistent. {error}") from error


def _dimension(fields: dict[str, Any], mode: int) -> Dimension:
    length = fields["data"].shape[mode]
    labels = [(name, _texts(values)) for _, name, values in _sets(fields, "label", mode, length)]
    groups = {name or f"label_{number}": texts for number, (name, texts) in enumerate(labels[1:], 2)}
    for number, name, codes in _sets(fields, "class", mode, length):
        lookup = _class_names(_cell(fields, "classlookup", mode, number))
        heading = name if name and name not in groups else f"class_{number + 1}" if number else "class"
        groups[heading] = [lookup.get(code) or code for code in _texts(codes)]

    scale, words = None, " ".join(_texts(_cell(fields, "title", mode, 0, 0)))
    if scales := _sets(fields, "axisscale", mode, length):
        _, name, scale = scales[0]
        words = f"{name} {words}"
    elif mode and labels and len(channels := spectrum_columns(labels[0][1])) == length:
        scale, words = np.array(list(channels.values())), f"{labels[0][0]} {labels[0][1][0]} {words}"
    return Dimension(
        labels=labels[0][1] if labels else None,
        scale=None if scale is None else scale.astype(float),
        unit=SpectrumUnits.from_words(words).axis,
        groups=groups,
        excluded=_excluded(fields, mode, length),
    )


def _cell(fields: dict[str, Any], field: str, mode: int, column: int, number: int = 0) -> np.ndarray:
    """Return one cell's content, which is empty where this version of the object lacks it."""
    cells = fields.get(field)
    if not isinstance(cells, np.ndarray) or cells.dtype != object:
        return np.empty(0)
    cells = np.atleast_3d(cells)
    is_there = all(index < size for index, size in zip((mode, column, number), cells.shape, strict=False))
    content = cells[mode, column, number] if is_there else None
    return content if isinstance(content, np.ndarray) else np.empty(0)


def _sets(fields: dict[str, Any], field: str, mode: int, length: int) -> list[tuple[int, str, np.ndarray]]:
    """Return the number, name and values of each set that is filled."""
    found = []
    for number in range(np.atleast_3d(fields.get(field, ())).shape[2]):
        values = _cell(fields, field, mode, 0, number).ravel()
        if len(values) not in (0, length):
            raise UserError(f"Its {field} has {len(values)} entries for {length} {('rows', 'columns')[mode]}.")
        if any(_texts(values)):
            found.append((number, " ".join(_texts(_cell(fields, field, mode, 1, number))), values))
    return found


def _texts(values: np.ndarray) -> list[str]:
    return [" ".join(_texts(item)) if isinstance(item, np.ndarray) else to_text(item) for item in values.flat]


def _class_names(lookup: np.ndarray) -> dict[str, str]:
    """A lookup has a row of (number, name) for each class."""
    texts = _texts(lookup)
    return dict(zip(texts[0::2], texts[1::2], strict=False))


def _excluded(fields: dict[str, Any], mode: int, length: int) -> np.ndarray:
    # Early versions spell the field without its last letter.
    field = "include" if "include" in fields else "includ"
    if field not in fields:
        return np.empty(0, int)
    included, everything = _cell(fields, field, mode, 0).ravel(), np.arange(1, length + 1)
    if not np.isin(included, everything).all():
        raise UserError(f"Its include lists {('rows', 'columns')[mode]} beyond the {length} that it has.")
    return np.flatnonzero(~np.isin(everything, included))
