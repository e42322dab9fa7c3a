"""Refusing a covariate that gives away the outcome."""

import numpy as np
import pandas as pd

from bakeoff.core.rows import Floats, Rows
from bakeoff.errors import SettingError

MOST_ROWS = 50_000
LEAST_CHANGES = 20
LEAST_UNEXPLAINED = 0.002
CLEAR_EFFECT = 4


def check_leaks(rows: Rows, outcome: str) -> None:
    """The rows must be in an order that looks random."""
    rows = rows.take(np.arange(min(len(rows), MOST_ROWS)))
    ranks = np.asarray(pd.Series(rows.outcome).rank(), np.float64)
    if np.count_nonzero(np.diff(ranks)) < LEAST_CHANGES:
        return
    for name, column in rows.covariates.items():
        values = column.cat.codes if column.dtype.name == "category" else column
        order = np.argsort(values.to_numpy(), kind="stable")
        if _gives_away(ranks[order], rows.observed.arm[order].astype(np.float64)):
            raise SettingError(
                f"'{name}' all but gives away the outcome '{outcome}', so adjusting for it would "
                "hide any effect. Remove it. If it truly was fixed before treatment, make the "
                "change from it the outcome.",
                "covariates",
            )


def _gives_away(ranks: Floats, arms: Floats) -> bool:
    """Whether neighbours in a covariate have the same outcome, even when their arms differ."""
    steps = np.diff(ranks)
    steps[np.argmax(np.abs(steps))] = 0  # where a threshold parts the two values of an outcome
    if np.mean(np.square(steps)) > 2 * LEAST_UNEXPLAINED * ranks.var():
        return False
    effects = steps * np.diff(arms)
    return bool(effects.sum() ** 2 <= CLEAR_EFFECT**2 * 2 * np.square(effects).sum())
