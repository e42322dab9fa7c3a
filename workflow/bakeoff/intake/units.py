"""From a table to the units of a study: those in the two arms, with an outcome."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from bakeoff.data import Arms, Floats
from bakeoff.errors import SettingError, unknown
from bakeoff.intake.arms import NEITHER, assign, meaning
from bakeoff.intake.columns import NUMERIC_GAPS, blank_gaps, numbers
from bakeoff.intake.table import Cells, Table, shortened

if TYPE_CHECKING:
    from bakeoff.scenarios.file import File

# As pandas, Dask and R's readr name a column of row numbers that had no name.
_SAVED_INDEX = re.compile(r"Unnamed: 0(\.\d+)*|__index_level_\d+__|__null_dask_index__|\.\.\.1")


@dataclass(frozen=True)
class Units:
    table: Table
    outcome: Floats
    treatment: Arms | None
    notes: tuple[str, ...]


def units_of(table: Table, file: File) -> Units:
    blank_gaps(table, [name for name in table.cells if name != file.id], file)
    n_read, left_out = len(table), {}
    arms = None
    if file.treatment is not None:
        found = assign(table, file.treatment, file.treated, file.control)
        for value, count in sorted(found.others.items(), key=lambda arm: (-arm[1], not arm[0])):
            reason = f"in the arm '{shortened(value)}'" if value else f"with no {file.treatment}"
            left_out[reason] = count
        table, arms = table.take(found.arms != NEITHER), found.arms[found.arms != NEITHER]

    outcome = _outcome(table, file)
    known, warning = ~np.isnan(outcome), []
    if not known.all():
        reason = f"with no {file.outcome}"
        if arms is not None:
            n_treated = int(arms[~known].sum())
            reason += f" ({n_treated:,} treated, {(~known).sum() - n_treated:,} control)"
            arms = arms[known]
        left_out[reason] = int((~known).sum())
        if known.mean() < 0.95:
            warning = [
                f"{1 - known.mean():.0%} of the rows have no {file.outcome}. If a gap means zero, "
                "write 0; if treatment changes who has a gap, the effects are biased.",
            ]
        table, outcome = table.take(known), outcome[known]
    if file.id in table.cells:
        refuse_repeats(table, file.id)
    notes = (_tally(table, n_read, arms, left_out), *table.notes, *warning)
    return Units(table, outcome, arms, notes)


def is_saved_index(table: Table, name: str) -> bool:
    if name not in ("index", "level_0"):
        return bool(_SAVED_INDEX.fullmatch(name))
    # reset_index and to_stata use these names, but so may a price index.
    cells = table.cells[name]
    return bool(np.strings.isdigit(cells).all()) and _all_differ(cells)


def looks_like_id(table: Table, name: str) -> bool:
    named_so = re.search(r"(?:^|[_ .-])(?i:id|no\.?|uuid)$|[a-z]Id$|ID$|番号$", name)
    return is_saved_index(table, name) or (bool(named_so) and _all_differ(table.cells[name]))


def _all_differ(cells: Cells) -> bool:
    return len(set(cells.tolist())) == len(cells)


def refuse_repeats(table: Table, name: str) -> None:
    texts, codes = table.values(name)
    if len(texts) == len(table):
        return
    first = np.unique(codes, return_index=True)[1][codes]
    repeated = (first != np.arange(len(table))) & (table.cells[name] != "")
    if repeated.any():
        earlier = f"{table.unit} {table.lines[first[np.argmax(repeated)]]}"
        raise table.refusal(name, repeated, f"is also on {earlier}. Keep one row for each id.")


def _outcome(table: Table, file: File) -> Floats:
    texts, codes = table.values(file.outcome)
    if file.positive is None:
        words = [text for text in texts if text.casefold() not in NUMERIC_GAPS]
        if len(words) == 2 and all(len(w) > 1 and isinstance(meaning(w), str) for w in words):
            raise SettingError(
                f"{table.source}: column '{file.outcome}' holds '{words[0]}' and '{words[1]}'. "
                "Say which counts as 1 with `positive`.",
                "outcome",
            )
        return numbers(table, file.outcome, file)
    hits = np.array([meaning(text) == meaning(file.positive) for text in texts], np.float64)
    if not hits.any():
        hint = unknown("value", file.positive, filter(None, texts))
        raise SettingError(f"{table.source}, column '{file.outcome}': {hint}", "positive")
    hits[[text.casefold() in NUMERIC_GAPS - {"none"} for text in texts]] = np.nan
    return hits[codes]


def _tally(table: Table, n_read: int, arms: Arms | None, left_out: Mapping[str, int]) -> str:
    text = f"{table.source}: {len(table):,} of {n_read:,} rows used"
    if arms is not None:
        text += f" ({arms.sum():,} treated, {len(arms) - arms.sum():,} control)"
    reasons = [f"{count:,} {reason}" for reason, count in left_out.items()]
    if len(reasons) > 8:
        reasons[7:] = [f"{sum(list(left_out.values())[7:]):,} others"]
    return text + (f". Left out: {'; '.join(reasons)}." if reasons else ".")
