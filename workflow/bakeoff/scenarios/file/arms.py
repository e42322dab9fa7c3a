"""Which arm each row was in."""

from collections import Counter

import numpy as np

from bakeoff.core.rows import Arms
from bakeoff.errors import SettingError, unknown
from bakeoff.tables.numbers import written_numbers
from bakeoff.tables.parsing import NUMERIC_GAPS
from bakeoff.tables.table import Table, folded, shortened

NEITHER = -1


class UnclearArms(SettingError):
    """The config must say which of `arms` to compare."""

    def __init__(self, message: str, key: str, arms: list[str]) -> None:
        super().__init__(message, key)
        self.arms = arms


def meaning(text: str) -> str | float:
    """A key that all spellings of a value share: 1, 1.0, TRUE and yes, or 'Mail' and 'mail.'."""
    if len(text) == 1 and text.isalpha():  # Arms F and N are not both "false".
        return folded(text)
    number = float(written_numbers([text], ".")[0])
    if np.isnan(number):
        number = float(written_numbers([text], ",")[0])
    return folded(text).rstrip(".。") if np.isnan(number) else number


def assign(
    table: Table, column: str, treated: str | tuple[str, ...] | None, control: str | None
) -> tuple[Arms, tuple[str, ...], Counter[str]]:
    """Each row's arm or NEITHER, the arms' names, and other values' counts, with "" for gaps."""
    texts, codes = table.values(column)
    if len(texts) > 1_000:
        raise SettingError(
            f"{table.source}: column '{column}' has {len(texts):,} different values, but a "
            "treatment must name each row's arm. Add a column that does.",
            "treatment",
        )
    meanings = [meaning(text) for text in texts]
    spelling = dict(zip(reversed(meanings), reversed(texts), strict=True))
    offers = [*treated] if isinstance(treated, tuple) else [treated]
    given = [("control", control), *(("treated", arm) for arm in offers)]
    for key, arm in given:
        if arm is not None and meaning(arm) not in spelling:
            hint = unknown("arm", arm, filter(None, texts))
            raise SettingError(f"{table.source}, column '{column}': {hint}", key)
    named = [None if arm is None else meaning(arm) for _, arm in given]
    if len(set(named[1:])) < len(offers):
        raise SettingError("an arm is listed twice, perhaps in two spellings.", "treated")

    free = [m for m in spelling if m not in named and m not in NUMERIC_GAPS]
    if named == [None, None] and set(free) in ({0.0, 1.0}, {"f", "t"}, {"n", "y"}):
        named = [*sorted(free)]
    elif named.count(None) == 1 and len(free) == 1:
        named[named.index(None)] = free[0]
    sides = {m: arm for arm, m in enumerate(named) if m is not None}
    if len(sides) < len(named):
        raise _unclear_arms(table, column, "control" if treated else "treated")

    names = tuple(spelling[m] if a is None else a for (_, a), m in zip(given, sides, strict=True))
    arms = np.array([sides.get(m, NEITHER) for m in meanings], np.int8)[codes]
    others: Counter[str] = Counter()
    for m, count in zip(meanings, np.bincount(codes).tolist(), strict=True):
        if m not in sides:
            others["" if m in NUMERIC_GAPS else spelling[m]] += count
    return arms, names, others


def _unclear_arms(table: Table, column: str, key: str) -> SettingError:
    counts = Counter(filter(None, table.cells[column].tolist()))
    shown = [f"'{shortened(text)}' ({count:,} rows)" for text, count in counts.most_common(8)]
    listed = ", ".join(shown) + (", ..." if len(counts) > 8 else "")
    found = f"{table.source}: column '{column}' holds {listed or 'nothing'}."
    if len(counts) < 2:
        cure = 'An effect needs treated and control rows. If controls are blank, set `control: ""`.'
        return SettingError(f"{found} {cure}", "treatment")
    arms = [text for text, _ in counts.most_common(20)]
    cure = "Say which to compare with `treated` and `control`."
    return UnclearArms(f"{found} {cure}", key, sorted(arms))
