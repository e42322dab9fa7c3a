"""Linear and logistic regression whose penalties are learnt by maximising the evidence.

Each group of coefficients has its own prior variance, drawn towards a scale common to its
family. So a few strong groups stay unshrunk while many weak ones vanish, with no tuning.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bakeoff.data import Floats
from bakeoff.numerics import expit

# Degrees of freedom of the Student prior that ties a group to its family.
POOLING = 1.0
# Prior variances, for standardised columns and a standardised or log-odds outcome.
SMALLEST, FIRST, LARGEST, UNPENALISED = 1e-10, 0.05, 1e3, 1e6
LINEAR_STEPS = 12
LOGISTIC_STEPS = 8
BENT_STEPS = 4
RATES = np.arange(-15, 16) / 10
LEAST_EVIDENCE = 6.0


@dataclass
class Prior:
    group: NDArray[np.intp]
    """For each column, its group, or -1 if it is unpenalised."""
    family: NDArray[np.intp]
    """For each group, its family."""

    def __post_init__(self) -> None:
        self.variance = np.full(len(self.family), FIRST)
        self.scale = np.full(self.family.max(initial=0) + 1, FIRST)

    def solve(self, gram: Floats, moment: Floats, noise: float) -> tuple[Floats, float]:
        """Posterior means and their degrees of freedom. Moves the prior one step (MacKay's)."""
        spread = np.sqrt(np.append(self.variance, UNPENALISED)[self.group] / noise)
        inverse = np.linalg.inv(gram * np.outer(spread, spread) + np.eye(len(spread)))
        coefficients = spread * (inverse @ (spread * moment))
        freedom = np.maximum(1 - np.diag(inverse), 1e-12)

        used, size = (
            np.bincount(self.group + 1, values, len(self.family) + 1)[1:]
            for values in (freedom, coefficients**2)
        )
        seen, expected = (
            np.bincount(self.family, values, len(self.scale)) + 1e-12
            for values in (size / self.variance, used)
        )
        self.scale = np.clip(self.scale * seen / expected, SMALLEST, LARGEST)
        pooled = (size + POOLING * self.scale[self.family]) / (used + POOLING)
        self.variance = np.clip(pooled, SMALLEST, LARGEST)
        return coefficients, float(freedom.sum())


def linear(columns: Floats, target: Floats, weights: Floats, prior: Prior) -> Floats:
    """Coefficients for `columns`, one to a row. The first must be the intercept."""
    centre = np.average(target, weights=weights)
    spread = np.sqrt(np.average((target - centre) ** 2, weights=weights)) or 1.0
    standard = (target - centre) / spread
    gram, moment = _gram(columns, weights), columns @ (weights * standard)
    total, noise = weights @ standard**2, 1.0
    for _ in range(LINEAR_STEPS):
        coefficients, freedom = prior.solve(gram, moment, noise)
        left = total - 2 * coefficients @ moment + coefficients @ gram @ coefficients
        noise = max(float(left) / max(len(target) - freedom, 1), 1e-6)
    coefficients *= spread
    coefficients[0] += centre
    return coefficients


def logistic(columns: Floats, target: Floats, weights: Floats, prior: Prior) -> Floats:
    """As `linear`, on the log-odds scale. Separation leaves the coefficients finite."""
    coefficients = np.zeros(len(columns))
    share = (weights @ target + 0.5) / (weights.sum() + 1)
    coefficients[0] = np.log(share / (1 - share))
    scores = coefficients @ columns
    for _ in range(LOGISTIC_STEPS):
        chance = expit(scores)
        gram = _gram(columns, weights * np.maximum(chance * (1 - chance), 1e-6))
        moment = gram @ coefficients + columns @ (weights * (target - chance))
        prior.solve(gram, moment, 1.0)
        step = prior.solve(gram, moment, 1.0)[0] - coefficients
        change = step @ columns
        # Newton's step overshoots where events are rare, so halve it while the fit gets worse.
        allowed = _deviance(scores, target, weights) + len(columns)
        while _deviance(scores + change, target, weights) > allowed:
            step, change = step / 2, change / 2
        coefficients, scores = coefficients + step, scores + change
    return coefficients


@dataclass(frozen=True)
class Bend:
    """A link from a score to a mean: straight at rate 0, and otherwise exponential."""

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


def bent(columns: Floats, target: Floats, weights: Floats, prior: Prior) -> tuple[Floats, Bend]:
    """As `linear`, through the link that fits best: covariates may multiply rather than add."""
    working, precision = target, weights
    for _ in range(BENT_STEPS):
        coefficients = linear(columns, working, precision / precision.mean(), prior)
        coefficients[0] -= np.mean(coefficients @ columns)
        spread = np.std(coefficients @ columns)
        coefficients /= spread or 1.0
        scores = coefficients @ columns
        bend, evidence = _best_bend(scores, target, weights)
        if evidence < LEAST_EVIDENCE and working is target:
            level = float(np.average(target - spread * scores, weights=weights))
            return coefficients, Bend(0.0, 0.0, 0.0, level, float(spread))
        slope = bend.slope(scores)
        working, precision = scores + (target - bend(scores)) / slope, weights * slope**2
    return coefficients, bend


def _best_bend(scores: Floats, target: Floats, weights: Floats) -> tuple[Bend, float]:
    """The best link, and its likelihood ratio statistic against a straight one."""
    low, high, shares = float(scores.min()), float(scores.max()), weights / weights.sum()
    centred = target - shares @ target
    fits = {}
    for rate in RATES[np.abs(RATES) * (high - low) < 20]:
        curve = Bend(rate, low, high)(scores)
        middle = shares @ curve
        gain = shares @ (curve * centred) / (shares @ (curve - middle) ** 2 + 1e-12)
        error = shares @ (centred - gain * (curve - middle)) ** 2 + 1e-300
        fits[rate] = error, Bend(rate, low, high, shares @ target - gain * middle, gain)
    error, best = min(fits.values(), key=lambda fit: fit[0])
    return best, len(target) * float(np.log(fits[0][0] / error))


def _gram(columns: Floats, weights: Floats) -> Floats:
    weighted = columns * np.sqrt(weights)
    return weighted @ weighted.T


def _deviance(scores: Floats, target: Floats, weights: Floats) -> float:
    return float(2 * weights @ (np.logaddexp(0, scores) - target * scores))
