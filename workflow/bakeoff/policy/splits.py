"""The questions that a tree may ask. Each column is cut into bins, and a split is a set of them."""

import math
from dataclasses import dataclass, replace
from itertools import combinations, pairwise
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
lazy import pandas as pd

from bakeoff.core.rows import Floats, Mask
from bakeoff.policy.rule import Split
from bakeoff.privacy import LEAST_NAMED
lazy from bakeoff.tables.columns import POOLED

FEW_LEVELS = 6
"""Every set of this many categories is tried."""


@dataclass(frozen=True)
class Binned:
    codes: NDArray[np.uint8]
    """Each row's bin."""
    splits: list[Split]
    left: Floats
    """Splits by bins: 1 where the bin goes left."""

    def take(self, rows: Mask) -> Binned:
        return replace(self, codes=self.codes[rows])

    def by_side(self, values: Floats) -> Floats:
        """From quantities by rows, their totals: left and right, by quantities by splits."""
        sums = np.array([np.bincount(self.codes, own, self.left.shape[1]) for own in values])
        return np.array([sums @ self.left.T, sums @ (1 - self.left.T)])

    def explained(self, effects: Floats, weights: Floats, least: float) -> Floats:
        """How much of the squared error in offers-by-rows `effects` each split removes."""
        centred = weights * (effects - np.average(effects, 1, weights)[:, None])
        count, weight, *sums = self.by_side(np.vstack([weights > 0, weights, centred]))[0]
        allowed = np.minimum(count, np.count_nonzero(weights) - count) >= least
        balance = np.where(allowed, weight * (1 - weight / weights.sum()), np.inf)
        return np.asarray(np.square(sums).sum(axis=0) / balance)


def binned(covariates: pd.DataFrame, effects: Floats, n_bins: int) -> list[Binned]:
    """The columns that can be split. `effects` is offers by rows, and puts categories in order."""
    found = (
        _categories(str(name), column, effects, n_bins)
        if column.dtype.name == "category"
        else _numbers(str(name), column.to_numpy(np.float64), n_bins)
        for name, column in covariates.items()
    )
    return [column for column in found if column.splits]


def _numbers(name: str, values: Floats, n_bins: int) -> Binned:
    gaps = np.isnan(values)
    ranked = np.sort(values[~gaps])
    if len(marks := np.unique(ranked)) > n_bins:
        marks = np.unique(ranked[((np.arange(n_bins) + 0.5) / n_bins * len(ranked)).astype(int)])
    edges = [_roundest(*pair) for pair in pairwise(marks.tolist())]
    codes = np.searchsorted(edges, values, "right").astype(np.uint8)
    is_yes_no = marks.tolist() == [0, 1] and np.isin(ranked, marks).all()
    kind: Literal["yes_no", "number"] = "yes_no" if is_yes_no else "number"
    left = np.tri(len(edges), len(edges) + 1)
    if not gaps.any():  # If one comes later, it goes with most rows.
        middle = float(ranked[len(ranked) // 2])
        return Binned(codes, [Split(name, kind, at, (), middle < at) for at in edges], left)
    codes[gaps] = len(edges) + 1
    splits = [Split(name, "gap")]
    splits += [Split(name, kind, at, (), side) for side in (False, True) for at in edges]
    known = np.vstack([np.ones(len(edges) + 1), left, left])
    return Binned(codes, splits, np.column_stack([known, [s.gaps_left for s in splits]]))


def _roundest(low: float, high: float) -> float:
    """The number above `low`, and at most `high`, that has the fewest digits."""
    if low < 0 <= high:
        return 0.0
    top = max(math.floor(math.log10(max(-low, high))), -200)
    for power in range(top, top - 15, -1):
        if (found := round(math.floor(high / 10.0**power + 1e-9) * 10.0**power, -power)) > low:
            return min(found, high)
    return high


def _categories(name: str, column: pd.Series[Any], effects: Floats, n_bins: int) -> Binned:
    counts = column.value_counts(sort=False).drop(POOLED, errors="ignore")
    levels = sorted(counts[counts >= LEAST_NAMED].nlargest(n_bins - 1).index)
    # Bin 0 holds gaps and rare categories, and will hold unseen ones.
    codes = (column.cat.set_categories(levels).cat.codes.to_numpy() + 1).astype(np.uint8)
    bins = range(1, len(levels) + 1)
    sizes = bins if len(levels) <= FEW_LEVELS else [1]
    sets = [own for size in sizes for own in combinations(bins, size)]
    if len(levels) > FEW_LEVELS:
        means = np.bincount(codes, effects.sum(axis=0))[1:] / np.bincount(codes)[1:]
        order = (1 + np.argsort(means, kind="stable")).tolist()
        ends = (own for size in bins[1:] for own in (order[:size], order[-size:]))
        sets += [tuple(sorted(own)) for own in ends]  # Of equal splits, the first is taken.
    splits = [Split(name, "category", levels=tuple(levels[at - 1] for at in own)) for own in sets]
    left = np.array([[at in own for at in (0, *bins)] for own in sets], np.float64)
    return Binned(codes, splits, left)
