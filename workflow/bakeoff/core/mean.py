"""A mean over rows, with its standard error and 95% interval."""

import math
from dataclasses import dataclass

import numpy as np

from bakeoff.core.rows import Clusters, Floats

Z95 = 1.959963984540054
"""A normal variable lies within this many SDs of its mean 95% of the time."""


@dataclass(frozen=True)
class Mean:
    value: float
    se: float

    @classmethod
    def of(
        cls, values: Floats, weights: Floats | None = None, clusters: Clusters | None = None
    ) -> Mean:
        if weights is not None:
            return cls.ratio(values * weights, weights, clusters)
        value = float(values.sum()) / len(values) if len(values) else math.nan
        return cls.from_influence(value, (values - value) / len(values), clusters, ddof=1)

    @classmethod
    def ratio(cls, top: Floats, bottom: Floats, clusters: Clusters | None = None) -> Mean:
        """The sum of `top` over the sum of `bottom`, both of which vary between samples."""
        total = float(bottom.sum())
        value = float(top.sum()) / total
        return cls.from_influence(value, (top - value * bottom) / total, clusters, ddof=1)

    @classmethod
    def from_influence(
        cls, value: float, influence: Floats, clusters: Clusters | None = None, ddof: int = 0
    ) -> Mean:
        """The sandwich error. `influence` is how far each row moves the value."""
        if clusters is not None:
            influence = np.bincount(np.unique_inverse(clusters).inverse_indices, influence)
        n, squares = len(influence), float(np.square(influence).sum())
        return cls(value, math.sqrt(squares * n / (n - ddof)) if n > ddof else math.nan)

    @property
    def variance(self) -> float:
        return self.se * self.se

    @property
    def lower(self) -> float:
        return self.value - Z95 * self.se

    @property
    def upper(self) -> float:
        return self.value + Z95 * self.se

    @property
    def differs_from_zero(self) -> bool:
        return self.lower > 0 or self.upper < 0

    def widened(self, variance: float) -> Mean:
        """With the variance of a further, independent source of error."""
        return Mean(self.value, math.sqrt(self.variance + variance))
