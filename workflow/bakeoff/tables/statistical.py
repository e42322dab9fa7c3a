"""Stata's and SAS's data sets."""

from collections.abc import Callable
from pathlib import Path
from typing import IO

import pandas as pd

from bakeoff.errors import BakeoffError
from bakeoff.tables.compression import unpacked
from bakeoff.tables.notation import Notation
from bakeoff.tables.relations import database, table_of
from bakeoff.tables.table import Request, Table


def read_stata(path: Path, request: Request, notation: Notation) -> Table:
    return _read(path, request, notation, "Stata", pd.read_stata)


def read_sas(path: Path, request: Request, notation: Notation) -> Table:
    def parse(file: IO[bytes]) -> pd.DataFrame:
        return pd.read_sas(file, format="sas7bdat", encoding="infer")

    return _read(path, request, notation, "SAS", parse)


def _read(
    path: Path,
    request: Request,
    notation: Notation,
    kind: str,
    parse: Callable[[IO[bytes]], pd.DataFrame],
) -> Table:
    cure = "Export it as CSV."
    try:
        with unpacked(path) as file:
            frame = parse(file)
    except MemoryError, BakeoffError:
        raise
    except Exception as error:  # pandas has no one error for a damaged file.
        cause = str(error).strip().partition("\n")[0].rstrip(". ")
        raise BakeoffError(f"can't read {path.name} as {kind}: {cause}. {cure}") from None
    for name in frame.select_dtypes("category"):
        # A value without a label is still a number.
        frame[name] = frame[name].map(
            lambda value: _label(value, notation.decimal or "."), na_action="ignore"
        )
    with database(path, kind, cure) as db:
        return table_of(path, db.from_df(frame), list(frame.columns), request, notation)


def _label(value: object, decimal: str) -> str:
    return value if isinstance(value, str) else str(value).removesuffix(".0").replace(".", decimal)
