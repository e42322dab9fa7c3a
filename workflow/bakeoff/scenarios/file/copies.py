"""Rows that are copies of one another, as against rows that are equal by chance.

Rows that agree on covariates and outcome by chance often differ in arm. Copies never do. So the
groups of mixed arms show how many of the other groups chance explains.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bakeoff.core.rows import Clusters, Floats, Rows
from bakeoff.tables.order import row_hashes

MOST_BY_CHANCE = 0.2
"""The share of the groups taken for copies that may be equal by chance."""


def copies(rows: Rows) -> Clusters | None:
    """A cluster for each row with its copies. None if there are no copies."""
    # Without a treatment, the outcome plays its part.
    table, mark = rows.covariates, pd.factorize(rows.outcome)[0]
    if rows.treatment is not None:
        table, mark = table.assign(**{"(outcome)": rows.outcome}), rows.treatment.astype(np.intp)
    group = pd.factorize(row_hashes(table))[0]
    _, first, size = np.unique(group, return_index=True, return_counts=True)
    repeated = np.flatnonzero(size > 1)
    if not len(repeated):
        return None
    is_mixed = np.bincount(group, mark != mark[first[group]])[repeated] > 0
    size = size[repeated]
    log_due = _log_rows_due(table, first[repeated], size)
    order = np.argsort(log_due, kind="stable")[: np.count_nonzero(log_due < 0)]

    # From the oddest values on, take groups for as long as chance explains few of them.
    shares, sizes = np.bincount(mark) / len(rows), np.unique_inverse(size)
    alike = np.array([np.sum(shares**m) for m in sizes.values])[sizes.inverse_indices]
    odds = (alike / np.maximum(1 - alike, 1e-9))[order]
    # One more mixed group is allowed for, unless the values are too odd to meet even once.
    unseen = np.minimum(odds, len(rows) / 2 * np.exp(log_due[order]))
    by_chance = np.cumsum(is_mixed[order] * odds) + unseen
    is_clean = by_chance <= MOST_BY_CHANCE * np.cumsum(~is_mixed[order])
    taken = order[: np.flatnonzero(is_clean).max(initial=-1) + 1]
    is_copy = np.isin(group, repeated[taken[~is_mixed[taken]]])
    return np.where(is_copy, first[group], np.arange(len(rows))) if is_copy.any() else None


def _log_rows_due(table: pd.DataFrame, at: NDArray[np.intp], size: NDArray[np.intp]) -> Floats:
    """How many other rows would equal each of these, if the columns were independent."""
    found = np.full(len(at), np.log(len(table)))
    for _, column in table.items():
        codes = pd.factorize(column, use_na_sentinel=False)[0]
        counts = np.bincount(codes)
        others = counts[codes[at]] - size
        # Where most values are common, it is no surprise that one is this group's alone.
        due = np.where(others, others + 0.5, max(0.5, float(np.median(counts)) / 4))
        found += np.log(due / (len(table) - size + 0.5))
    return found
