"""Putting a study's tables together from what each scenario adds."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from bakeoff.study.results import Tables

type Row = dict[str, Any]
type Said = Iterable[tuple[str, str, str]]
"""Findings, each as its scenario, topic and text."""


def by_scenario(made: Mapping[str, Mapping[str, Iterable[Row]]]) -> dict[str, pd.DataFrame]:
    """From each scenario's rows of each table. A table without rows is left out."""
    rows: dict[str, list[Row]] = {}
    for scenario, tables in made.items():
        for name, found in tables.items():
            rows.setdefault(name, []).extend({"scenario": scenario, **row} for row in found)
    return {name: pd.DataFrame(found) for name, found in rows.items() if found}


def as_findings(said: Said) -> pd.DataFrame:
    return pd.DataFrame(said, columns=["scenario", "topic", "text"])


def more_findings(tables: Tables, said: Said) -> dict[str, pd.DataFrame]:
    """The table of findings with these at its end, if there are any."""
    if (added := as_findings(said)).empty:
        return {}
    return {"findings": pd.concat([tables["findings"], added], ignore_index=True)}
