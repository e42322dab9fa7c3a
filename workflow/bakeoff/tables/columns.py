"""What a column holds, learnt from the training file and applied to every later file."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from bakeoff.core.rows import Floats, Mask
from bakeoff.errors import BakeoffError
from bakeoff.tables.dates import (
    date_patterns,
    days,
    in_doubtful_century,
    looks_like_date,
    looks_like_serial,
)
from bakeoff.tables.notation import Notation
from bakeoff.tables.numbers import plain_numbers, written_numbers, zero_padded
from bakeoff.tables.table import Cells, Table, folded, tidy

MAX_CATEGORIES = 100
POOLED = "(other)"
# Not gaps in text, where NA may be North America and None a plan.
NUMERIC_GAPS = frozenset(
    ("", "na", "n/a", "n.a.", "nan", "nat", "<na>", "#n/a", "null", "none", "\\n", *"-–—.?")
)
# Not three zeros, as 1,000 may be a thousand.
_ZERO_FRACTION = re.compile(r"(-?\d+)[.,](?:00?|0{4,})")
_NEW_GAP = "is missing, as it never was in training"
_CURE = (
    "Correct it, list it under `missing` if it marks a gap, "
    "or list a covariate under `categorical` if it holds labels."
)
_SERIAL_CURE = "Give that column a date format in the spreadsheet, and save it again."


@dataclass(frozen=True)
class Quantity:
    """A column of numbers or of dates."""

    kind: Literal["number", "date"]
    low: float
    high: float
    has_gaps: bool

    def read(self, table: Table, name: str, notation: Notation) -> Floats:
        return (numbers if self.kind == "number" else dates)(table, name, notation)

    def doubts(self, cells: Cells, values: Any) -> Iterator[tuple[Mask, str]]:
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

    def read(self, table: Table, name: str, notation: Notation) -> pd.Categorical[Any]:
        texts, codes = table.values(name)
        position = dict.fromkeys(self.seen, len(self.levels) - 1)
        position |= {level: at for at, level in enumerate(self.levels)}
        alike = defaultdict(set)
        for level, at in position.items():
            alike[_any_spelling(level)].add(at)
        # Where training tells two spellings apart, a third could be either, and stays unseen.
        respelt = {key: min(found) for key, found in alike.items() if len(found) == 1}
        known = np.array(
            [position.get(tidy(text), respelt.get(_any_spelling(text), -1)) for text in texts]
        )
        return pd.Categorical.from_codes(known[codes], pd.Index(self.levels))

    def doubts(self, cells: Cells, values: Any) -> Iterator[tuple[Mask, str]]:
        yield unseen(cells, values), "has an unseen category"
        if not self.has_gaps:
            yield cells == "", _NEW_GAP


Column = Quantity | Labels


def unseen(cells: Cells, values: Any) -> Mask:
    """The cells that `Labels` read as gaps, though they aren't empty."""
    found: Mask = values.isna() & (cells != "")
    return found


def _any_spelling(label: str) -> str:
    """The same whatever the case, the spaces and the letters' width, and for 1.0 as for 1."""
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
    """A covariate's type, and its values."""
    kind = "category" if categorical else _kind(table, name, notation)
    if kind == "category":
        labels = _labels(table, name)
        return labels, labels.read(table, name, notation)
    values = (numbers if kind == "number" else dates)(table, name, notation)
    if np.isnan(values).all():
        raise BakeoffError(f"{table.source}: column '{name}' is empty. Leave it out.")
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    return Quantity(kind, low, high, bool(np.isnan(values).any())), values


def _kind(table: Table, name: str, notation: Notation) -> Literal["number", "date", "category"]:
    """What most of the cells are. The rest are then refused, not turned into categories."""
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


def _labels(table: Table, name: str) -> Labels:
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
    if len(counts) <= MAX_CATEGORIES:
        return Labels(tuple(sorted(counts)), frozenset(counts), has_gaps)
    by_count = sorted(counts.keys() - {POOLED}, key=lambda level: (-counts[level], level))
    return Labels((*sorted(by_count[: MAX_CATEGORIES - 1]), POOLED), frozenset(counts), has_gaps)


def numbers(table: Table, name: str, notation: Notation) -> Floats:
    """A column that must hold numbers. Gaps are NaN."""
    stored = table.cells.stored_numbers(name)
    if stored is not None and not np.isinf(stored).any():
        return stored
    cells = table.cells[name]
    filled = cells != ""
    point_is_decimal = notation.decimal == "." or not (notation.decimal or table.european)

    def marks(texts: list[str]) -> list[str]:
        if notation.decimal:
            return [notation.decimal]
        if (
            table.stored_fractions.intersection(texts)
            and np.isnan(written_numbers(texts, ".")).any()
        ):
            return ["."]  # A stored 1.234 must not become 1234 to suit a cell typed as 2,5.
        return ["."] if point_is_decimal and not any("," in text for text in texts) else [".", ","]

    plain = plain_numbers(cells[filled]) if point_is_decimal else None
    if plain is not None:
        values = np.full(len(cells), np.nan)
        values[filled] = plain
    else:
        values = _only_reading(
            table,
            name,
            written_numbers,
            marks,
            _why_no_number,
            'could have a decimal or a thousands mark. Set `decimal: "{}"` or `decimal: "{}"`.',
        )
    # The gap -999 may be written -999.00 or -999,0, but the gap 0 is not `false`.
    gaps = [float(gap) for gap in notation.missing if re.fullmatch(r"-?(0|[1-9]\d*)(\.\d+)?", gap)]
    values[np.isin(values, gaps) & ~np.strings.isalpha(cells)] = np.nan
    if (infinite := np.isinf(values)).any():
        raise table.refusal(name, infinite, f"is not a finite number. {_CURE}")
    return values


def _why_no_number(text: str) -> str:
    if looks_like_date(text):
        return (
            "is a date, but the column was read as numbers. If those are a spreadsheet's serial "
            f"numbers, such as 45322, they have lost their format. {_SERIAL_CURE}"
        )
    if np.isnan(written_numbers([text], ".")[0]) and not np.isnan(written_numbers([text], ",")[0]):
        return 'is not a number like the others. Correct its comma, or set `decimal: ","`.'
    return f"is not a number like the others. {_CURE}"


def dates(table: Table, name: str, notation: Notation) -> Floats:
    """A column that must hold dates, as days since 1970. Gaps are NaN."""

    def patterns(texts: list[str]) -> list[str]:
        given = notation.date_format
        if given and not np.isnan(days(texts[:20], given)).all():
            return [given]
        return date_patterns(texts) or ["%Y-%m-%d"]

    values = _only_reading(
        table,
        name,
        days,
        patterns,
        _why_no_date,
        'could be two different dates. Set `date_format: "{}"` or `date_format: "{}"`.',
    )
    if (doubtful := in_doubtful_century(table.cells[name], values)).any():
        raise table.refusal(name, doubtful, "could be in two centuries. Write the year in full.")
    return values


def _why_no_date(text: str) -> str:
    if looks_like_serial(text):
        return f"is not a date, but looks like a spreadsheet's serial number. {_SERIAL_CURE}"
    return f"is not a date like the others. {_CURE}"


def _only_reading(
    table: Table,
    name: str,
    parse: Callable[[list[str], str], Floats],
    styles: Callable[[list[str]], list[str]],
    unreadable: Callable[[str], str],
    ambiguous: str,
) -> Floats:
    """The column's values, if every style that fits all its cells gives the same ones."""
    texts, codes = table.values(name)
    filled = np.array([text.casefold() not in NUMERIC_GAPS for text in texts])
    present = [text for text, keep in zip(texts, filled, strict=True) if keep]

    def spread(values: Floats | Mask, gap: float | bool) -> np.ndarray:
        everywhere = np.full(len(texts), gap)
        everywhere[filled] = values
        return everywhere[codes]

    possible = styles(present)
    likely = [style for style in possible if not np.isnan(parse(present[:200], style)).any()]
    readings = {style: parse(present, style) for style in likely or possible}
    best = min(readings, key=lambda style: int(np.isnan(readings[style]).sum()))
    if (bad := np.isnan(readings[best])).any():
        rows = spread(bad, False)
        raise table.refusal(name, rows, unreadable(table.cells[name][np.argmax(rows)]))
    for style, values in readings.items():
        if not np.isnan(values).any() and (differ := values != readings[best]).any():
            raise table.refusal(name, spread(differ, False), ambiguous.format(best, style))
    return spread(readings[best], np.nan)
