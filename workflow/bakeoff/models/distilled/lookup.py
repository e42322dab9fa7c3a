"""Students as tables, which give the same scores many times faster.

A column's knots and thresholds cut it into cells. In each, every term is a straight line, and every
tree has a set of leaves that the cell can reach. A row's leaf is the one that all its cells reach.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import iand
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
lazy import pandas as pd

from bakeoff.core.rows import Floats
from bakeoff.models.lightgbm.trees import Tree, trees_of
from bakeoff.models.regularised.basis import ColumnGroup

if TYPE_CHECKING:
    from bakeoff.models.distilled.student import Student

type Terms = list[tuple[ColumnGroup, Floats]]

MOST_LEAVES = 16
CHUNK = 512  # rows that stay in the processor's cache


class Lookup:
    """Several students share the work of finding each row's cells."""

    def __init__(self, students: Sequence[Student]) -> None:
        self.links = [own.additive.link for own in students]
        self.intercepts = np.array([own.additive.intercepts for own in students])
        forests = [trees_of(own.trees.stored.text) if own.trees.stored else [] for own in students]
        cells = _cells_of(students, forests)
        self.names, self.edges = list(cells), [own.edges for own in cells.values()]
        self.anchors, self.starts = _joined([own.anchors for own in cells.values()])
        self.tops = np.array([[own.anchors[-1]] for own in cells.values()])

        terms = [[*zip(own.additive.terms, own.additive.tables, strict=True)] for own in students]
        self.lines = np.stack([_main_lines(own, cells) for own in terms], axis=1)
        self._set_products([[both for both in own if both[0].times] for own in terms], cells)

        # Each student has as many trees as any other. Those that it lacks have one leaf, of 0.
        shape = len(students), max(1, *map(len, forests))
        reach, leaves = (
            np.ones((len(self.anchors), *shape), np.uint16),
            np.zeros((*shape, MOST_LEAVES)),
        )
        for at, (student, forest) in enumerate(zip(students, forests, strict=True)):
            for place, tree in enumerate(forest):
                reach[:, at, place] = _reach(tree, student.trees.layout.columns, cells)
                leaves[at, place, : len(tree.leaf_value)] = student.trees.unit * tree.leaf_value
        by_column = enumerate(np.split(reach, self.starts[1:, 0]))
        self.reach = [(at, own) for at, own in by_column if not at or (own != own[0]).any()]
        self.leaves, self.first_leaves = (
            leaves.ravel(),
            np.arange(0, leaves.size, MOST_LEAVES).reshape(shape),
        )

    def _set_products(self, products: list[Terms], cells: dict[str, _Cells]) -> None:
        """Likewise, a product that a student lacks is 0 times 0."""
        pieces: list[tuple[str, Terms]] = []
        for own in products:
            for term, table in own:
                assert term.times
                pieces += [
                    (term.name, [(term, table)]),
                    (term.times.name, [(term.times, term.times.table)]),
                ]
            pieces += [(self.names[0], [])] * 2 * (max(1, *map(len, products)) - len(own))
        self.owners = np.array([self.names.index(name) for name, _ in pieces])
        self.factors, self.shifts = _joined([cells[name].lines(own) for name, own in pieces])

    def scores(self, numbers: Mapping[str, Floats]) -> Floats:
        """A row for each student. `numbers` has a category as its position among the levels."""
        columns = [numbers[name] for name in self.names]
        scores = np.empty((len(self.links), len(columns[0])))
        for start in range(0, scores.shape[1], CHUNK):
            values = np.array([column[start : start + CHUNK] for column in columns])
            # NumPy would add up a lone row in another order, and so round it differently.
            found = self._scores(values if values.shape[1] > 1 else values.repeat(2, axis=1))
            scores[:, start : start + CHUNK] = found[:, : values.shape[1]]
        return scores

    def _scores(self, values: Floats) -> Floats:
        cell = np.array([*map(np.ndarray.searchsorted, self.edges, values, strict=True)])
        anywhere = cell + self.starts
        beyond = np.fmin(values, self.tops) - self.anchors.take(anywhere)
        scores = self.intercepts + _on(self.lines, anywhere, beyond).sum(axis=1)
        factors = _on(self.factors, cell[self.owners] + self.shifts, beyond[self.owners])
        scores += (factors[::2] * factors[1::2]).reshape(len(scores), -1, cell.shape[1]).sum(axis=1)
        for own, link in zip(scores, self.links, strict=True):
            own[:] = link(own) if link else own
        reached = reduce(iand, (own.take(cell[at], axis=0) for at, own in self.reach))
        leaf = np.bitwise_count(reached - np.uint16(1)) + self.first_leaves
        return np.asarray(scores + self.leaves.take(leaf).sum(axis=2).T)


def _on(lines: Floats, cell: NDArray[np.intp], beyond: Floats) -> Floats:
    """Each cell's line, that far beyond its anchor."""
    heights, slopes = lines.take(cell, axis=-1)
    return np.asarray(np.add(heights, np.multiply(slopes, beyond, slopes), heights))


@dataclass(frozen=True)
class _Cells:
    """One up to each edge, one beyond the last, and one for a gap."""

    edges: Floats
    """They end with infinity, which a gap is sorted after."""
    levels: pd.Index[Any] | None

    @cached_property
    def anchors(self) -> Floats:
        """A value in each cell: its upper edge, where that is finite."""
        return np.append(self.edges[:-1], [np.nextafter(self.edges[-2], np.inf)] * 2)

    @cached_property
    def anchors_and_gap(self) -> Floats:
        return np.append(self.anchors[:-1], np.nan)

    def lines(self, terms: Terms) -> Floats:
        """The sum of the terms in each cell: its height at the anchor, and its slope."""
        heights, slopes = lines = np.zeros((2, len(self.edges) + 1))
        for term, table in terms:
            heights += term.look_up(self.probe, table)[0]
        slopes[1:-2] = np.diff(heights[:-2]) / np.diff(self.edges[:-1])
        return lines

    @cached_property
    def probe(self) -> pd.Series[Any]:
        if self.levels is None:
            return pd.Series(self.anchors_and_gap)
        return pd.Series(pd.Categorical([*self.levels, None, None], self.levels))


def _cells_of(students: Sequence[Student], forests: list[list[Tree]]) -> dict[str, _Cells]:
    """Of the columns that any student uses, and at least one."""
    cuts: dict[str, list[float]] = defaultdict(list, {students[0].trees.layout.columns[0]: [0]})
    levels: dict[str, pd.Index[Any]] = {}
    for student, forest in zip(students, forests, strict=True):
        levels |= (layout := student.trees.layout).levels
        terms = student.additive.terms
        for term in (*terms, *(own.times for own in terms if own.times)):
            cuts[term.name] += [] if term.knots is None else term.knots.tolist()
        for tree in forest:
            for feature, threshold in zip(tree.split_feature, tree.threshold, strict=True):
                cuts[layout.columns[feature]].append(threshold)
    return {
        name: _Cells(
            np.unique([*(range(len(levels[name])) if name in levels else own), np.inf]),
            levels.get(name),
        )
        for name, own in cuts.items()
    }


def _main_lines(terms: Terms, cells: dict[str, _Cells]) -> Floats:
    by_column: dict[str, Terms] = defaultdict(list)
    for term, table in terms:
        by_column[term.name] += [] if term.times else [(term, table)]
    return np.hstack([own.lines(by_column[name]) for name, own in cells.items()])


def _joined(parts: list[Floats]) -> tuple[Floats, NDArray[np.intp]]:
    """Along their last axis. Also gives a column of where each starts."""
    return np.hstack(parts), np.cumsum([0, *(own.shape[-1] for own in parts[:-1])])[:, None]


def _reach(tree: Tree, features: Sequence[str], cells: dict[str, _Cells]) -> NDArray[np.uint16]:
    """For each cell, a bit for every leaf that no split on its column rules out."""
    below = {~leaf: np.uint16(1 << leaf) for leaf in range(len(tree.leaf_value))}
    every_leaf = (1 << len(tree.leaf_value)) - 1
    reach = {name: np.full(len(own.anchors), every_leaf, np.uint16) for name, own in cells.items()}
    for node, feature in reversed(list(enumerate(tree.split_feature))):
        left, right = below[tree.left_child[node]], below[tree.right_child[node]]
        name = features[feature]
        reach[name] &= np.where(tree.goes_left(node, cells[name].anchors_and_gap), ~right, ~left)
        below[node] = left | right
    return np.concatenate(list(reach.values()))
