"""From a table whose values have types, as DuckDB holds it, to cells of text."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
lazy import duckdb

from bakeoff.errors import BakeoffError
from bakeoff.tables.notation import Notation
from bakeoff.tables.table import TEXT, Request, Table, check_size, tidy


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


def table_of(
    path: Path,
    stored: duckdb.DuckDBPyRelation,
    header: list[str],
    request: Request,
    notation: Notation,
) -> Table:
    positions, n_rows = request.positions(path.name, list(map(tidy, header))), len(stored)
    check_size(path.name, n_rows, len(positions))
    if not n_rows:
        raise BakeoffError(f"{path.name} has no rows.")
    cells = {}
    for name, at in positions.items():
        text = _as_text(f"#{at + 1}", str(stored.types[at]), notation.decimal or ".")
        column = stored.project(f"coalesce({text}, '') AS cell").fetchnumpy()["cell"]
        cells[name] = np.strings.strip(column.astype(TEXT))
    return Table(path.name, cells, np.arange(n_rows) + 1, "row")


def _as_text(column: str, sql_type: str, decimal: str) -> str:
    text = f"({column} ->> '$')" if sql_type == "JSON" else f"CAST({column} AS VARCHAR)"
    number = rf"replace(regexp_replace({text}, '\.0+$', ''), '.', '{decimal}')"
    if sql_type == "JSON":
        return f"if(json_type({column}) = 'DOUBLE', {number}, {text})"
    return number if sql_type.startswith(("FLOAT", "DOUBLE", "DECIMAL")) else text
