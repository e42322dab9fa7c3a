"""Cross-fitting: folds, and the one loop that learns from some rows to predict the others."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bakeoff.core.rows import Floats, Mask, Rows

type LeftOut = frozenset[int]


@dataclass(frozen=True)
class Folds:
    """A fold label for each row, and the labels that take a turn as test rows.

    K folds: labels 0..K-1, all held out. Train and test: test rows are 0, training rows
    are 1 (or 1..K, so that a model can be chosen inside them), and only 0 is held out.
    """

    label: NDArray[np.int8]
    held_out: tuple[int, ...]

    @classmethod
    def train_then_test(cls, n_train: int, n_test: int) -> Folds:
        return cls(np.repeat(np.array([1, 0], np.int8), [n_train, n_test]), (0,))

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
    def among_test(self) -> list[Mask]:
        """Each held-out fold, as a mask over the test rows."""
        return [self.label[self.test] == label for label in self.held_out]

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
    """Labels 0..n_folds-1 that spread each arm, and each class of a binary outcome, evenly.

    A cluster stays whole, and counts as its first row.
    """
    stratum = np.zeros(len(rows), np.int8)
    if rows.treatment is not None:
        stratum += 2 * rows.treatment
    if rows.binary_outcome:
        stratum += rows.outcome.astype(np.int8)
    if rows.kept_together is None:
        return _dealt(stratum, n_folds, rng)
    clusters = np.unique_all(rows.kept_together)
    return _dealt(stratum[clusters.indices], n_folds, rng)[clusters.inverse_indices]


def _dealt(stratum: NDArray[np.int8], n_folds: int, rng: np.random.Generator) -> NDArray[np.int8]:
    shuffled = rng.permutation(len(stratum))
    labels = np.empty(len(stratum), np.int8)
    labels[shuffled[np.argsort(stratum[shuffled], kind="stable")]] = (
        np.arange(len(labels)) % n_folds
    )
    return labels


def random_folds(rows: Rows, n_folds: int, rng: np.random.Generator) -> list[Mask]:
    """Fewer than `n_folds`, if there are fewer clusters."""
    labels = fold_labels(rows, n_folds, rng)
    return [labels == fold for fold in range(labels.max() + 1)]


def cross_fit[T](rows: Rows, folds: Sequence[Mask], learn: Callable[[Rows, Rows], T]) -> list[T]:
    """For each fold, what `learn(training, held_out)` gives when that fold is held out."""
    return [learn(rows.take(~fold), rows.take(fold)) for fold in folds]


def out_of_fold(
    rows: Rows, folds: Sequence[Mask], predict: Callable[[Rows, Rows], Floats]
) -> Floats:
    """Each row's values from `predict(training, held_out)`, trained without the row's fold."""
    return in_row_order(cross_fit(rows, folds, predict), folds)


def in_row_order(by_fold: Sequence[Floats], folds: Sequence[Mask]) -> Floats:
    """The folds' values as one array. Rows that are in no fold are left out."""
    if len(folds) == 1:
        return by_fold[0]
    used = np.any(folds, axis=0)
    merged = np.empty((np.count_nonzero(used), *by_fold[0].shape[1:]), order="F")
    for values, fold in zip(by_fold, folds, strict=True):
        merged[fold[used]] = values
    return merged
