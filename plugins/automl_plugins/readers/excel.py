"""Workbooks: a table per sheet."""

from dataclasses import replace
from pathlib import Path

from automl.plugin import (
    MarkSource,
    Reader,
    ReadOptions,
    Table,
    UserError,
    doubtful_mark,
    proven_mark,
    read_grid_parts,
    to_text,
)

# Beside a sheet of this many times more channels, a sheet of a few numbered columns holds lab values.
_WIDER, _MOST_LAB_COLUMNS = 4, 30


def read(path: Path, options: ReadOptions) -> list[Table]:
    sheets = _sheets(path, options)
    tables: dict[str, Table] = {}
    faults: dict[str, int] = {}
    for name, cells in sheets.items():
        try:
            tables |= _tables(name, cells, options)
        except UserError as error:
            faults[f"Sheet '{name}': {error}"] = len(cells) and len(cells) * len(cells[0])
    largest = max((len(table) * (len(table.axis) + len(table.columns)) for table in tables.values()), default=-1)
    if max(faults.values(), default=0) > largest:
        raise UserError(max(faults, key=faults.__getitem__, default="It has no sheets."))
    widest = max(len(table.axis) for table in tables.values())
    for name, table in list(tables.items()):
        few = 0 < len(table.axis) <= min(widest / _WIDER, _MOST_LAB_COLUMNS)
        if few and table.axis.max() <= _MOST_LAB_COLUMNS and name in sheets:
            tables |= _tables(name, sheets[name], replace(options, spectra_in="plain"))
        if len(tables[name].axis) or not widest:
            tables[name].notes += [f"{fault} It is not used." for fault, size in faults.items() if size]
    return list(tables.values())


def _sheets(path: Path, options: ReadOptions) -> dict[str, list[list[str]]]:
    """Return each sheet's cells as text, from its first filled column. An error is its text, such as #DIV/0!."""
    from python_calamine import CalamineWorkbook, PasswordError

    sheets = {}
    try:
        book = CalamineWorkbook.from_path(path)
    except PasswordError as error:
        raise UserError("It is protected by a password. Save a copy without one.") from error
    with book:
        for name in book.sheet_names:
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
            rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
            first = min((next((i for i, cell in enumerate(row) if cell != ""), len(row)) for row in rows), default=0)
            texts = {cell.strip() for row in rows for cell in row if isinstance(cell, str)}
            commas = options.decimal == "," or "," in map(proven_mark, texts)
            sheets[name] = [[_text(cell, commas) for cell in row[first:]] for row in rows]
    return sheets


def _text(cell: object, among_commas: bool) -> str:
    text = to_text(getattr(cell, "value", cell))
    # Among text with decimal commas, a stored 1.305 would pass for a thousand. 1.3050 cannot.
    return f"{text}0" if among_commas and isinstance(cell, float) and doubtful_mark(text) else text


def _tables(sheet: str, cells: list[list[str]], options: ReadOptions) -> dict[str, Table]:
    # Cells that hold numbers come back with a decimal point, whatever the sheet shows.
    parts = read_grid_parts(cells, options, ".")
    names = [sheet] if len(parts) == 1 else [f"{sheet} {part.name}" for part in parts]
    return {
        name: replace(part, name=name, mark_source=MarkSource.TYPED, marks={})
        for name, part in zip(names, parts, strict=True)
    }


PLUGIN = Reader("excel", "Workbooks: .xlsx, .xlsm, .xls, .ods", suffixes=["xls[xmb]?", "ods"], read=read)
