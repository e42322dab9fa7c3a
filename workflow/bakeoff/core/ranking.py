"""Rows ranked by a score, with ties up to rounding kept together."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from bakeoff.core.rows import Floats


def _group_edges(ranked: Floats, rounding: Callable[[Floats], Floats]) -> NDArray[np.intp]:
    """Where each group of sorted scores that are equal up to rounding starts, and the end."""
    gaps = np.diff(ranked)
    is_edge = np.concatenate(([True], gaps > 0, [True]))
    near = np.flatnonzero(is_edge[1:-1] & (gaps <= rounding(ranked[[0, -1]]).max()))
    near = near[gaps[near] <= rounding(ranked[near])]
    if len(near):
        # Small steps that add up to more than rounding are real differences, closely packed.
        low, high = ranked[near], ranked[near + 1]
        starts = np.append(True, low[1:] != high[:-1])
        is_wide = high[np.roll(starts, -1)] - low[starts] > rounding(low[starts])
        is_edge[near + 1] = is_wide[np.cumsum(starts) - 1]
    return np.flatnonzero(is_edge)


class Ranking:
    """Rows grouped by equal scores, lowest first, so that their order in the table is moot.

    `rounding` gives how far from each score another may be, and still count as equal to it.
    """

    def __init__(self, scores: Floats, rounding: Callable[[Floats], Floats]) -> None:
        self.order = np.argsort(scores)
        self.edges = _group_edges(scores.take(self.order), rounding)

    def weighted_edges(self, weights: Floats | None) -> Floats:
        """The weight of the rows before each group, and of all."""
        if weights is None:
            return self.edges.astype(np.float64)
        return np.append(0, np.cumsum(self.totals(weights)))

    def totals(self, values: Floats) -> Floats:
        """For each group, the sum of its rows' values."""
        ranked = values.take(self.order)
        untied = len(self.edges) > len(values)
        return ranked if untied else np.add.reduceat(ranked, self.edges[:-1])

    def total_below(self, values: Floats) -> Floats:
        """For each row, the sum of the values of rows with a lower score, and half of its ties'."""
        totals = self.totals(values)
        below = np.empty(len(values))
        below[self.order] = np.repeat(np.cumsum(totals) - totals / 2, np.diff(self.edges))
        return below
