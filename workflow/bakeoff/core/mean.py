"""A mean over rows, with its standard error and 95% interval."""

import math
from dataclasses import dataclass, replace

import numpy as np
lazy from scipy.special import ndtri, stdtrit

from bakeoff.core.rows import Clusters, Floats, Mask, Observed

Z95 = 1.959963984540054
"""A normal variable lies within this many SDs of its mean 95% of the time."""
LEAST_EVENTS = 5
TOO_FEW_EVENTS = (
    f"too few events for an honest interval: the smaller arm is due fewer than {LEAST_EVENTS}"
)


@dataclass(frozen=True)
class Mean:
    value: float
    se: float
    df: float = math.inf
    """The degrees of freedom of `se`. NaN if there is no honest interval."""
    skew: float = 0.0
    """The third cumulant over the variance: how fast the variance grows with the true value."""
    among: int = 1
    """How many intervals must hold together. Bonferroni's correction widens each."""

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
        influence = cluster_totals(influence, clusters)
        n, squares = len(influence), float(np.square(influence).sum())
        ddof, df = (ddof, math.inf) if clusters is None else (1, n - 1)
        return cls(value, math.sqrt(squares * n / (n - ddof)) if n > ddof else math.nan, df)

    def resting_on(self, observed: Observed, leverage: Floats, residuals: Floats) -> Mean:
        """Allows for a value that few rows or clusters decide, and for skewed outcomes.

        `leverage` is what multiplies each row's outcome in the value. The residuals' shape is
        taken from all arms, since a small one may not have met its rare outcomes.
        """
        if not (leverage.any() and residuals.any()):
            return self
        if too_few_events(observed):
            return replace(self, df=math.nan)
        squares = np.square(cluster_totals(np.abs(leverage), observed.clusters))
        satterthwaite = float(squares.sum() ** 2 / np.square(squares).sum())
        skew = _cubes_over_squares(leverage) * _cubes_over_squares(residuals)
        return replace(self, df=max(min(self.df, satterthwaite - 1), 1), skew=skew)

    @property
    def variance(self) -> float:
        return self.se * self.se

    @property
    def lower(self) -> float:
        return self.value - self._reach(-self.skew)

    @property
    def upper(self) -> float:
        return self.value + self._reach(self.skew)

    def _reach(self, skew: float) -> float:
        """Student's interval or, on the side of the long tail, Wilson's."""
        level = 1 - 0.025 / self.among
        normal = Z95 if self.among == 1 else float(ndtri(level))
        critical = normal if self.df == math.inf else float(stdtrit(self.df, level))
        pull = normal**2 * max(skew, 0) / 2
        return pull + math.hypot(critical * self.se, pull)

    @property
    def differs_from_zero(self) -> bool:
        return self.lower > 0 or self.upper < 0

    def widened(self, variance: float) -> Mean:
        """With the variance of a further, independent source of error."""
        return replace(self, se=math.sqrt(self.variance + variance))

    def one_of(self, count: int) -> Mean:
        return replace(self, among=count)

    def __neg__(self) -> Mean:
        return replace(self, value=-self.value, skew=-self.skew)

    def minus(self, other: Mean) -> Mean:
        """The gap to a mean of other rows."""
        df = float(np.minimum(self.df, other.df))
        return Mean(self.value - other.value, self.se, df).widened(other.variance)


def cluster_totals(values: Floats, clusters: Clusters | None) -> Floats:
    if clusters is None:
        return values
    return np.bincount(clusters, values)[np.bincount(clusters) > 0]


def events_of(observed: Observed) -> Mask:
    """An event is an outcome other than the one that most rows have, if most have the same."""
    return np.asarray(observed.outcome != np.median(observed.outcome))


def too_few_events(observed: Observed) -> bool:
    n_rows, events = len(observed.outcome), np.count_nonzero(events_of(observed))
    smallest_arm = np.bincount(observed.arm, minlength=observed.n_arms).min()
    return bool(events < n_rows / 2 and events * smallest_arm < LEAST_EVENTS * n_rows)


def _cubes_over_squares(values: Floats) -> float:
    squares = np.square(values)
    return float((squares * values).sum() / squares.sum())
