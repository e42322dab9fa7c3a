"""Rows to decide on, read as the training rows were."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from bakeoff.tables.columns import Column, blank_gaps
from bakeoff.tables.formats import read_table
from bakeoff.tables.ids import is_saved_index, refuse_repeats
from bakeoff.tables.notation import Notation
from bakeoff.tables.order import row_hashes
from bakeoff.tables.table import Request, Table

_ROUNDED = re.compile(r"\d(?:[.,]\d+)?[eE]\+\d+")


@dataclass(frozen=True)
class NewRows:
    id_name: str
    ids: list[str]
    keys: list[str]
    """What tells the rows apart in any order: the id or, without one, the content."""
    covariates: pd.DataFrame
    cautions: list[str]
    """Why each row is unlike the training rows; empty if it isn't."""
    notes: tuple[str, ...] = ()


def read_new_rows(
    path: Path, columns: Mapping[str, Column], id_name: str | None, notation: Notation
) -> NewRows:
    """Without an id column, rows are numbered from 1."""
    required = (*filter(None, [id_name]), *columns)
    request = Request(required, () if id_name else None, skip_namesakes=True)
    table = read_table(path, request, notation)
    if id_name is None:
        ids = [str(row) for row in range(1, len(table) + 1)]
    else:
        if (blank := table.cells[id_name] == "").any():
            raise table.refusal(id_name, blank, "is empty. Give every row an id.")
        ids = table.cells[id_name].tolist()
        if (rounded := np.array([bool(_ROUNDED.fullmatch(text)) for text in ids])).any():
            cure = "Export the ids again, as text."
            raise table.refusal(id_name, rounded, f"is an id that was rounded as a number. {cure}")
        refuse_repeats(table, id_name)
    blank_gaps(table, columns, notation)
    values, cautions = {}, np.full(len(table), "", object)
    for name, column in columns.items():
        values[name] = column.read(table, name, notation)
        for rows, reason in column.doubts(table.cells[name], values[name]):
            cautions[rows] += f"; {name} {reason}"
    reasons = [text.removeprefix("; ") for text in cautions]
    covariates = pd.DataFrame(values)
    keys = ids if id_name else _content_keys(table, covariates)
    return NewRows(id_name or "row", ids, keys, covariates, reasons, table.notes)


def _content_keys(table: Table, covariates: pd.DataFrame) -> list[str]:
    """Other columns count too: a name may be all that tells two people apart."""
    others = [
        n for n in sorted(table.cells) if n not in covariates and not is_saved_index(table, n)
    ]
    texts = pd.DataFrame({name: table.cells[name].astype(object) for name in others})
    hashes = pd.Series(row_hashes(pd.concat([covariates, texts], axis=1)))
    # Equal rows are numbered, or a tie would go to all of them or to none.
    copies = hashes.groupby(hashes).cumcount()
    return [f"{row}:{copy}" for row, copy in zip(hashes.tolist(), copies.tolist(), strict=True)]
