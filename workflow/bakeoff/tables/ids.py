"""Columns that name rows, and so are no covariates."""

import re

import numpy as np

from bakeoff.tables.table import Cells, Table

# As pandas, Dask and R's readr name a column of row numbers that had no name.
_SAVED_INDEX = re.compile(r"Unnamed: 0(\.\d+)*|__index_level_\d+__|__null_dask_index__|\.\.\.1")


def is_saved_index(table: Table, name: str) -> bool:
    if name not in ("index", "level_0"):
        return bool(_SAVED_INDEX.fullmatch(name))
    # reset_index and to_stata use these names, but so may a price index.
    cells = table.cells[name]
    return bool(np.strings.isdigit(cells).all()) and all_differ(cells)


def looks_like_id(table: Table, name: str) -> bool:
    named_so = re.search(r"(?:^|[_ .-])(?i:id|no\.?|uuid)$|[a-z]Id$|ID$|番号$", name)
    return is_saved_index(table, name) or (bool(named_so) and all_differ(table.cells[name]))


def all_differ(cells: Cells, others: frozenset[str] = frozenset()) -> bool:
    """From one another, and from `others`."""
    return len(others.union(cells.tolist())) == len(others) + len(cells)


def refuse_repeats(table: Table, name: str) -> None:
    if all_differ(table.cells[name], table.errors):
        return
    codes = table.values(name)[1]
    first = np.unique(codes, return_index=True)[1][codes]
    repeated = (first != np.arange(len(table))) & (table.cells[name] != "")
    if repeated.any():
        earlier = f"{table.unit} {table.lines[first[np.argmax(repeated)]]}"
        raise table.refusal(name, repeated, f"is also on {earlier}. Keep one row for each id.")
