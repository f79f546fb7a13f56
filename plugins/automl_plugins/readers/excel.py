"""Workbooks: a table per sheet."""

from dataclasses import replace
from pathlib import Path

from automl.data.cells import to_text
from automl.plugin import Reader, ReadOptions, Table, UserError, read_grid


def read(path: Path, options: ReadOptions) -> list[Table]:
    from python_calamine import CalamineWorkbook

    tables, faults = [], {}
    with CalamineWorkbook.from_path(path) as book:
        for name in book.sheet_names:
            rows = book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
            first = min((next((i for i, cell in enumerate(row) if cell != ""), len(row)) for row in rows), default=0)
            cells = [[to_text(cell) for cell in row[first:]] for row in rows]
            try:
                # Cells that hold numbers come back with a decimal point, whatever the sheet shows.
                tables.append(replace(read_grid(cells, replace(options, decimal=options.decimal or ".")), name=name))
            except UserError as error:
                faults[len(cells) and len(cells) * len(cells[0])] = f"Sheet '{name}': {error}"
    if not tables or max(faults, default=0) > max(len(t) * (len(t.axis) + len(t.columns)) for t in tables):
        raise UserError(faults[max(faults)])
    for table in tables:
        table.notes += [f"{fault} It is not used." for size, fault in faults.items() if size]
    return tables


PLUGIN = Reader("excel", "Workbooks: .xlsx, .xlsm, .xls, .ods", suffixes=["xls[xmb]?", "ods"], read=read)
