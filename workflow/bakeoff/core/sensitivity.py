"""How far a hidden confounder could move a mean of effects.

The bound is that of Chernozhukov, Cinelli, Newey, Sharma and Syrgkanis, "Long story short". A
confounder's strength is two shares: what it explains of the outcome's residual variance, and of the
variance of the inverse-chance weights.
"""

import math
from dataclasses import dataclass

import numpy as np

from bakeoff.core.mean import Mean
from bakeoff.core.rows import Floats
from bakeoff.core.scores import Scores, on_arms, own_arm


@dataclass(frozen=True)
class Strength:
    outcome: float
    treatment: float

    @property
    def factor(self) -> float:
        return math.sqrt(self.outcome * self.treatment / max(1 - self.treatment, 1e-12))


@dataclass(frozen=True)
class Sensitivity:
    mean: Mean
    scale: float
    """The largest bias is this times a `Strength`'s factor."""

    @classmethod
    def of(cls, mean: Mean, scores: Scores, multiplier: Floats) -> Sensitivity:
        """For a `Scores.mean_of_effects` with this multiplier."""
        by_arm = on_arms(multiplier)
        plain = np.square(own_arm(by_arm, scores.observed) / scores.own_chance)
        # This mean square of the weights is robust to small errors in the chances.
        debiased = 2 * (np.square(by_arm) / scores.clipped).sum(axis=1) - plain
        squares = scores.mean(debiased).value
        squares = squares if squares > 0 else scores.mean(plain).value
        return cls(mean, math.sqrt(squares * scores.mean(np.square(scores.surprise)).value))

    def bounds(self, strength: Strength) -> tuple[float, float]:
        bias = self.scale * strength.factor
        return self.mean.value - bias, self.mean.value + bias

    @property
    def robustness(self) -> float:
        """The least strength, the same on both sides, that could bring the value to zero."""
        return self._to_move(abs(self.mean.value))

    @property
    def robustness_of_interval(self) -> float:
        """The same, for bringing the 95% interval to zero."""
        return self._to_move(float(np.max([self.mean.lower, -self.mean.upper, 0])))

    def _to_move(self, distance: float) -> float:
        squared = (distance / self.scale) ** 2 if self.scale else math.nan
        return (math.sqrt(squared**2 + 4 * squared) - squared) / 2
