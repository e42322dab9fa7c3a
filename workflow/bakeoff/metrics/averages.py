"""Scores that are means over rows, with each row's contribution where that is wanted."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from bakeoff.core.rows import Floats
from bakeoff.metrics.base import Reference, Score


def mean(values: Floats, reference: Reference) -> Score:
    return Score(float(values.mean()), None if reference.fresh_rows else values)


def mean_product(left: Floats, right: Floats) -> float:
    # Not `@`: the last digits of a BLAS sum depend on its number of threads.
    return float(np.einsum("i,i->", left, right)) / len(left)


def root_mean_square(errors: Floats, reference: Reference) -> Score:
    root = mean_product(errors, errors) ** 0.5
    if reference.fresh_rows:
        return Score(root)
    # The delta method: a root changes by half the relative change of what is under it.
    return Score(root, (root + errors**2 / root) / 2 if root else np.zeros(len(errors)))


def sort_with_order(scores: Floats) -> tuple[NDArray[np.intp], Floats]:
    """The order that sorts `scores`, and the result, in half the time of `argsort`.

    Each row's number rides in the last bits of its score through a plain sort of integers.
    """
    bits = np.ascontiguousarray(scores, np.float64).view(np.int64)
    row_bits = (1 << len(scores).bit_length()) - 1
    keys = bits >> 63
    keys &= np.iinfo(np.int64).max
    keys ^= bits  # negative floats now sort as integers do
    keys &= ~row_bits
    keys |= np.arange(len(scores))
    keys.sort()
    keys &= row_bits
    ranked = scores.take(keys)
    if (ranked[1:] < ranked[:-1]).any():  # some scores differ only in those last bits
        repair = np.argsort(ranked, kind="stable")
        return keys[repair], ranked[repair]
    return keys, ranked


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
        self.order, ranked = sort_with_order(scores)
        self.edges = _group_edges(ranked, rounding)

    def count_below(self) -> Floats:
        """For each group, the rows with a lower score, and half of its own."""
        return (self.edges[1:] + self.edges[:-1]) * 0.5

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
