"""A tree's questions in words, with the user's own names and units."""

from collections.abc import Mapping

import numpy as np

from bakeoff.policy.rule import Path, moment
from bakeoff.tables.columns import Column


def described(path: Path, columns: Mapping[str, Column]) -> str:
    """The rows at the end of this path. A bound that a later one tightens is left out."""
    said: dict[object, str] = {}
    for depth, (split, left) in enumerate(path, 1):
        key = (split.column, left) if split.kind == "number" else split
        said[key] = last_condition(path[:depth], columns)
    return " and ".join(said.values())


def last_condition(path: Path, columns: Mapping[str, Column]) -> str:
    split, left = path[-1]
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
    gaps_arrive = all(own.gaps_left == side for own, side in path if own.column == name)
    return f"{name} is {text}" + " (or missing)" * bool(gaps_arrive and column and column.has_gaps)
