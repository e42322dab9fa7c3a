"""An additive model and its small trees as tables, which give the same scores several times faster.

A column's knots and thresholds cut it into cells. In each, every term is a straight line, and every
tree has a set of leaves that the cell can reach. A row's leaf is the one that all its cells reach.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy import pandas as pd

from bakeoff.core.rows import Floats
from bakeoff.models.lightgbm.trees import Tree, trees_of
from bakeoff.models.regularised.additive import Additive
from bakeoff.models.regularised.basis import ColumnGroup
from bakeoff.models.regularised.boosting import Trees

MOST_LEAVES = 16
CHUNK = 2048  # rows that stay in the processor's cache


class Lookup:
    def __init__(self, additive: Additive, boosted: Trees) -> None:
        trees = trees_of(boosted.stored.text) if boosted.stored else []
        layout, self.additive = boosted.layout, additive
        terms = list(zip(additive.terms, additive.tables, strict=True))
        factors = [own for own in terms if own[0].times]
        factors += [(term.times, term.times.table) for term, _ in factors if term.times]
        cells = {
            name: _Cells.of(layout.levels.get(name), own, _thresholds(trees, feature))
            for feature, name in enumerate(layout.columns)
            for own in [[term for term, _ in terms + factors if term.name == name]]
            if own or _thresholds(trees, feature) or not feature
        }
        self.names, self.edges = list(cells), [own.edges for own in cells.values()]
        self.anchors, self.starts = _joined([own.anchors for own in cells.values()])
        self.tops = np.array([own.anchors[-1] for own in cells.values()])

        # The pieces: each column's own terms added up, then both factors of each product.
        pieces = [
            (
                name,
                own.lines([both for both in terms if both[0].name == name and not both[0].times]),
            )
            for name, own in cells.items()
        ]
        pieces += [(term.name, cells[term.name].lines([(term, table)])) for term, table in factors]
        self.owners = np.array([self.names.index(name) for name, _ in pieces])
        self.heights, self.shifts = _joined([lines[0] for _, lines in pieces])
        self.slopes = np.concatenate([lines[1] for _, lines in pieces])
        self.n_products = len(factors) // 2

        features = {layout.columns.index(name): own.anchors_and_gap for name, own in cells.items()}
        self.reach = np.zeros((len(self.anchors), len(trees)), np.uint16)
        leaves = np.zeros((len(trees), MOST_LEAVES))
        for at, tree in enumerate(trees):
            self.reach[:, at] = _reach(tree, features)
            leaves[at, : len(tree.leaf_value)] = boosted.unit * tree.leaf_value
        self.leaves, self.first_leaves = leaves.ravel(), MOST_LEAVES * np.arange(len(trees))

    def scores(self, numbers: Mapping[str, Floats]) -> Floats:
        """`numbers` has each column, with a category as its position among the levels."""
        columns = [numbers[name] for name in self.names]
        if len(columns[0]) <= CHUNK:
            return self._scores(columns)
        scores = np.empty(len(columns[0]))
        for start in range(0, len(scores), CHUNK):
            rows = slice(start, start + CHUNK)
            scores[rows] = self._scores([column[rows] for column in columns])
        return scores

    def _scores(self, columns: list[Floats]) -> Floats:
        """Sums run along rows of a table, so that their rounding is the same in any batch."""
        cell = np.array([*map(np.ndarray.searchsorted, self.edges, columns, strict=True)])
        anywhere = cell + self.starts[:, None]
        beyond = np.fmin(columns, self.tops[:, None]) - self.anchors.take(anywhere)
        at = cell[self.owners] + self.shifts[:, None]
        pieces = self.heights.take(at) + self.slopes.take(at) * beyond[self.owners]
        ends = len(columns), len(columns) + self.n_products
        pieces[ends[0] : ends[1]] *= pieces[ends[1] :]
        scores = self.additive.intercepts[0] + pieces[: ends[1]].T.copy().sum(axis=1)
        if self.additive.link:
            scores = self.additive.link(scores)
        reached = np.bitwise_and.reduce(self.reach.take(anywhere, axis=0))
        leaf = np.bitwise_count(reached - np.uint16(1)) + self.first_leaves
        return np.asarray(scores + self.leaves.take(leaf).sum(axis=1))


@dataclass(frozen=True)
class _Cells:
    """One up to each edge, one beyond the last, and one for a gap."""

    edges: Floats
    """They end with infinity, which a gap is sorted after."""
    levels: pd.Index[Any] | None

    @classmethod
    def of(
        cls, levels: pd.Index[Any] | None, terms: list[ColumnGroup], cuts: list[float]
    ) -> _Cells:
        knots = [knot for term in terms if term.knots is not None for knot in term.knots]
        edges = [0, *cuts, *knots] if levels is None else range(len(levels))
        return cls(np.unique([*edges, np.inf]), levels)

    @property
    def anchors(self) -> Floats:
        """A value in each cell: its upper edge, where that is finite."""
        return np.append(self.edges[:-1], [np.nextafter(self.edges[-2], np.inf)] * 2)

    @property
    def anchors_and_gap(self) -> Floats:
        return np.append(self.anchors[:-1], np.nan)

    def lines(self, terms: list[tuple[ColumnGroup, Floats]]) -> tuple[Floats, Floats]:
        """The sum of the terms in each cell: its height at the anchor, and its slope."""
        probe = pd.Series(self.anchors_and_gap)
        if self.levels is not None:
            probe = pd.Series(pd.Categorical([*self.levels, None, None], self.levels))
        heights, slopes = np.zeros((2, len(probe)))
        for term, table in terms:
            heights += term.look_up(probe, table)[0]
        slopes[1:-2] = np.diff(heights[:-2]) / np.diff(self.edges[:-1])
        return heights, slopes


def _thresholds(trees: list[Tree], feature: int) -> list[float]:
    return [cut for tree in trees for cut in tree.threshold[tree.split_feature == feature]]


def _joined(parts: list[Floats]) -> tuple[Floats, NDArray[np.intp]]:
    """Also gives where each starts."""
    return np.concatenate(parts), np.cumsum([0, *map(len, parts[:-1])])


def _reach(tree: Tree, values: dict[int, Floats]) -> NDArray[np.uint16]:
    """For each of each feature's values, a bit for every leaf that no split on it rules out."""
    below = {~leaf: np.uint16(1 << leaf) for leaf in range(len(tree.leaf_value))}
    every_leaf = (1 << len(tree.leaf_value)) - 1
    reach = {feature: np.full(len(own), every_leaf, np.uint16) for feature, own in values.items()}
    for node, feature in reversed(list(enumerate(tree.split_feature))):
        left, right = below[tree.left_child[node]], below[tree.right_child[node]]
        reach[feature] &= np.where(tree.goes_left(node, values[feature]), ~right, ~left)
        below[node] = left | right
    return np.concatenate(list(reach.values()))
