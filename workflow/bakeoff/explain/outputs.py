"""A model's output as nested functions, so that each can be evaluated in its fastest way."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np
import pandas as pd

from bakeoff.core.rows import Floats, Mask
from bakeoff.explain.forest import Forest
from bakeoff.explain.leaves import LeafRules, Leaves
from bakeoff.explain.pairs import Index, Pairs, Steps

VALUES_AT_ONCE = 2_000_000
# Sampling returns to each background row a few times. Its rules take a few megabytes at most.
KEPT_RULES = 64

type Walk = Callable[[Index, Steps], Floats]
"""Gives the output as some rows' values replace a background row's, one feature at a time.

The result has the shape (orderings, steps, rows).
"""
type Walks = Callable[[int], Walk]
"""Gives the walk that starts from a background row, given that row's position."""


class Output(ABC):
    """A function that gives a number for each row of a table."""

    @abstractmethod
    def __call__(self, table: pd.DataFrame) -> Floats: ...

    @property
    def n_leaves(self) -> int:
        """How many leaves its trees have, counting none inside a black box."""
        return 0

    @property
    def is_sum_of_trees(self) -> bool:
        return False

    def tree_shapley(self, pairs: Pairs) -> Floats:
        """Exact values of shape (players, rows), if this is a sum of trees."""
        raise TypeError("only a sum of trees has Shapley values in closed form")

    def mixed(self, pairs: Pairs, reference: int, which: Index, present: Mask) -> Floats:
        """The output on the mixtures of `Pairs.mixed`, of shape (coalitions, rows)."""
        width = max(1, VALUES_AT_ONCE // (len(which) * present.shape[1]))
        blocks = (present[at : at + width] for at in range(0, len(present), width))
        found = [self(pairs.mixed(reference, which, block)) for block in blocks]
        return np.concatenate(found).reshape(len(present), len(which))

    def walks(self, pairs: Pairs) -> Walks:
        """Works for any function, by building each mixture and predicting it."""
        n_players = len(pairs.players)
        first, last = self(pairs.background), self(pairs.rows)

        def walk(reference: int, which: Index, steps: Steps) -> Floats:
            found = np.empty((len(steps), n_players + 1, len(which)))
            found[:, 0], found[:, -1] = first[reference], last[which]
            if n_players > 1:
                present = steps[:, None, :] <= np.arange(1, n_players)[:, None]
                between = self.mixed(pairs, reference, which, present.reshape(-1, n_players))
                found[:, 1:-1] = between.reshape(len(steps), n_players - 1, len(which))
            return found

        return lambda reference: partial(walk, reference)


@dataclass(frozen=True)
class BlackBox(Output):
    function: Callable[[pd.DataFrame], Floats]

    def __call__(self, table: pd.DataFrame) -> Floats:
        return self.function(table)


@dataclass(frozen=True)
class TreeOutput(Output):
    """The sum of a forest's leaves, which is evaluated from rules without building mixtures."""

    forest: Forest
    features: Callable[[pd.DataFrame], Floats]
    owners: Sequence[str | None]
    """The column that each feature comes from; None for a constant."""

    def __call__(self, table: pd.DataFrame) -> Floats:
        return self.forest.predict(self.features(table))

    @property
    def n_leaves(self) -> int:
        return len(self.forest.leaves)

    @property
    def is_sum_of_trees(self) -> bool:
        return True

    def rules(self, pairs: Pairs) -> Callable[[int], LeafRules]:
        position = {name: i for i, name in enumerate([*pairs.players, None])}
        owners = np.array([position[name] for name in self.owners])
        leaves = Leaves(self.forest, self.features(pairs.rows), owners, len(pairs.players))
        background = self.features(pairs.background)
        return lambda reference: leaves.against(background[reference])

    def tree_shapley(self, pairs: Pairs) -> Floats:
        rules, n = self.rules(pairs), len(pairs.background)
        return np.asarray(sum(rules(reference).shapley() for reference in range(n)) / n)

    def walks(self, pairs: Pairs) -> Walks:
        rules = lru_cache(KEPT_RULES)(self.rules(pairs))
        return lambda reference: rules(reference).walk


@dataclass(frozen=True)
class Combined(Output):
    """A function of other outputs, such as a meta-model."""

    parts: Sequence[Output]
    combine: Callable[[Sequence[Floats]], Floats]

    def __call__(self, table: pd.DataFrame) -> Floats:
        return self.combine([part(table) for part in self.parts])

    @property
    def n_leaves(self) -> int:
        return sum(part.n_leaves for part in self.parts)

    def walks(self, pairs: Pairs) -> Walks:
        inner = [part.walks(pairs) for part in self.parts]

        def walk(walks: list[Walk], which: Index, steps: Steps) -> Floats:
            found = self.combine([each(which, steps).ravel() for each in walks])
            return found.reshape(len(steps), -1, len(which))

        return lambda reference: partial(walk, [each(reference) for each in inner])


@dataclass(frozen=True)
class Linked(Combined):
    """One output on another scale, such as log-odds as a probability."""

    @classmethod
    def of(cls, part: Output, link: Callable[[Floats], Floats]) -> Linked:
        return cls([part], lambda values: link(values[0]))


@dataclass(frozen=True)
class Sum(Combined):
    weights: Sequence[float]

    @classmethod
    def of(cls, parts: Sequence[Output], weights: Sequence[float], offset: float = 0) -> Sum:
        return cls(parts, lambda values: offset + _weighted(weights, values), weights)

    @property
    def is_sum_of_trees(self) -> bool:
        return all(part.is_sum_of_trees for part in self.parts)

    def tree_shapley(self, pairs: Pairs) -> Floats:
        return _weighted(self.weights, (part.tree_shapley(pairs) for part in self.parts))


def _weighted(weights: Sequence[float], values: Iterable[Floats]) -> Floats:
    return np.asarray(sum(weight * value for weight, value in zip(weights, values, strict=True)))
