"""DataFrames. Those of pandas and of Polars answer to the same few calls."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from bakeoff.errors import BakeoffError
from bakeoff.tables.notation import Notation
from bakeoff.tables.table import TEXT, Cells, CellsByName, Request, Table, as_text, check_size, tidy

type Frame = Any


def require_frame(frame: Frame, argument: str) -> None:
    if not (hasattr(frame, "columns") and hasattr(frame, "to_numpy")):
        raise BakeoffError(
            f"{argument}: give a pandas or Polars DataFrame, not a {type(frame).__name__}."
        )


def categorical_columns(frame: Frame) -> list[str]:
    """Those whose type says so, whatever their values look like."""
    types = zip(frame.columns, map(str, frame.dtypes), strict=True)
    return [str(name) for name, own in types if own.startswith(("category", "Categorical", "Enum"))]


def as_pandas(frame: Frame) -> pd.DataFrame:
    """For a process that forks, since Polars hangs in a fork once the parent has used it."""
    if isinstance(frame, pd.DataFrame):
        return frame
    return pd.DataFrame({name: frame[name].to_numpy() for name in frame.columns}, copy=False)


def read_frame(frame: Frame, source: str, request: Request, notation: Notation) -> Table:
    """A named index counts as a column. Rows are numbered from 0, as `iloc` does."""
    labels, index = list(frame.columns), getattr(frame, "index", None)
    levels = [name for name in getattr(index, "names", ()) if name and name not in labels]
    header = [tidy(str(label)) for label in (*labels, *levels)]
    positions = request.positions(source, header)
    check_size(source, len(frame), len(positions))
    if not len(frame):
        raise BakeoffError(f"{source} has no rows.")
    cells = CellsByName()
    for name, at in positions.items():
        if at < len(labels):
            cells[name] = _cells(frame[labels[at]].to_numpy(), notation)
        else:
            level = frame.index.get_level_values(levels[at - len(labels)])
            cells[name] = _cells(level.to_numpy(), notation)
    return Table(source, cells, np.arange(len(frame)), "position")


def read_row(row: Mapping[str, Any], request: Request, notation: Notation) -> Table:
    """One row, by its columns' names."""
    values = list(row.values())
    positions = request.positions("the row", [tidy(str(name)) for name in row])
    cells = CellsByName(
        {name: _cells(np.ravel(values[at]), notation) for name, at in positions.items()}
    )
    if several := [name for name, own in cells.data.items() if len(own) != 1]:
        raise BakeoffError(
            f"the row: '{several[0]}' must be one value. For more, give a DataFrame."
        )
    return Table("the row", cells, np.zeros(1, np.int64), "position")


def _cells(values: Cells, notation: Notation) -> Cells:
    if values.dtype.kind == "m":
        values = values / np.timedelta64(1, "D")
    elif values.dtype.kind == "f" and values.itemsize < 8:
        values = values.astype(TEXT).astype(np.float64)  # As a double, its 0.1 is 0.1000000015.
    if notation.needs_text and values.dtype.kind in "iuf":
        return as_text(values, notation.decimal or ".")
    return values
