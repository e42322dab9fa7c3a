"""The tree of depth 1 to 3 that gains most, found exactly.

Whatever a pair of splits does to the rows can be read from a histogram of their two columns. So
the rows are counted once for each pair of columns, and never for a single split.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement

import numpy as np
lazy from scipy.optimize import linprog

from bakeoff.core.rows import Floats, Mask
from bakeoff.policy.rule import Branch, Leaf, Tree, height
from bakeoff.policy.splits import Binned

ROUNDING = 1e-12
MOST_PRICES = 20


@dataclass(frozen=True)
class Search:
    columns: Sequence[Binned]
    gains: Floats
    """Offers by rows, weighted. The control gains 0."""
    least: int
    """The fewest rows in a leaf."""

    def best(self, depth: int) -> Tree:
        """Of trees that gain the same, a shallower one."""
        totals = np.append(0, self.gains.sum(axis=1))
        most, found = totals.max(), None
        rounding = ROUNDING * np.abs(self.gains).sum()
        for below in range(depth):
            for column, values in zip(self.columns, self._by_root(below), strict=True):
                if (value := values.max()) > most + rounding:
                    most, found = value, (column, int(np.argmax(values >= value - rounding)), below)
        if found is None:
            return Leaf(int(totals.argmax()))
        column, at, below = found
        left = column.left[at, column.codes] > 0
        return Branch(column.splits[at], *(self.take(side).best(below) for side in (left, ~left)))

    def take(self, rows: Mask) -> Search:
        return Search([own.take(rows) for own in self.columns], self.gains[:, rows], self.least)

    def _by_root(self, below: int) -> list[Floats]:
        """For each column and split, the most that a tree with that root can gain."""
        if below < 2:
            whole = np.zeros(self.gains.shape[1], np.uint8)
            return [own[0] for own in self._within(Binned(whole, [], np.ones((1, 1))), below)]
        found = []
        for root in self.columns:
            sides = replace(root, left=np.vstack([root.left, 1 - root.left]))
            alone = self._leaf(self._histogram(sides))
            most = np.maximum(alone, np.hstack(self._within(sides, 1)).max(axis=1))
            found.append(most.reshape(2, -1).sum(axis=0))
        return found

    def _within(self, sets: Binned, below: int) -> list[Floats]:
        """`_by_root` for depth 1 or 2, inside each of some sets of rows: sets by splits."""
        totals, lefts, sides = [], [], []
        for column in self.columns:
            sums = self._histogram(sets, column)
            totals.append(total := sums.sum(axis=-1, keepdims=True))
            lefts.append(left := sums @ column.left.T)
            sides.append([self._leaf(left), self._leaf(total - left)])
        for i, j in combinations_with_replacement(range(len(self.columns) * below), 2):
            first, second = self.columns[i], self.columns[j]
            both = first.left @ self._histogram(sets, first, second) @ second.left.T
            only_first, only_second = lefts[i][..., None] - both, lefts[j][:, :, None] - both
            neither = (totals[i] - lefts[i])[..., None] - only_second
            ll, lr, rl, rr = map(self._leaf, (both, only_first, only_second, neither))
            for most, split in zip(sides[i], (ll + lr, rl + rr), strict=True):
                np.maximum(most, split.max(axis=2), out=most)
            for most, split in zip(sides[j], (ll + rl, lr + rr), strict=True):
                np.maximum(most, split.max(axis=1), out=most)
        return [left + right for left, right in sides]

    def _histogram(self, sets: Binned, *columns: Binned) -> Floats:
        """The count and then each offer's gain, by sets and by each column's bins."""
        shape = [own.left.shape[1] for own in (sets, *columns)]
        cells = sets.codes.astype(np.intp)
        for column in columns:
            cells *= column.left.shape[1]
            cells += column.codes
        sums = np.array([np.bincount(cells, own, np.prod(shape)) for own in (None, *self.gains)])
        found = sets.left @ sums.reshape(len(sums), shape[0], -1)
        return found.reshape(len(sums), -1, *shape[1:])

    def _leaf(self, sums: Floats) -> Floats:
        return np.where(sums[0] >= self.least, sums[1:].max(axis=0, initial=0), -np.inf)

    def reaching(self, tree: Tree) -> list[tuple[Leaf, Mask]]:
        """Each leaf, with its rows."""
        if isinstance(tree, Leaf):
            return [(tree, np.ones(self.gains.shape[1], bool))]
        sides = (tree.left, left := self.goes_left(tree)), (tree.right, ~left)
        return [(leaf, own & rows) for side, own in sides for leaf, rows in self.reaching(side)]

    def goes_left(self, branch: Branch) -> Mask:
        column = next(own for own in self.columns if branch.split in own.splits)
        return np.asarray(column.left[column.splits.index(branch.split), column.codes] > 0)


@dataclass(frozen=True)
class Limited:
    """The search under limits on rows or money. It is exact at each price, but not overall."""

    search: Search
    uses: Floats
    """Limits by offers by rows: the share of each limit that an offer takes up."""

    def best(self, depth: int) -> Tree:
        trees: list[Tree] = [self.search.best(depth), Leaf(0)]
        if self._keeps_limits(trees[0]):
            return trees[0]
        for _ in range(MOST_PRICES):
            # The best lottery among the trees so far puts a price on each limit.
            gains, *used = np.transpose([*map(self._totals, trees)])
            limits = np.vstack([*used, np.ones(len(trees))])
            mix = linprog(-gains / gains[0], limits, np.ones(len(limits)))
            prices = -gains[0] * mix.ineqlin.marginals[:-1]
            priced = self.search.gains - np.tensordot(prices, self.uses, 1)
            if (tree := replace(self.search, gains=priced).best(depth)) in trees:
                break
            trees.append(tree)
        # A rule draws no lots. So fit the splits of that lottery's trees to the limits.
        for tree in [own for own, chance in zip(trees, mix.x, strict=False) if chance > 0]:
            for _ in range(depth):
                tree = self._refitted(tree, depth, np.ones(len(self.uses)))
                trees.append(tree)
        return max(filter(self._keeps_limits, trees), key=lambda own: self._totals(own)[0])

    def _keeps_limits(self, tree: Tree) -> bool:
        return bool((self._totals(tree)[1:] <= 1 + ROUNDING).all())

    def _totals(self, tree: Tree) -> Floats:
        return np.asarray(self._by_row(tree).sum(axis=1))

    def _by_row(self, tree: Tree) -> Floats:
        """Each row's gain, and then its use of each limit."""
        given = np.zeros(self.search.gains.shape)
        for leaf, rows in self.search.reaching(tree):
            given[leaf.arm - 1] += rows * bool(leaf.arm)
        return np.asarray(np.einsum("qkn,kn->qn", np.array([self.search.gains, *self.uses]), given))

    def _refitted(self, tree: Tree, depth: int, room: Floats) -> Tree:
        """From the top down, each split becomes the best that keeps within `room`."""
        parts: list[Tree] = [*map(Leaf, range(len(self.search.gains) + 1))]
        if isinstance(tree, Branch):
            parts += [own for own in (tree, tree.left, tree.right) if 0 < height(own) < depth]
        tree = self._joined(parts, room) or tree
        if isinstance(tree, Leaf) or depth == 1:
            return tree
        rows, sides = self.search.goes_left(tree), []
        spare = room - self._totals(tree)[1:]
        for side, own in ((tree.left, rows), (tree.right, ~rows)):
            part = Limited(self.search.take(own), self.uses[..., own])
            spare += part._totals(side)[1:]
            sides.append(part._refitted(side, depth - 1, spare))
            spare -= part._totals(sides[-1])[1:]
        left, right = sides
        return left if left == right else Branch(tree.split, left, right)

    def _joined(self, parts: list[Tree], room: Floats) -> Tree | None:
        """The best split with one of these on each side, if any keeps within `room`."""
        search, most, found = self.search, -np.inf, None
        values = [*map(self._by_row, parts)]
        members = [np.array([rows for _, rows in search.reaching(own)], float) for own in parts]
        for column in search.columns:
            left, right = np.stack([*map(column.by_side, values)], axis=2)
            totals = left[:, :, None] + right[:, None]
            first, second = np.stack([column.by_side(own).min(axis=1) for own in members], axis=1)
            allowed = np.minimum(first[:, None], second) >= search.least
            allowed |= np.eye(len(parts), dtype=bool)[..., None]
            allowed &= (totals[1:] <= room[:, None, None, None] + ROUNDING).all(axis=0)
            if (gains := np.where(allowed, totals[0], -np.inf)).max() > most:
                most, (a, b, at) = gains.max(), np.unravel_index(gains.argmax(), gains.shape)
                same = parts[a] == parts[b]
                found = parts[a] if same else Branch(column.splits[at], parts[a], parts[b])
        return found
