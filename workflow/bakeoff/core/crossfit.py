"""Splitting rows into folds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bakeoff.core.rows import Mask, Rows

type LeftOut = frozenset[int]


@dataclass(frozen=True)
class Folds:
    """A fold label for each row, and the labels that take a turn as test rows.

    K folds: labels 0..K-1, all held out. Train and test: test rows are 0, training rows
    are 1 (or 1..K, so that a model can be chosen inside them), and only 0 is held out.
    """

    label: NDArray[np.int8]
    held_out: tuple[int, ...]

    def mask(self, labels: Sequence[int] | LeftOut) -> Mask:
        chosen = np.zeros(len(self.label), bool)
        for label in labels:
            chosen |= self.label == label
        return chosen

    @property
    def test(self) -> Mask:
        """The rows that get a held-out prediction."""
        return self.mask(self.held_out)

    @property
    def outer(self) -> list[LeftOut]:
        return [frozenset({label}) for label in self.held_out]

    @property
    def inner(self) -> list[LeftOut]:
        """Pairs to leave out, which cross-validate inside every outer training set."""
        labels = np.unique(self.label).tolist()
        pairs = {frozenset({a, b}) for a in self.held_out for b in labels if a != b}
        return sorted(pairs, key=sorted)

    @property
    def main(self) -> LeftOut:
        """What the fit behind average effects leaves out: the test rows, or nothing."""
        return frozenset(self.held_out if len(self.held_out) == 1 else ())


def fold_labels(rows: Rows, n_folds: int, rng: np.random.Generator) -> NDArray[np.int8]:
    """Labels 0..n_folds-1 that spread each arm, and each class of a binary outcome, evenly."""
    stratum = np.zeros(len(rows), np.int8)
    if rows.treatment is not None:
        stratum += 2 * rows.treatment
    if rows.binary_outcome:
        stratum += rows.outcome.astype(np.int8)
    shuffled = rng.permutation(len(rows))
    dealt = shuffled[np.argsort(stratum[shuffled], kind="stable")]
    labels = np.empty(len(rows), np.int8)
    labels[dealt] = np.arange(len(rows)) % n_folds
    return labels
