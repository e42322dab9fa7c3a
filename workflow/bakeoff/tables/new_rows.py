"""Rows to decide on, read as the training rows were."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from bakeoff.core.rows import Floats
from bakeoff.tables.columns import Column, blank_gaps
from bakeoff.tables.formats import read_table
from bakeoff.tables.ids import is_saved_index, refuse_repeats
from bakeoff.tables.notation import Notation, known_encoding
from bakeoff.tables.order import row_hashes
from bakeoff.tables.parsing import row_amounts, row_weights
from bakeoff.tables.table import Request, Table

_ROUNDED = re.compile(r"\d(?:[.,]\d+)?[eE]\+\d+")


@dataclass(frozen=True)
class NewRows:
    ids: list[str]
    keys: list[str]
    """What tells the rows apart in any order: the id or, without one, the content."""
    covariates: pd.DataFrame
    cautions: list[str]
    """Why each row is unlike the training rows; empty if it isn't."""
    notes: tuple[str, ...] = ()
    weights: Floats | None = None
    amounts: Mapping[str, Floats] = field(default_factory=dict)


@dataclass(frozen=True)
class Schema:
    """What the training file's columns held, and how it was written."""

    columns: Mapping[str, Column]
    id_name: str | None
    notation: Notation
    weight_name: str | None = None
    """New rows may have this column too. Without it, each is one unit of the budget."""
    amounts: Mapping[str, str] = field(default_factory=dict)
    """Further columns, each with what it holds: "value" or "cost"."""

    @property
    def row_label(self) -> str:
        """Without an id column, rows are numbered from 1."""
        return self.id_name or "row"

    def read(self, path: Path, encoding: str | None = None, sheet: str | None = None) -> NewRows:
        encoding = known_encoding(encoding or self.notation.encoding)
        notation = self.notation.model_copy(update={"encoding": encoding, "sheet": sheet})
        required = (*filter(None, [self.id_name]), *{**self.columns, **self.amounts})
        optional = tuple(filter(None, [self.weight_name])) if self.id_name else None
        request = Request(required, optional, skip_namesakes=True)
        table = read_table(path, request, notation)
        ids = _ids(table, self.id_name)
        blank_gaps(table, {**self.columns, **self.amounts}, notation)
        amounts = {n: row_amounts(table, n, kind, notation) for n, kind in self.amounts.items()}
        values, cautions = {}, np.full(len(table), "", object)
        for name, column in self.columns.items():
            values[name] = column.read(table, name, notation)
            for rows, reason in column.doubts(table, name, values[name]):
                cautions[rows] += f"; {name} {reason}"
        reasons = [text.removeprefix("; ") for text in cautions]
        covariates = pd.DataFrame(values)
        keys = ids if self.id_name else _content_keys(table, covariates)
        weights, notes = None, table.notes
        if self.weight_name and self.weight_name in table.cells:
            weights = row_weights(table, self.weight_name, notation)
        elif self.weight_name:
            notes += (f"{table.source} has no {self.weight_name}, so each row counts as one.",)
        return NewRows(ids, keys, covariates, reasons, notes, weights, amounts)


def _ids(table: Table, name: str | None) -> list[str]:
    if name is None:
        return [str(row) for row in range(1, len(table) + 1)]
    if (blank := table.cells[name] == "").any():
        raise table.refusal(name, blank, "is empty. Give every row an id.")
    ids: list[str] = table.cells[name].tolist()
    if (rounded := np.array([bool(_ROUNDED.fullmatch(text)) for text in ids])).any():
        cure = "Export the ids again, as text."
        raise table.refusal(name, rounded, f"is an id that was rounded as a number. {cure}")
    refuse_repeats(table, name)
    return ids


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
