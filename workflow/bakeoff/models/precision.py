"""Guards against other libraries' rounding: single precision, and the order of sums."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
lazy import pandas as pd

from bakeoff.core.fit import OutcomeFit
from bakeoff.core.rows import Floats, Rows

# Single precision has seven digits. An SD under this share of the mean would keep only three.
FINE = 1e-4


def weighted_sum(weights: Floats, terms: Floats) -> Floats:
    """Sums over the first axis. With BLAS, a row's rounding would depend on its batch."""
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
    return Shifted(inner, mean, inner.has_treatment, inner.n_arms)


@dataclass(frozen=True)
class Shifted(OutcomeFit):
    """A fit to a centred outcome, with the mean added back."""

    inner: OutcomeFit
    offset: float
    has_treatment: bool
    n_arms: int

    def expected(self, covariates: pd.DataFrame, arm: int | None) -> Floats:
        return self.offset + self.inner.expected(covariates, arm)
