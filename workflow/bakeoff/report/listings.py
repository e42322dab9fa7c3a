"""Result tables, formatted for the page."""

import math
from dataclasses import dataclass
from typing import Any

import pandas as pd

from bakeoff.summary.wording import number

MOST_ROWS = 200


@dataclass(frozen=True)
class Listing:
    title: str
    header: list[str]
    rows: list[list[str]]
    numeric: list[bool]
    note: str = ""


def listing(title: str, frame: pd.DataFrame, note: str = "") -> Listing:
    """The first rows of a table, without its empty columns."""
    shown = frame.head(MOST_ROWS)
    columns = [(str(name), [_cell(v) for v in values.tolist()]) for name, values in shown.items()]
    numeric = [pd.api.types.is_numeric_dtype(values) for _, values in shown.items()]
    kept = [i for i, (_, cells) in enumerate(columns) if any(cells)]
    if len(frame) > MOST_ROWS:
        note += f" These are the first {MOST_ROWS} of {len(frame):,} rows; the CSV has them all."
    return Listing(
        title,
        [columns[i][0] for i in kept],
        [list(row) for row in zip(*(columns[i][1] for i in kept), strict=True)],
        [numeric[i] for i in kept],
        note,
    )


def _cell(value: Any) -> str:
    if pd.isna(value):
        return ""
    return number(value, 4) if isinstance(value, float) else str(value)


def with_error(value: float, se: float) -> str:
    """As many digits as the error supports."""
    if math.isnan(value):
        return ""
    if not (0 < se < math.inf and 0 < abs(value) < math.inf):
        return number(value, 4)
    digits = math.floor(math.log10(abs(value))) - math.floor(math.log10(se)) + 2
    return f"{number(value, min(max(digits, 1), 6))} ± {number(se, 2)}"


def crossed(frame: pd.DataFrame, rows: list[str], columns: str, cells: list[str]) -> pd.DataFrame:
    """One column for each value of `columns`, in order of appearance."""
    found: dict[tuple[str, ...], dict[str, str]] = {}
    keys = frame[rows].itertuples(index=False, name=None)
    for key, column, cell in zip(keys, frame[columns], cells, strict=True):
        found.setdefault(key, {})[column] = cell
    labels = pd.DataFrame(list(found), columns=rows)
    return pd.concat([labels, pd.DataFrame(list(found.values()))], axis=1)


def means(summary: pd.DataFrame, by: list[str]) -> Listing:
    def cell(mean: float, se: float, failed: int, status: str) -> str:
        text = "n/a" if status == "not_applicable" else with_error(mean, se)
        return f"{text} ({failed:,} failed)".strip() if failed else text

    rows = summary[["mean", "se", "n_failed", "status"]].itertuples(index=False)
    table = crossed(summary, [*by, "model"], "metric", [cell(*row) for row in rows])
    note = "Mean ± standard error, over the fits that succeeded. From summary.csv."
    return listing("Every metric", table, note)


def pairs(wins: pd.DataFrame, by: list[str]) -> Listing:
    ahead = wins[(wins["gap"] > 0) | ((wins["gap"] == 0) & (wins["model"] < wins["rival"]))]
    columns = "metric model rival call gap gap_lower gap_upper win_rate ties p_value"
    note = "The gap is how much better the model is than its rival. From wins.csv."
    return listing("Paired differences", ahead[[*by, *columns.split()]], note)


def performance(measures: pd.DataFrame, by: list[str]) -> Listing:
    cells = [with_error(*row) for row in measures[["value", "se"]].itertuples(index=False)]
    table = crossed(measures, [*by, "model", "estimand", "n", "n_failed"], "measure", cells)
    note = "Each measure ± its Monte Carlo error. Relative measures are percentages."
    return listing("Performance on the average effect", table, f"{note} From performance.csv.")


def diagnostics(found: pd.DataFrame, by: list[str]) -> Listing:
    groups = found.dropna(subset="value").groupby([*by, "model", "diagnostic"], sort=False)
    table = groups["value"].agg(["min", "median", "max"]).reset_index()
    return listing("Fit diagnostics", table, "Over seeds. From diagnostics.csv.")
