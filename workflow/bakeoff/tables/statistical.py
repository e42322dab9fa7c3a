"""Stata's and SAS's data sets."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from bakeoff.errors import BakeoffError
from bakeoff.tables.compression import inner_suffix, unpacked
from bakeoff.tables.notation import Notation
from bakeoff.tables.relations import database, tables_of
from bakeoff.tables.table import Request, Table, number_text


def read_statistical(path: Path, request: Request, notation: Notation) -> Iterator[Table]:
    kind, cure = "Stata" if inner_suffix(path) == ".dta" else "SAS", "Export it as CSV."
    try:
        with unpacked(path) as file:
            if kind == "Stata":
                frame = pd.read_stata(file)
            else:
                frame = pd.read_sas(file, format="sas7bdat", encoding="infer")
    except MemoryError, BakeoffError:
        raise
    except Exception as error:  # pandas has no one error for a damaged file.
        cause = str(error).strip().partition("\n")[0].rstrip(". ")
        raise BakeoffError(f"can't read {path.name} as {kind}: {cause}. {cure}") from None

    def label(value: str | float) -> str:
        """A value without a label is still a number."""
        return value if isinstance(value, str) else number_text(value, notation.decimal or ".")

    for name in frame.select_dtypes("category"):
        frame[name] = frame[name].map(label, na_action="ignore")
    with database(path, kind, cure) as db:
        yield from tables_of(path, db.from_df(frame), list(frame.columns), request, notation)
