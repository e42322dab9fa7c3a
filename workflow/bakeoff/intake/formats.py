"""Opening each kind of file."""

import bz2
import csv
import glob
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import zstandard

from bakeoff.errors import BakeoffError, unknown
from bakeoff.intake.notation import Notation
from bakeoff.intake.table import (
    HEADER_SEARCH,
    TEXT,
    Record,
    Request,
    Table,
    check_size,
    collect,
    header_rank,
    tidy,
)

SEPARATORS = ",\t;|"


def read_table(path: Path, request: Request, notation: Notation) -> Table:
    return _READERS.get(path.suffix.lower(), _delimited)(path, request, notation)


def _delimited(path: Path, request: Request, notation: Notation) -> Table:
    opener = _OPENERS.get(path.suffix.lower(), open)
    try:
        with io.TextIOWrapper(opener(path, "rb"), notation.encoding, newline="") as text:
            top = list(islice(text, HEADER_SEARCH))
            if any("\0" in line for line in top):
                raise BakeoffError(
                    f"{path.name} holds NUL bytes, so it is not plain {notation.encoding} text. "
                    "If it is UTF-16, set `encoding: utf-16`; otherwise export it again."
                )
            top[:1] = [line.removeprefix("\ufeff") for line in top[:1]]
            separator = max(SEPARATORS, key=lambda mark: _best_rank(top, mark, request))
            table = collect(path.name, _records(path, chain(top, text), separator), request)
    except UnicodeError:
        raise BakeoffError(
            f"{path.name} is not {notation.encoding} text. Give its `encoding`: Excel writes "
            "cp932 in Japan, cp1252 in the West, and utf-16 as 'Unicode Text'."
        ) from None
    except _DAMAGED as error:
        raise BakeoffError(f"can't read {path.name}: {error}. Export it again.") from None
    return replace(table, european=separator == ";")


def _best_rank(lines: list[str], separator: str, request: Request) -> tuple[int, int]:
    split = (line.replace('"', "").split(separator) for line in lines)
    return max((header_rank(cells, request) for cells in split), default=(0, 0))


def _records(path: Path, lines: Iterable[str], separator: str) -> Iterator[Record]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise BakeoffError(
            f"{path.name}, line {line}: a quoted cell doesn't end properly ({error}). "
            'Close the quote, and write a quote inside a cell as "".'
        ) from None


def _only_member(path: Path, _mode: str) -> Any:
    with zipfile.ZipFile(path) as archive:
        names = [n for n in archive.namelist() if not (n.endswith("/") or "__MACOSX" in n)]
        if len(names) != 1:
            raise BakeoffError(f"{path.name} holds {len(names)} files. Unzip the one to read.")
        return archive.open(names[0])


def _workbook(path: Path, request: Request, notation: Notation) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook

    def records(sheet: str, n_rows: int | None = None) -> Iterator[Record]:
        rows = book.get_sheet_by_name(sheet, load_merged_cells=False)
        for line, row in enumerate(rows.to_python(skip_empty_area=False, nrows=n_rows), 1):
            yield line, [_cell_text(cell, notation.decimal or ".") for cell in row]

    def matches(sheet: str) -> int:
        return max((request.matches(row) for _, row in records(sheet, HEADER_SEARCH)), default=0)

    try:
        with CalamineWorkbook.from_path(path) as book:
            sheets = book.sheet_names
            if notation.sheet is not None:
                if notation.sheet not in sheets:
                    raise BakeoffError(f"{path.name}: {unknown('sheet', notation.sheet, sheets)}")
                sheets = [notation.sheet]
            elif len(sheets) > 1:
                found = {sheet: matches(sheet) for sheet in sheets}
                sheets = [sheet for sheet in sheets if found[sheet] == max(found.values())]
                if len(sheets) > 1 and any(found.values()):
                    raise BakeoffError(
                        f"{path.name}: the sheets {', '.join(sheets)} could each be the table. "
                        "Name one with `sheet`."
                    )
            return collect(f"{path.name}, sheet '{sheets[0]}'", records(sheets[0]), request, "row")
    except (CalamineError, OSError) as error:
        raise BakeoffError(f"can't read {path.name} as a workbook: {error}") from None


def _cell_text(cell: object, decimal: str) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", decimal)
    return str(cell)


def _parquet(path: Path, request: Request, notation: Notation) -> Table:
    import duckdb

    try:
        with duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False}) as db:
            stored = db.read_parquet(glob.escape(str(path.resolve())), hive_partitioning=False)
            header = [tidy(name) for name in stored.columns]
            positions = request.positions(path.name, header)
            check_size(path.name, len(stored), len(positions))
            if not len(stored):
                raise BakeoffError(f"{path.name} has no rows.")
            cells = {}
            for name, at in positions.items():
                text = f"trim(coalesce(CAST(#{at + 1} AS VARCHAR), ''))"
                if stored.types[at].id in ("float", "double", "decimal"):
                    text = rf"regexp_replace({text}, '\.0+$', '')"
                    text = f"replace({text}, '.', '{notation.decimal or '.'}')"
                cells[name] = stored.project(f"{text} AS cell").fetchnumpy()["cell"].astype(TEXT)
            return Table(path.name, cells, np.arange(len(stored)) + 1, "row")
    except duckdb.Error as error:
        cause = str(error).splitlines()[0]
        raise BakeoffError(f"can't read {path.name} as Parquet: {cause}") from None


_DAMAGED = (OSError, EOFError, lzma.LZMAError, zipfile.BadZipFile, zlib.error, zstandard.ZstdError)
_OPENERS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": zstandard.open,
    ".zip": _only_member,
}
_READERS = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), _workbook),
    **dict.fromkeys((".parquet", ".pq"), _parquet),
}
