"""Keeping the rounding of libraries out of predictions."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from bakeoff.core.fit import OutcomeFit
from bakeoff.core.rows import Floats, Rows

if TYPE_CHECKING:
    import pandas as pd

# Single precision has seven digits. An SD under this share of the mean would keep only three.
FINE = 1e-4


def weighted_sum(weights: Floats, terms: Floats) -> Floats:
    """Over the first axis of both. BLAS and einsum round a row by its place among the others."""
    total = np.zeros(np.broadcast_shapes(weights.shape[1:], terms.shape[1:]))
    product = np.empty_like(total)
    for weight, term in zip(weights, terms, strict=True):
        total += np.multiply(weight, term, out=product)
    return total


def centred_if_needed(fit: Callable[[Rows], OutcomeFit], rows: Rows) -> OutcomeFit:
    """`fit(rows)`, with the outcome centred first if it lies very far from zero."""
    mean = float(rows.outcome.mean())
    if rows.binary_outcome or rows.outcome.std() >= FINE * abs(mean):
        return fit(rows)
    inner = fit(replace(rows, outcome=rows.outcome - mean))
    return Shifted(inner, mean, inner.has_treatment)


@dataclass(frozen=True)
class Shifted(OutcomeFit):
    inner: OutcomeFit
    offset: float
    has_treatment: bool

    def expected(self, covariates: pd.DataFrame, arm: int | None) -> Floats:
        return self.offset + self.inner.expected(covariates, arm)
