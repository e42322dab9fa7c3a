"""What a column holds, learnt from the training file and applied to every later file."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from bakeoff.core.rows import Floats, Mask
from bakeoff.errors import BakeoffError
from bakeoff.tables.dates import days, looks_like_date
from bakeoff.tables.notation import Notation
from bakeoff.tables.numbers import plain_numbers, written_numbers, zero_padded
from bakeoff.tables.parsing import NUMERIC_GAPS, dates, numbers
from bakeoff.tables.table import Cells, Table, folded, tidy

MAX_CATEGORIES = 100
POOLED = "(other)"
# Not three zeros, as 1,000 may be a thousand.
_ZERO_FRACTION = re.compile(r"(-?\d+)[.,](?:00?|0{4,})")
_NEW_GAP = "is missing, as it never was in training"


@dataclass(frozen=True)
class Quantity:
    """A column of numbers or of dates."""

    kind: Literal["number", "date"]
    low: float
    high: float
    has_gaps: bool

    def read(self, table: Table, name: str, notation: Notation) -> Floats:
        return (numbers if self.kind == "number" else dates)(table, name, notation)

    def for_models(self, values: Floats) -> Floats:
        return values

    def doubts(self, table: Table, name: str, values: Floats) -> Iterator[tuple[Mask, str]]:
        """Which rows are unlike the training rows, for each way in which they can be."""
        yield (values < self.low) | (values > self.high), "is outside the training range"
        if not self.has_gaps:
            yield np.isnan(values), _NEW_GAP


@dataclass(frozen=True)
class Labels:
    """A column of categories. Those seen but not among `levels` were too rare, and are pooled."""

    levels: tuple[str, ...]
    seen: frozenset[str]
    has_gaps: bool
    kind = "category"

    @property
    def n_pooled(self) -> int:
        return len(self.seen.difference(self.levels))

    @cached_property
    def _positions(self) -> tuple[dict[str, int], dict[str, int]]:
        """Of each label as it was seen, and in any spelling."""
        position = dict.fromkeys(self.seen, len(self.levels) - 1)
        position |= {level: at for at, level in enumerate(self.levels)}
        alike = defaultdict(set)
        for level, at in position.items():
            alike[any_spelling(level)].add(at)
        # Where training tells two spellings apart, a third could be either, and stays unseen.
        return position, {key: min(found) for key, found in alike.items() if len(found) == 1}

    def read(self, table: Table, name: str, notation: Notation) -> Floats:
        """Each cell's position among the levels, or NaN."""
        (texts, codes), (position, respelt) = table.values(name), self._positions
        known = [
            position.get(tidy(text), respelt.get(any_spelling(text), np.nan)) for text in texts
        ]
        return np.array(known, np.float64)[codes]

    def for_models(self, values: Floats) -> pd.Categorical[Any]:
        codes = np.nan_to_num(values, nan=-1).astype(np.intp)
        return pd.Categorical.from_codes(codes, pd.Index(self.levels))

    def doubts(self, table: Table, name: str, values: Floats) -> Iterator[tuple[Mask, str]]:
        cells = table.cells[name]
        yield unseen(cells, values), "has an unseen category"
        if not self.has_gaps:
            yield cells == "", _NEW_GAP


Column = Quantity | Labels


def unseen(cells: Cells, values: Any) -> Mask:
    """The cells that `Labels` read as gaps, though they aren't empty."""
    found: Mask = pd.isna(values) & (cells != "")
    return found


def any_spelling(label: str) -> str:
    """A key for matching labels, which ignores case, spaces, letter width and the .0 of 1.0."""
    text = folded(label).replace(" ", "")
    return whole[1] if (whole := _ZERO_FRACTION.fullmatch(text)) else text


def blank_gaps(table: Table, names: Iterable[str], notation: Notation) -> None:
    """Empty the cells that hold one of the user's spellings of a gap."""
    for name in names:
        for spelling in notation.missing:
            cells = table.cells[name]
            cells[(cells == spelling) | (cells == spelling + ".0")] = ""


def learn(
    table: Table, name: str, notation: Notation, categorical: bool = False
) -> tuple[Column, Floats | pd.Categorical[Any]]:
    """Infer a covariate's type from the training file. Returns the type and the values."""
    kind = "category" if categorical else _kind(table, name, notation)
    if kind == "category":
        labels = labels_of(table, name)
        return labels, labels.for_models(labels.read(table, name, notation))
    values = (numbers if kind == "number" else dates)(table, name, notation)
    if np.isnan(values).all():
        raise BakeoffError(f"{table.source}: column '{name}' is empty. Leave it out.")
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    return Quantity(kind, low, high, bool(np.isnan(values).any())), values


def _kind(table: Table, name: str, notation: Notation) -> Literal["number", "date", "category"]:
    """The type of most of the cells. The rest are later refused, not turned into categories."""
    if table.cells.stored_numbers(name) is not None:
        return "number"
    cells = table.cells[name]
    filled = cells[cells != ""]
    if not notation.date_format and plain_numbers(filled) is not None:
        return "category" if zero_padded(filled) else "number"
    # Sorted, so that the sample is the same in any order of the rows.
    spread = sorted(filled.tolist())[:: len(filled) // 2_000 + 1]
    counts = Counter(text for text in spread if text.casefold() not in NUMERIC_GAPS)
    texts, weights = list(counts), np.array(list(counts.values()))

    def most(fits: Mask) -> bool:
        # Counting distinct cells too catches amounts among a majority of "unknown".
        return bool(
            weights[fits].sum() * 2 > weights.sum() or fits.sum() > max(10, int((~fits).sum()))
        )

    if not texts:
        return "number"
    if notation.date_format and most(~np.isnan(days(texts, notation.date_format))):
        return "date"
    if most(np.array([looks_like_date(text) for text in texts])):
        return "date"
    numeric = ~np.isnan(written_numbers(texts, "."))
    if not numeric.all():
        numeric |= ~np.isnan(written_numbers(texts, ","))
    if not numeric.all():
        # Yes, No and Maybe are categories.
        numeric &= np.array([not text.isalpha() for text in texts])
    return (
        "number" if most(numeric) and not zero_padded(np.array(texts, cells.dtype)) else "category"
    )


def labels_of(table: Table, name: str, most: int = MAX_CATEGORIES, least_rows: int = 0) -> Labels:
    """Past `MAX_CATEGORIES`, up to `most` levels stay apart if they have `least_rows` rows."""
    texts, codes = table.values(name)
    counts: Counter[str] = Counter()
    for text, count in zip(texts, np.bincount(codes).tolist(), strict=True):
        counts[tidy(text)] += count
    has_gaps = bool(counts.pop("", 0))
    if len(counts) > max(MAX_CATEGORIES / 2, 0.9 * counts.total()):
        raise BakeoffError(
            f"{table.source}: column '{name}' has a different text in nearly every row, such as "
            f"'{texts[-1][:60]}', so no model can learn from it. Leave it out, or make it the `id`."
        )
    most = min(most, max(MAX_CATEGORIES, 1 + sum(n >= least_rows for n in counts.values())))
    if len(counts) <= most:
        return Labels(tuple(sorted(counts)), frozenset(counts), has_gaps)
    by_count = sorted(counts.keys() - {POOLED}, key=lambda level: (-counts[level], level))
    return Labels((*sorted(by_count[: most - 1]), POOLED), frozenset(counts), has_gaps)
