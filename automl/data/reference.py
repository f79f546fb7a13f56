"""Join lab values to spectra."""

from dataclasses import replace

from automl.data.roles import id_column, roles
from automl.data.table import Table
from automl.errors import UserError, listing


def _keys(spectra: Table, values: Table, id_name: str | None) -> tuple[str | None, str | None]:
    ours = (id_name and spectra.column(id_name)) or id_column(roles(spectra))
    same = [name for name in values.columns if ours and name.casefold() == ours.casefold()]
    theirs = same[0] if same else id_column(roles(values))
    return (None, None) if "index" in (ours, theirs) and ours != theirs else (ours, theirs)


def join(spectra: Table, values: Table, id_name: str | None = None) -> Table:
    """Give each scan the lab values of its id, compared as text, or of its row where a side has no id."""
    notes = list(spectra.notes)
    ours, theirs = _keys(spectra, values, id_name)
    rows: list[int | None]
    if ours and theirs:
        first = _first_rows(values, theirs)
        ids = spectra.columns[ours]
        rows = [first.get(name) for name in ids]
        if all(row is None for row in rows):
            raise UserError(
                f"No id in '{ours}' ({listing(ids, 3)}) is in the reference's '{theirs}' ({listing(first, 3)}). "
                "Ids are compared as text, so 007 is not 7."
            )
        notes.append(f"Lab values from {values.name} are matched by '{ours}'.")
        if lonely := sorted(set(ids) - set(first)):
            notes.append(f"Spectra with no lab value: {listing(lonely, 30)}.")
        if lonely := sorted(set(first) - set(ids)):
            notes.append(f"Lab values with no spectrum: {listing(lonely, 30)}.")
    elif len(spectra) == len(values):
        rows, theirs = list(range(len(values))), None
        notes.append(f"Lab values from {values.name} are matched by row order: there is no shared id column.")
    else:
        raise UserError(
            f"There are {len(spectra)} spectra and {len(values)} rows of lab values, "
            "and no id column on both sides to match them by."
        )
    columns = dict(spectra.columns)
    for name, cells in values.columns.items():
        if name == theirs:
            continue
        joined = ["" if row is None else cells[row] for row in rows]
        if values.decimal != spectra.decimal and roles(values)[name] == "measurement":
            numbers = values.numbers(name)
            joined = ["" if row is None else str(numbers[row]).replace(".", spectra.decimal) for row in rows]
        if name in columns and any(new and new != old for new, old in zip(joined, columns[name], strict=True)):
            name = f"{name} (reference)"
            notes.append(f"Both tables have such a column, with other values: the lab's is named '{name}'.")
        columns.setdefault(name, joined)
    return replace(spectra, columns=columns, notes=notes)


def _first_rows(values: Table, key: str) -> dict[str, int]:
    first: dict[str, int] = {}
    kinds = roles(values)
    for row, name in enumerate(values.columns[key]):
        earlier = first.setdefault(name, row) if name else row
        for column, cells in values.columns.items():
            if cells[earlier] != cells[row] and kinds[column] != "id":
                raise UserError(
                    f"The reference has id '{name}' twice, with {column} '{cells[earlier]}' in "
                    f"{values.where(earlier)} and '{cells[row]}' in {values.where(row)}. Keep one."
                )
    return first
