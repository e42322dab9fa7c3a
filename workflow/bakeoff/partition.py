"""Splitting rows into folds."""

import numpy as np
from numpy.typing import NDArray

from bakeoff.data import Rows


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
