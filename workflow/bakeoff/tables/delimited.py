"""Text with separators.

The config names the columns, so the separator is the one that shows them. Sniffers must guess
without that: the csv module's takes decimal commas for separators, and DuckDB's silently drops all
the rows above a change in width.
"""

import csv
import io
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from bakeoff.errors import BakeoffError
from bakeoff.tables.compression import DAMAGED, unpacked
from bakeoff.tables.notation import Notation
from bakeoff.tables.table import HEADER_SEARCH, Line, Request, Table, collect

SEPARATORS = ",\t;|"
LONGEST_CELL = 2**24


def read_delimited(path: Path, request: Request, notation: Notation) -> Iterator[Table]:
    def rank(separator: str) -> tuple[int, int]:
        return request.best_rank(csv.reader(top, delimiter=separator, skipinitialspace=True))

    callers_limit = csv.field_size_limit(LONGEST_CELL)
    try:
        with io.TextIOWrapper(unpacked(path), notation.encoding, newline="") as text:
            lines = _without_nul(path, chain([text.readline().removeprefix("\ufeff")], text))
            top = list(islice(lines, HEADER_SEARCH))
            separator = max(SEPARATORS, key=rank)
            for table in collect(path.name, _records(path, chain(top, lines), separator), request):
                yield replace(table, european=separator == ";")
    except UnicodeError:
        raise BakeoffError(
            f"{path.name} is not {notation.encoding} text. Give its `encoding`: Excel writes "
            "cp932 in Japan, cp1252 in the West, and utf-16 as 'Unicode Text'. "
            "A workbook or a Parquet file must be unpacked, and named .xlsx or .parquet."
        ) from None
    except (*DAMAGED, csv.Error) as error:
        raise BakeoffError(f"can't read {path.name}: {error}. Export it again.") from None
    finally:
        csv.field_size_limit(callers_limit)


def _without_nul(path: Path, lines: Iterable[str]) -> Iterator[str]:
    for number, line in enumerate(lines, 1):
        if "\0" in line:
            raise BakeoffError(
                f"{path.name}, line {number}: NUL bytes are not text. "
                "If the file is UTF-16, set `encoding: utf-16`; otherwise export it again."
            )
        yield line


def _records(path: Path, lines: Iterable[str], separator: str) -> Iterator[Line]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            if reader.line_num > line and _swallows_rows(cells, separator):
                raise csv.Error(f"it takes in the rows down to line {reader.line_num}")
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise BakeoffError(
            f"{path.name}, line {line}: a quoted cell doesn't end properly ({error}). "
            'Close the quote, and write a quote inside a cell as "".'
        ) from None


def _swallows_rows(cells: list[str], separator: str) -> bool:
    """Exports with tabs or bars often quote nothing, so two stray quotes can pair up."""
    return separator in "\t|" and any(
        0 < cell.count(separator) == cell.count("\n") * (len(cells) - 1) for cell in cells
    )
