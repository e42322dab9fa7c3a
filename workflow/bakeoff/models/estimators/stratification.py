"""The adjustment formula: compare the arms within each combination of the covariates."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from bakeoff.core.mean import Mean
from bakeoff.core.rows import Mask, Rows, weights_of
from bakeoff.errors import FitError
from bakeoff.models.base import Context
from bakeoff.models.encoding import levels_of
from bakeoff.models.estimators.base import Contrast, Estimator


class Stratification(Estimator):
    """Differences in means within strata of equal covariates, averaged by the strata's sizes."""

    bins: int | None = Field(
        None,
        ge=2,
        le=10_000,
        description="Cut a number with more distinct values than this into this many quantile "
        "bins. Confounding inside a bin remains. By default, every distinct value is a stratum.",
    )
    empty_strata: Literal["fail", "drop"] = Field(
        "fail",
        description="What to do where a stratum lacks an arm. `drop` counts its rows and leaves "
        "them out, so the estimate is for the rest.",
    )

    def contrast(self, rows: Rows, treated: Mask, context: Context) -> Contrast:
        stratum = self._strata(rows)
        cell, n_cells = 2 * stratum + treated, 2 * (stratum.max() + 1)
        sizes = np.bincount(cell, minlength=n_cells).reshape(-1, 2)
        own = weights_of(rows)
        targets = self.targets(treated) * own
        wanted = np.bincount(stratum, targets)
        empty = (wanted > 0) & (sizes.min(axis=1) == 0)
        dropped = np.count_nonzero(targets[empty[stratum]])
        counts = {"strata": len(sizes), "empty_strata": empty.sum(), "dropped": dropped}
        if empty.any() and (self.empty_strata == "fail" or not wanted[~empty].any()):
            raise FitError(self._why_empty(empty, not wanted[~empty].any()), counts)
        wanted[empty] = 0
        share, divisor = wanted / wanted.sum(), np.maximum(sizes, 1)

        within = own / np.bincount(cell, own)[cell]
        means = np.bincount(cell, within * rows.outcome, n_cells).reshape(-1, 2)
        residuals = rows.outcome - means.ravel()[cell]
        squares, freedom = np.bincount(cell, residuals**2, n_cells).reshape(-1, 2), divisor - 1
        if not freedom.any():
            raise FitError("too few rows: no stratum has two in one arm, so there is no variance")
        # A cell of one row has no variance of its own, so it takes the pooled one.
        pooled = squares.sum() / freedom.sum()
        variances = np.where(freedom > 0, squares / np.maximum(freedom, 1), pooled)

        effects = means[:, 1] - means[:, 0]
        estimate = float(share @ effects)
        weights = share[stratum] * within
        if rows.weights is not None or rows.clusters is not None:
            size = freedom.ravel()[cell]
            unshrunk = residuals * np.sqrt((size + 1) / np.maximum(size, 1))
            sampled = targets * ~empty[stratum] * (effects[stratum] - estimate) / wanted.sum()
            influence = np.where(treated, weights, -weights) * unshrunk + sampled
            lone = pooled * np.square(weights[size == 0]).sum()
            found = Mean.from_influence(estimate, influence, rows.clusters).widened(lone)
            return Contrast(found, weights, diagnostics=counts)
        noise = (variances / divisor).sum(axis=1)
        # The strata's shares are sampled too; the effects' own noise is already counted.
        spread = share @ ((effects - estimate) ** 2 - (1 - share) * noise)
        variance = float(share**2 @ noise + max(spread, 0) / wanted.sum())
        return Contrast(Mean(estimate, variance**0.5), weights, diagnostics=counts)

    def _strata(self, rows: Rows) -> NDArray[np.intp]:
        stratum = np.zeros(len(rows), np.intp)
        categorical = levels_of(rows.covariates)
        for name, column in rows.covariates.items():
            values = (column.cat.codes if name in categorical else column).to_numpy(np.float64)
            levels, codes = np.unique(values, return_inverse=True)
            if self.bins and name not in categorical and np.isfinite(levels).sum() > self.bins:
                cuts = np.nanquantile(values, np.arange(1, self.bins) / self.bins)
                codes = np.where(np.isnan(values), self.bins, np.searchsorted(cuts, values))
            stratum = np.unique(stratum * (codes.max() + 1) + codes, return_inverse=True)[1]
        return stratum

    def _why_empty(self, empty: Mask, all_: bool) -> str:
        cures = (
            "Use fewer covariates or bins" if self.bins else "Set bins for continuous covariates"
        )
        return (
            f"empty strata: {empty.sum():,} of {len(empty):,} strata lack an arm. "
            f"{cures}{'' if all_ else ', or set empty_strata: drop'}."
        )
