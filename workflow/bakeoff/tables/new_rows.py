"""Rows to decide on, read as the training rows were."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bakeoff.core.rows import Floats
from bakeoff.tables.columns import Column, blank_gaps
from bakeoff.tables.formats import read_batches
from bakeoff.tables.frames import Frame, read_frame, read_row, require_frame
from bakeoff.tables.ids import all_differ, is_saved_index, refuse_repeats
from bakeoff.tables.notation import Notation
from bakeoff.tables.order import row_hashes
from bakeoff.tables.parsing import row_amounts, row_weights
from bakeoff.tables.table import Cells, CellsByName, Request, Table, as_text

_ROUNDED = re.compile(r"\d(?:[.,]\d+)?[eE]\+\d+")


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

    @property
    def required(self) -> tuple[str, ...]:
        return (*filter(None, [self.id_name]), *{**self.columns, **self.amounts})

    @cached_property
    def _request(self) -> Request:
        optional = tuple(filter(None, [self.weight_name])) if self.id_name else None
        return Request(self.required, optional, skip_namesakes=True)

    def read(self, path: Path) -> NewRows:
        (rows,) = self.batches(path, None)
        return rows

    def batches(self, path: Path, size: int | None) -> Iterator[NewRows]:
        start = 0
        for table in read_batches(path, replace(self._request, batch=size), self.notation):
            yield self._rows(table, start)
            start += len(table)

    def of_frame(self, frame: Frame) -> NewRows:
        require_frame(frame, "rows")
        return self._rows(read_frame(frame, "the DataFrame", self._request, self.notation), 0)

    def of_row(self, row: Mapping[str, Any]) -> NewRows:
        return self._rows(read_row(row, Request(self.required), self.notation), 0)

    def of_numbers(
        self,
        numbers: Mapping[str, Floats],
        amounts: Mapping[str, Floats],
        weights: Floats | None = None,
    ) -> NewRows:
        """Rows that have been read before."""
        ids = np.arange(len(next(iter(numbers.values())))) + 1
        table, cautions = Table("", CellsByName(), ids), np.full(len(ids), "", object)
        own = {name: amounts[name] for name in self.amounts}
        return NewRows(self, table, ids, numbers, cautions, (), weights, own)

    def _rows(self, table: Table, start: int) -> NewRows:
        notation = self.notation
        ids = _ids(table, self.id_name) if self.id_name else np.arange(len(table)) + start + 1
        blank_gaps(table, {**self.columns, **self.amounts}, notation)
        amounts = {n: row_amounts(table, n, kind, notation) for n, kind in self.amounts.items()}
        numbers, cautions = {}, np.full(len(table), "", object)
        for name, column in self.columns.items():
            numbers[name] = column.read(table, name, notation)
            for rows, reason in column.doubts(table, name, numbers[name]):
                if np.count_nonzero(rows):
                    cautions[rows] = with_caution(cautions[rows], f"{name} {reason}")
        weights, notes = None, table.notes
        if self.weight_name and self.weight_name in table.cells:
            weights = row_weights(table, self.weight_name, notation)
        elif self.weight_name:
            notes += (f"{table.source} has no {self.weight_name}, so each row counts as one.",)
        return NewRows(self, table, ids, numbers, cautions, notes, weights, amounts)


@dataclass(frozen=True)
class NewRows:
    schema: Schema
    table: Table
    ids: Cells
    """Text, or the values that the table stored."""
    numbers: Mapping[str, Floats]
    """Each covariate, with a category as its position among the levels."""
    cautions: Cells
    """Why each row is unlike the training rows; empty if it isn't."""
    notes: tuple[str, ...]
    weights: Floats | None
    amounts: Mapping[str, Floats]

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def size(self) -> float:
        """In units of the budget."""
        return len(self) if self.weights is None else float(self.weights.sum())

    @cached_property
    def covariates(self) -> pd.DataFrame:
        columns = self.schema.columns.items()
        return pd.DataFrame({name: own.for_models(self.numbers[name]) for name, own in columns})

    def keys(self, alone: bool) -> list[str]:
        """What tells the rows apart in any order: the id or, without one, the content.

        With `alone`, a row's key doesn't depend on the other rows either.
        """
        if self.schema.id_name:
            return list(as_text(self.ids).tolist())
        if alone:
            return [*map(str, row_hashes(self.covariates).tolist())]
        # Other columns count too: a name may be all that tells two people apart.
        cells = self.table.cells
        others = (
            n for n in sorted(cells.keys() - self.numbers) if not is_saved_index(self.table, n)
        )
        texts = pd.DataFrame({name: cells[name].astype(object) for name in others})
        hashes = pd.Series(row_hashes(pd.concat([self.covariates, texts], axis=1)))
        # Equal rows are numbered, or a tie would go to all of them or to none.
        copies = hashes.groupby(hashes).cumcount()
        return [f"{row}:{copy}" for row, copy in zip(hashes.tolist(), copies.tolist(), strict=True)]


def with_caution(cautions: Cells, reason: str) -> list[str]:
    return [f"{earlier}; {reason}" if earlier else reason for earlier in cautions]


def _ids(table: Table, name: str) -> Cells:
    given = table.cells.data[name]
    if given.dtype.kind in "iu" and not np.ma.is_masked(given) and all_differ(given):
        return np.asarray(given)
    if (blank := table.cells[name] == "").any():
        raise table.refusal(name, blank, "is empty. Give every row an id.")
    rounded = np.strings.find(table.cells[name], "+") > 0
    rounded[rounded] = [bool(_ROUNDED.fullmatch(text)) for text in table.cells[name][rounded]]
    if rounded.any():
        cure = "Export the ids again, as text."
        raise table.refusal(name, rounded, f"is an id that was rounded as a number. {cure}")
    refuse_repeats(table, name)
    return np.asarray(given)
