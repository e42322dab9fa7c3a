"""A rule as a SQL `CASE` expression, which reads cells as `bakeoff decide` does."""

import re
from collections.abc import Sequence

from bakeoff.policy.decision import action_names
from bakeoff.policy.rule import Leaf, Split, Tree, moment
from bakeoff.tables.columns import Labels, Quantity, any_spelling
from bakeoff.tables.new_rows import Schema
from bakeoff.tables.parsing import NUMERIC_GAPS
from bakeoff.tables.table import number_text


def case_expression(tree: Tree, schema: Schema, offers: Sequence[str]) -> str:
    """Its value is the decision list's `action`. Numbers and dates must be stored as such."""
    actions = action_names(offers)

    def written(node: Tree, indent: str) -> str:
        if isinstance(node, Leaf):
            return _text(actions[node.arm])
        # A test of NULL is never true, so gaps take the ELSE.
        sides = (node.right, node.left) if node.split.gaps_left else (node.left, node.right)
        then, otherwise = (written(side, f"{indent}  ") for side in sides)
        test = _test(node.split, schema)
        return f"CASE\n{indent}  WHEN {test} THEN {then}\n{indent}  ELSE {otherwise}\n{indent}END"

    return written(tree, "")


def _test(split: Split, schema: Schema) -> str:
    column, cell = schema.columns[split.column], _quoted(split.column, '"')
    if isinstance(column, Labels):
        return _is_among(f"CAST({cell} AS VARCHAR)", split.levels, column)
    gaps = schema.notation.missing
    if (column.kind, column.low, column.high) == ("number", 0, 1):
        cell = _zero_or_one(cell, gaps)
    for gap in gaps:
        if column.kind == "number" and re.fullmatch(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?", gap):
            cell = f"NULLIF({cell}, {gap})"
        elif column.kind == "date" and re.fullmatch(r"[0-9]{4}-[01][0-9]-[0-3][0-9]", gap):
            cell = f"NULLIF({cell}, DATE '{gap}')"
    if split.kind == "gap":
        return f"{cell} IS NOT NULL"
    return f"{cell} {'>=' if split.gaps_left else '<'} {_value(split.threshold, column)}"


def _is_among(text: str, levels: Sequence[str], column: Labels) -> str:
    """Case and spaces don't matter, unless the training rows had labels that differ only so."""
    keys = [any_spelling(label) for label in column.seen]
    exact = [level for level in levels if keys.count(any_spelling(level)) > 1]
    loose = {level.replace(" ", "") for level in levels if level not in exact}
    # A code may be stored as 7 in one table, and as 7.0 in another.
    codes = [key for key in map(any_spelling, loose) if re.fullmatch(r"-?[0-9]+", key)]
    loose |= {*codes, *(f"{code}.0" for code in codes)}
    # Beyond ASCII, a database's lower case may not be Python's.
    lowered = [_text(key.lower()) if key.isascii() else f"LOWER({_text(key)})" for key in loose]
    tests = {f"TRIM({text})": [*map(_text, exact)], f"LOWER(REPLACE({text}, ' ', ''))": lowered}
    return " OR ".join(
        f"{cell} IN ({', '.join(sorted(own))})" for cell, own in tests.items() if own
    )


def _zero_or_one(cell: str, gaps: Sequence[str]) -> str:
    """It may be stored as a number, as a boolean or as words."""
    text = f"LOWER(TRIM(CAST({cell} AS VARCHAR)))"
    # Some databases take a backslash for an escape.
    empty = ", ".join(map(_text, sorted({*NUMERIC_GAPS - {"\\n"}, *map(str.lower, gaps)})))
    return (
        f"(CASE WHEN {text} IN ('yes', 'y', 'true', 't') THEN 1"
        f" WHEN {text} IN ('no', 'n', 'false', 'f') THEN 0"
        f" WHEN {text} NOT IN ({empty}) THEN CAST({text} AS DOUBLE PRECISION) END)"
    )


def _value(number: float, column: Quantity) -> str:
    if column.kind == "number":
        return number_text(number)
    return f"TIMESTAMP '{moment(number)}'" if number % 1 else f"DATE '{moment(number).date()}'"


def _text(text: str) -> str:
    return _quoted(text, "'")


def _quoted(text: str, mark: str) -> str:
    return mark + text.replace(mark, 2 * mark) + mark
