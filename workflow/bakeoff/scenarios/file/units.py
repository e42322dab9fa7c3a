"""From a table to the units of a study: those in the compared arms, with an outcome."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from bakeoff.core.rows import Arms, Floats, arm_names
from bakeoff.errors import BakeoffError, SettingError, unknown
from bakeoff.scenarios.file.arms import NEITHER, assign, meaning
from bakeoff.scenarios.file.settings import FileSettings
from bakeoff.tables.columns import blank_gaps, learn
from bakeoff.tables.ids import looks_like_id, refuse_repeats
from bakeoff.tables.parsing import NUMERIC_GAPS, numbers, row_weights
from bakeoff.tables.table import Table, shortened


@dataclass(frozen=True)
class Units:
    table: Table
    outcome: Floats
    treatment: Arms | None
    notes: tuple[str, ...]
    weights: Floats | None = None
    arms: tuple[str, ...] = ("0", "1")
    """Their names, the control's first."""


def units_of(table: Table, file: FileSettings) -> Units:
    blank_gaps(table, [name for name in table.cells if name != file.id], file)
    n_read, left_out = len(table), {}
    arms, names = None, Units.arms
    if file.treatment is not None:
        arms, names, others = assign(table, file.treatment, file.treated, file.control)
        for value, count in sorted(others.items(), key=lambda arm: (-arm[1], not arm[0])):
            reason = f"in the arm '{shortened(value)}'" if value else f"with no {file.treatment}"
            left_out[reason] = count
        table, arms = table.take(arms != NEITHER), arms[arms != NEITHER]

    if file.weight is not None and not (counts := row_weights(table, file.weight, file) > 0).all():
        left_out["with a weight of 0"] = int((~counts).sum())
        table, arms = table.take(counts), None if arms is None else arms[counts]

    outcome = _outcome(table, file)
    known, warning = ~np.isnan(outcome), []
    if not known.all():
        reason = f"with no {file.outcome}"
        if arms is not None:
            reason += f" ({_by_arm(arms[~known], names)})"
            arms = arms[known]
        left_out[reason] = int((~known).sum())
        if known.mean() < 0.95:
            warning = [
                f"{1 - known.mean():.0%} of the rows have no {file.outcome}. If a gap means zero, "
                "write 0; if treatment changes who has a gap, the effects are biased.",
            ]
        table, outcome = table.take(known), outcome[known]
    if file.id is not None:
        refuse_repeats(table, file.id)
    notes = (_tally(table, n_read, arms, names, left_out), *table.notes, *warning)
    weights = None if file.weight is None else row_weights(table, file.weight, file)
    return Units(table, outcome, arms, notes, weights, names)


def possible_covariates(table: Table, file: FileSettings) -> tuple[dict[str, Any], list[str]]:
    """The values of each column that could be a covariate, and why each other one couldn't."""
    values, reasons = {}, []
    for name in (name for name in table.cells if name not in file.roles):
        if looks_like_id(table, name):
            reasons.append(f"{name} looks like an id.")
            continue
        try:
            values[name] = learn(table, name, file, name in file.categorical)[1]
        except BakeoffError as error:
            reasons.append(str(error))
    return values, reasons


def _outcome(table: Table, file: FileSettings) -> Floats:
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


def _by_arm(arms: Arms, names: tuple[str, ...]) -> str:
    counts = zip(np.bincount(arms, minlength=len(names)), arm_names(names[1:]), strict=True)
    control, *offers = (f"{count:,} {name}" for count, name in counts)
    return ", ".join([*offers, control])


def _tally(
    table: Table,
    n_read: int,
    arms: Arms | None,
    names: tuple[str, ...],
    left_out: Mapping[str, int],
) -> str:
    text = f"{table.source}: {len(table):,} of {n_read:,} rows used"
    if arms is not None:
        text += f" ({_by_arm(arms, names)})"
    reasons = [f"{count:,} {reason}" for reason, count in left_out.items()]
    if len(reasons) > 8:
        reasons[7:] = [f"{sum(list(left_out.values())[7:]):,} others"]
    return text + (f". Left out: {'; '.join(reasons)}." if reasons else ".")
