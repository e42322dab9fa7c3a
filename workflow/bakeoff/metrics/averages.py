"""Scores that are means over rows, with each row's contribution where that is wanted."""

import numpy as np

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
