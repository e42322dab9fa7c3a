"""Of many covariates, the few that show any sign of mattering."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy import pandas as pd
lazy from scipy.special import chdtrc

from bakeoff.core.rows import Floats, Rows, weights_of
from bakeoff.models.regularised.additive import MAX_ROWS, at_most, fit_additive
from bakeoff.models.regularised.boosted_additive import in_own_arm

WIDE = 60
"""With no more covariates than this, all stay."""
BINS = 8
FIRST_ROUND = 8
FALSE_SHARE = 0.1
"""Of those that a round finds, by Benjamini and Hochberg's rule."""


def screened(rows: Rows, rng: np.random.Generator) -> Rows:
    """The same rows of two arms, less the covariates that an outcome model can do without.

    Each round adds some that follow what the earlier ones leave unexplained. Where chances are
    unknown, all stay: many faint confounders can add up to a bias.
    """
    names = rows.covariates.columns
    if rows.chances is None or len(names) <= WIDE:
        return rows
    some = replace(at_most(rows, MAX_ROWS, rng), binary_outcome=False)
    bins, kept = Bins.of(some.covariates), np.zeros(len(names), bool)
    while kept.sum() <= WIDE:
        few = some.with_columns(names[kept].tolist())
        left = some.outcome - in_own_arm(fit_additive(few, rng).scores(few.covariates), few)
        # A covariate may move the outcome, the effect or, in a product with another, the spread.
        targets = left, left * (some.observed.arm - some.observed.arm.mean()), np.abs(left)
        chance = np.min([bins.p_values(own * weights_of(some)) for own in targets], axis=0)
        order = np.argsort(np.where(kept, np.inf, chance), kind="stable")[: np.sum(~kept)]
        allowed = FALSE_SHARE * np.arange(1, len(order) + 1) / len(order) / len(targets)
        if not len(found := np.flatnonzero(chance[order] < allowed)):
            return rows.with_columns(names[kept].tolist())
        kept[order[: min(found[-1] + 1, max(FIRST_ROUND, 2 * kept.sum()))]] = True
    return rows


@dataclass(frozen=True)
class Bins:
    """Arrays have a row for each covariate. A number's bins hold equal shares; gaps come first."""

    codes: list[NDArray[Any]]
    counts: Floats

    @classmethod
    def of(cls, covariates: pd.DataFrame) -> Bins:
        codes = [_codes(column) for _, column in covariates.items()]
        width = 1 + max(int(own.max()) for own in codes)
        return cls(codes, np.array([np.bincount(own, None, width) for own in codes], np.float64))

    def p_values(self, target: Floats) -> Floats:
        """Of the better of two tests: that the bins' means differ, and that they have a trend."""
        target = (target - target.mean()) / (target.std() or 1)
        counts, rank = self.counts, np.arange(self.counts.shape[1])
        sums = np.array([np.bincount(own, target, len(rank)) for own in self.codes])
        freedom = np.maximum(np.count_nonzero(counts, axis=1) - 1, 1)
        differ = chdtrc(freedom, (sums**2 / np.maximum(counts, 1)).sum(axis=1))
        spread = counts @ rank**2 - (counts @ rank) ** 2 / len(target)
        trend = chdtrc(1, (sums @ rank) ** 2 / np.maximum(spread, 1e-3))
        return np.asarray(2 * np.minimum(differ, trend))


def _codes(column: pd.Series[Any]) -> NDArray[Any]:
    if column.dtype.name == "category":
        return column.cat.codes.to_numpy().astype(np.int16) + 1
    values = column.to_numpy()
    known = np.sort(values[~np.isnan(values)])
    edges = known[np.arange(BINS if len(known) else 0) * len(known) // BINS, None]
    # The least value has a bin of its own, since nearly all rows may share it.
    return ((values >= edges).sum(axis=0) + (values > edges[:1]).sum(axis=0)).astype(np.int16)
