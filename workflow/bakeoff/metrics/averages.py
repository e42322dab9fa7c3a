"""Scores that are means over rows, with each row's contribution where that is wanted."""

import numpy as np

from bakeoff.core.rows import Floats
from bakeoff.metrics.base import Reference, Score


def per_offer(values: Floats) -> Floats:
    """Each row's mean over the offers."""
    return values if values.ndim == 1 else values.mean(axis=1)


def average(values: Floats, reference: Reference) -> float:
    return float(np.average(values, weights=reference.weights))


def mean(values: Floats, reference: Reference) -> Score:
    return Score(average(values, reference), values if reference.needs_rows else None)


def sum_of_products(left: Floats, right: Floats) -> float:
    # Not `@`: the last digits of a BLAS sum depend on its number of threads.
    return float(np.einsum("i,i->", left, right))


def root_mean_square(errors: Floats, reference: Reference) -> Score:
    if not reference.needs_rows:
        return Score((sum_of_products(errors.ravel(), errors.ravel()) / errors.size) ** 0.5)
    squares = per_offer(errors**2)
    root = average(squares, reference) ** 0.5
    # The delta method: a root changes by half the relative change of what is under it.
    return Score(root, (root + squares / root) / 2 if root else np.zeros(len(errors)))
