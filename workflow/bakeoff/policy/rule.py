"""A rule that can be read: a small tree of questions, with an arm at each leaf."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

import numpy as np
lazy import pandas as pd

from bakeoff.core.by_offer import squeezed
from bakeoff.core.fit import Estimate, Fit, Predictions
from bakeoff.core.rows import Arms, Floats, Mask, Rows


@dataclass(frozen=True)
class Split:
    """A question about one column. It sends a row left or right."""

    column: str
    kind: Literal["number", "yes_no", "category", "gap"]
    threshold: float = 0.0
    """Smaller numbers go left."""
    levels: tuple[str, ...] = ()
    """These categories go left. Any other goes right, and so does a gap."""
    gaps_left: bool = False

    def goes_left(self, covariates: pd.DataFrame) -> Mask:
        if self.kind == "category":
            return covariates[self.column].isin(self.levels).to_numpy()
        values = covariates[self.column].to_numpy(np.float64)
        below = self.kind == "gap" or values < self.threshold
        return np.where(np.isnan(values), self.gaps_left, below)


@dataclass(frozen=True)
class Leaf:
    arm: int
    share: float = 0.0
    effects: tuple[float, ...] = ()
    """Each offer's mean effect among the training rows that end here."""


@dataclass(frozen=True)
class Branch:
    split: Split
    left: Leaf | Branch
    right: Leaf | Branch


type Tree = Leaf | Branch
type Path = tuple[tuple[Split, bool], ...]
"""The questions on the way to a leaf, each with whether the way goes left."""


def leaves(tree: Tree, path: Path = ()) -> Iterator[tuple[Path, Leaf]]:
    if isinstance(tree, Leaf):
        yield path, tree
    else:
        yield from leaves(tree.left, (*path, (tree.split, True)))
        yield from leaves(tree.right, (*path, (tree.split, False)))


def moment(days: float) -> datetime:
    """A threshold in a column of dates."""
    return datetime(1970, 1, 1) + timedelta(days)


def height(tree: Tree) -> int:
    return max(len(path) for path, _ in leaves(tree))


def follows(path: Path, covariates: pd.DataFrame) -> Mask:
    found = np.ones(len(covariates), bool)
    for split, left in path:
        found &= split.goes_left(covariates) == left
    return found


@dataclass(frozen=True)
class RuleFit(Fit):
    tree: Leaf | Branch
    averages: tuple[Estimate, ...] = ()

    def predict(self, covariates: pd.DataFrame, treatment: Arms | None = None) -> Predictions:
        arms, effects = self._at_leaves(covariates)
        given = np.eye(1 + effects.shape[1])[arms, 1:]
        return Predictions(effect=squeezed(effects), policy=squeezed(given))

    def arms(self, covariates: pd.DataFrame) -> Arms:
        return self._at_leaves(covariates)[0]

    def _at_leaves(self, covariates: pd.DataFrame) -> tuple[Arms, Floats]:
        paths, ends = zip(*leaves(self.tree), strict=True)
        at = np.argmax([follows(path, covariates) for path in paths], axis=0)
        arms, effects = zip(*((leaf.arm, leaf.effects) for leaf in ends), strict=True)
        return np.array(arms, np.int8)[at], np.array(effects)[at]

    def estimates(self, rows: Rows) -> tuple[Estimate, ...]:
        return self.averages
