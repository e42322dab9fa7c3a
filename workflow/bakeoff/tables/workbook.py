"""Spreadsheets."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

lazy from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetVisibleEnum

from bakeoff.errors import BakeoffError, unknown
from bakeoff.tables.notation import Notation
from bakeoff.tables.table import HEADER_SEARCH, Request, Table, collect, number_text


def read_workbook(path: Path, request: Request, notation: Notation) -> Iterator[Table]:
    try:
        # From an open file, calamine goes by the contents: many an .xls is really an .xlsx.
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            sheet = notation.sheet or _only_sheet(path, book, request)
            if sheet not in book.sheet_names:
                raise BakeoffError(f"{path.name}: {unknown('sheet', sheet, book.sheet_names)}")
            has_merges = path.suffix.lower() != ".ods"  # calamine can't list those of an .ods.
            rows = _rows(book, sheet, has_merges)
    except (CalamineError, OSError) as error:
        raise BakeoffError(
            f"can't read {path.name} as a workbook: {error}. "
            "Save it again as .xlsx or CSV, without a password."
        ) from None
    decimal = notation.decimal or "."
    records = ((line, [_text(cell, decimal) for cell in row]) for line, row in rows.items())
    source = f"{path.name}, sheet '{sheet}'"
    (table,) = collect(source, records, replace(request, batch=None), "row")
    numbers = (repr(cell) for row in rows.values() for cell in row if isinstance(cell, float))
    errors = {cell.value for row in rows.values() for cell in row if isinstance(cell, CellError)}
    yield replace(
        table,
        stored_fractions=frozenset(n for n in numbers if n[-4:-3] == "."),
        errors=table.errors | errors,
    )


def _only_sheet(path: Path, book: CalamineWorkbook, request: Request) -> str:
    """The sheet with the most wanted names. A hidden one loses a tie."""

    def matches(sheet: str) -> int:
        rows = book.get_sheet_by_name(sheet, load_merged_cells=False).to_python(nrows=HEADER_SEARCH)
        return request.best_rank([_text(cell, ".") for cell in row] for row in rows)[0]

    if len(book.sheet_names) == 1:
        return book.sheet_names[0]
    ranks = {
        sheet.name: (matches(sheet.name), sheet.visible == SheetVisibleEnum.Visible)
        for sheet in book.sheets_metadata
    }
    best = max(ranks.values())
    sheets = [sheet for sheet in ranks if ranks[sheet] == best]
    if len(sheets) > 1 and best[0]:
        raise BakeoffError(
            f"{path.name}: the sheets {', '.join(sheets)} could each be the table. "
            "Name one with `sheet`."
        )
    return sheets[0]


def _rows(book: CalamineWorkbook, name: str, has_merges: bool) -> dict[int, list[Any]]:
    """The rows that hold anything, by their number."""
    sheet = book.get_sheet_by_name(name, load_merged_cells=has_merges)
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    filled = {line: row for line, row in enumerate(rows, 1) if any(cell != "" for cell in row)}
    # A merged cell is stored in its first row alone, but shown beside them all.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges if has_merges else ():
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return filled


def _text(cell: object, decimal: str) -> str:
    if isinstance(cell, float):
        return number_text(cell, decimal)
    if isinstance(cell, CellError):
        return "" if cell.value == "#N/A" else cell.value  # #N/A is how a spreadsheet writes a gap.
    return str(cell)
