"""From a DuckDB relation, whose columns have types, to a `Table`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
lazy import duckdb

from bakeoff.errors import BakeoffError
from bakeoff.tables.notation import Notation
from bakeoff.tables.table import CellsByName, Request, Table, as_text, check_size, tidy

# FLOAT and DECIMAL go through text, to keep their digits: as a double, a FLOAT 0.1 is 0.1000000015.
_NUMERIC = ("DOUBLE", "BIGINT", "INTEGER", "SMALLINT", "TINYINT")


@contextmanager
def database(path: Path, kind: str, cure: str) -> Iterator[duckdb.DuckDBPyConnection]:
    """A connection whose errors are blamed on the file."""
    try:
        with duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False}) as db:
            db.execute("SET TimeZone = 'UTC'")  # The default is the machine's.
            yield db
    except duckdb.Error as error:
        cause = str(error).splitlines()[0].rstrip(". ")
        raise BakeoffError(f"can't read {path.name} as {kind}: {cause}. {cure}") from None


def tables_of(
    path: Path,
    stored: duckdb.DuckDBPyRelation,
    header: list[str],
    request: Request,
    notation: Notation,
) -> Iterator[Table]:
    """The requested columns of `stored`, which `header` names in order."""
    positions, n_rows = request.positions(path.name, list(map(tidy, header))), len(stored)
    check_size(path.name, size := min(request.batch or n_rows, n_rows), len(positions))
    if not n_rows:
        raise BakeoffError(f"{path.name} has no rows.")
    styles: dict[str, list[str]] = {}
    for start in range(0, n_rows, size):
        cells, part = CellsByName(), stored.limit(size, start)
        for name, at in positions.items():
            column, sql_type = f"#{at + 1}", str(stored.types[at])
            if sql_type in _NUMERIC and not notation.needs_text:
                cells[name] = np.ma.asarray(part.project(f"{column} AS cell").fetchnumpy()["cell"])
            else:
                text = (
                    f"coalesce({_as_text(column, sql_type, notation.decimal or '.')}, '') AS cell"
                )
                cells[name] = as_text(part.project(text).fetchnumpy()["cell"])
        lines = np.arange(start, min(start + size, n_rows)) + 1
        yield Table(path.name, cells, lines, "row", styles=styles)


def _as_text(column: str, sql_type: str, decimal: str) -> str:
    """SQL for a column as a text file would hold it, with whole numbers as 2 and not 2.0."""
    text = f"({column} ->> '$')" if sql_type == "JSON" else f"CAST({column} AS VARCHAR)"
    number = rf"replace(regexp_replace({text}, '\.0+$', ''), '.', '{decimal}')"
    if sql_type == "JSON":
        return f"if(json_type({column}) = 'DOUBLE', {number}, {text})"
    return number if sql_type.startswith(("FLOAT", "DOUBLE", "DECIMAL")) else text
