"""Result tables, formatted for the page."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from bakeoff.verdict.wording import (
    SUSPECT_NOTE,
    marked,
    mean_cell,
    number,
    percent,
    suspect,
    with_error,
)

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
    cells = frame.head(MOST_ROWS).astype(object).map(_cell)
    kept = (cells != "").any().to_numpy()
    numeric = [pd.api.types.is_numeric_dtype(dtype) for dtype in frame.dtypes[kept]]
    if len(frame) > MOST_ROWS:
        note += f" These are the first {MOST_ROWS} of {len(frame):,} rows; the CSV has them all."
    shown = cells.loc[:, kept]
    return Listing(title, list(map(str, shown)), shown.to_numpy().tolist(), numeric, note)


def _cell(value: Any) -> str:
    if pd.isna(value):
        return ""
    if not isinstance(value, float):
        return str(value)
    return f"{value:g}" if value == round(value, 2) and abs(value) < 1e3 else number(value, 4)


def crossed(frame: pd.DataFrame, rows: list[str], columns: str, cells: list[str]) -> pd.DataFrame:
    """A pivot table of `cells`, whose rows and columns stay in order of appearance."""
    found: dict[tuple[str, ...], dict[str, str]] = {}
    keys = frame[rows].itertuples(index=False, name=None)
    for key, column, cell in zip(keys, frame[columns], cells, strict=True):
        found.setdefault(key, {})[column] = cell
    labels = pd.DataFrame(list(found), columns=rows)
    return pd.concat([labels, pd.DataFrame(list(found.values()))], axis=1)


def means(summary: pd.DataFrame, by: list[str]) -> Listing:
    rows = summary[["mean", "se", "n_failed"]].itertuples(index=False)
    down, across = sorted(("model", "metric"), key=lambda column: -summary[column].nunique())
    names = [*map(marked, summary["model"], summary["adjustment"], strict=True)]
    table = crossed(summary.assign(model=names), [*by, down], across, [mean_cell(*r) for r in rows])
    note = "Mean ± standard error, over the fits that succeeded. From summary.csv."
    note += f" {SUSPECT_NOTE}" * any(map(suspect, summary["adjustment"]))
    return listing("Every metric", table, note)


def policies(found: pd.DataFrame, by: list[str]) -> Listing:
    def with_interval(*columns: str) -> list[str]:
        rows = found[list(columns)].itertuples(index=False)
        return ["{} ({} to {})".format(*map(number, row)) for row in rows]

    table = found[by].assign(
        policy=found["policy"] + found["recommended"].map({True: " (recommended)", False: ""}),
        treats=found["share_treated"].map(percent),
    )
    table["net gain"] = with_interval("value", "lower", "upper")
    table["over no targeting"] = with_interval("gain", "gain_lower", "gain_upper")
    return listing("Policies", table, "Per row, with 95% intervals. From policies.csv.")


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
