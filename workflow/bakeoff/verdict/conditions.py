"""A tree's questions in words, with the user's own names and units."""

from collections.abc import Mapping

import numpy as np

from bakeoff.policy.rule import Path, Split, moment
from bakeoff.tables.columns import Column


def described(path: Path, columns: Mapping[str, Column]) -> str:
    """The rows at the end of this path. A bound that a later one tightens is left out."""
    said: dict[object, str] = {}
    for split, left in path:
        is_bound = split.kind == "number" and split.gaps_left != left
        is_bound |= split.kind == "number" and not _has_gaps(split, columns)
        said[(split.column, left) if is_bound else split] = condition(split, left, columns)
    return " and ".join(said.values())


def condition(split: Split, left: bool, columns: Mapping[str, Column]) -> str:
    name, column = split.column, columns.get(split.column)
    if split.kind == "gap":
        return f"{name} is {'known' if left else 'missing'}"
    if split.kind == "category":
        *others, last = split.levels
        listed = f"{', '.join(others)} or {last}" if others else last
        return f"{name} is {'' if left else 'not '}{listed}"
    if split.kind == "yes_no":
        text = "no" if left else "yes"
    elif column and column.kind == "date":
        when = str(moment(split.threshold)).removesuffix(" 00:00:00")
        text = f"before {when}" if left else f"{when} or later"
    else:
        bound = np.format_float_positional(split.threshold, trim="-")
        if abs(split.threshold) >= 10_000:  # A year has no separator.
            bound = f"{split.threshold:,}".removesuffix(".0")
        text = f"under {bound}" if left else f"{bound} or more"
    return f"{name} is {text}" + " (or missing)" * (
        _has_gaps(split, columns) and split.gaps_left == left
    )


def _has_gaps(split: Split, columns: Mapping[str, Column]) -> bool:
    return split.column in columns and columns[split.column].has_gaps
