"""Regression through a learnt link, for covariates that multiply rather than add."""

from dataclasses import dataclass

import numpy as np

from bakeoff.core.rows import Floats
from bakeoff.models.regularised.columns import Columns
from bakeoff.models.regularised.shrinkage import Prior, linear

STEPS = 4
RATES = np.arange(-15, 16) / 10
LEAST_EVIDENCE = 6.0


@dataclass(frozen=True)
class Link:
    """From a linear predictor to a mean: straight at rate 0, and otherwise exponential."""

    rate: float
    low: float
    high: float
    """Beyond the training scores, the curve goes on as a line."""
    level: float = 0.0
    gain: float = 1.0

    def slope(self, scores: Floats) -> Floats:
        return np.asarray(self.gain * np.exp(self.rate * scores.clip(self.low, self.high)))

    def __call__(self, scores: Floats) -> Floats:
        inside = scores.clip(self.low, self.high)
        curve = np.expm1(self.rate * inside) / self.rate if self.rate else inside
        return np.asarray(self.level + self.gain * curve + self.slope(scores) * (scores - inside))


def linear_through_link(
    columns: Columns, target: Floats, weights: Floats, prior: Prior
) -> tuple[Floats, Link]:
    """As `linear`, through the link that fits best: covariates may multiply rather than add."""
    working, precision = target, weights
    for _ in range(STEPS):
        coefficients = linear(columns, working, precision / precision.mean(), prior)
        coefficients[0] -= np.mean(columns.scores(coefficients))
        spread = np.std(columns.scores(coefficients))
        coefficients /= spread or 1.0
        scores = columns.scores(coefficients)
        link, evidence = _best_link(scores, target, weights)
        if evidence < LEAST_EVIDENCE and working is target:
            level = float(np.average(target - spread * scores, weights=weights))
            return coefficients, Link(0.0, 0.0, 0.0, level, float(spread))
        slope = link.slope(scores)
        working, precision = scores + (target - link(scores)) / slope, weights * slope**2
    return coefficients, link


def _best_link(scores: Floats, target: Floats, weights: Floats) -> tuple[Link, float]:
    """The best link, and its likelihood ratio statistic against a straight one."""
    low, high, shares = float(scores.min()), float(scores.max()), weights / weights.sum()
    centred = target - shares @ target
    fits = {}
    for rate in RATES[np.abs(RATES) * (high - low) < 20]:
        curve = Link(rate, low, high)(scores)
        middle = shares @ curve
        gain = shares @ (curve * centred) / (shares @ (curve - middle) ** 2 + 1e-12)
        error = shares @ (centred - gain * (curve - middle)) ** 2 + 1e-300
        fits[rate] = (
            error,
            Link(rate, low, high, float(shares @ target - gain * middle), float(gain)),
        )
    error, best = min(fits.values(), key=lambda fit: fit[0])
    return best, len(target) * float(np.log(fits[0][0] / error))
