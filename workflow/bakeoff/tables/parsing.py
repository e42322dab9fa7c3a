"""A whole column as numbers or as dates. A cell that doesn't fit, or is ambiguous, is refused."""

import re
from collections.abc import Callable

import numpy as np

from bakeoff.core.rows import Floats, Mask
from bakeoff.tables.dates import (
    date_patterns,
    days,
    in_doubtful_century,
    looks_like_date,
    looks_like_serial,
    since_1970,
)
from bakeoff.tables.notation import Notation
from bakeoff.tables.numbers import plain_numbers, written_numbers
from bakeoff.tables.table import Table

# Not gaps in text, where NA may be North America and None a plan.
NUMERIC_GAPS = frozenset(
    ("", "na", "n/a", "n.a.", "nan", "nat", "<na>", "#n/a", "null", "none", "\\n", *"-–—.?")
)
_CURE = (
    "Correct it, list it under `missing` if it marks a gap, "
    "or list a covariate under `categorical` if it holds labels."
)
_SERIAL_CURE = "Give that column a date format in the spreadsheet, and save it again."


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

    if (stored := table.cells.stored(name, "M")) is not None:
        return since_1970(stored)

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
    """The column's values, if every style that fits all its cells gives the same ones.

    A style is a decimal mark or a date pattern. `unreadable` and `ambiguous` word the refusals.
    """
    texts, codes = table.values(name)
    filled = np.array([text.casefold() not in NUMERIC_GAPS for text in texts])
    present = [text for text, keep in zip(texts, filled, strict=True) if keep]

    def spread(values: Floats | Mask, gap: float | bool) -> np.ndarray:
        everywhere = np.full(len(texts), gap)
        everywhere[filled] = values
        return everywhere[codes]

    possible = table.styles.get(name) or styles(present)
    likely = [style for style in possible if not np.isnan(parse(present[:200], style)).any()]
    readings = {style: parse(present, style) for style in likely or possible}
    best = min(readings, key=lambda style: int(np.isnan(readings[style]).sum()))
    if (bad := np.isnan(readings[best])).any():
        rows = spread(bad, False)
        raise table.refusal(name, rows, unreadable(table.cells[name][np.argmax(rows)]))
    for style, values in readings.items():
        if not np.isnan(values).any() and (differ := values != readings[best]).any():
            raise table.refusal(name, spread(differ, False), ambiguous.format(best, style))
    if len(possible) > 1:  # The file's later batches must keep to what this one has ruled in.
        table.styles[name] = [s for s, values in readings.items() if not np.isnan(values).any()]
    return spread(readings[best], np.nan)


def row_amounts(table: Table, name: str, kind: str, notation: Notation) -> Floats:
    """A column of each row's "value" or "cost"."""
    amounts = numbers(table, name, notation)
    if (bad := np.isnan(amounts)).any():
        raise table.refusal(name, bad, f"is a gap. Give every row's {kind}.")
    if kind == "cost" and (bad := amounts < 0).any():
        raise table.refusal(name, bad, "is a negative cost. Give every row a cost of 0 or more.")
    return amounts


def row_weights(table: Table, name: str, notation: Notation) -> Floats:
    weights = numbers(table, name, notation)
    if (bad := ~(weights >= 0)).any():
        raise table.refusal(name, bad, "isn't a weight. Give every row a number, 0 or more.")
    return weights
