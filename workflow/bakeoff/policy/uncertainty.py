"""Means over rows, and how far to trust them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bakeoff.core.rows import Floats
from bakeoff.numerics import Z95


@dataclass(frozen=True)
class Interval:
    value: float
    se: float

    @classmethod
    def of(cls, contributions: Floats) -> Interval:
        spread = contributions.std(ddof=1) / np.sqrt(len(contributions))
        return cls(float(contributions.mean()), float(spread))

    @property
    def lower(self) -> float:
        return self.value - Z95 * self.se

    @property
    def upper(self) -> float:
        return self.value + Z95 * self.se

    def widened(self, variance: float) -> Interval:
        return Interval(self.value, float(np.sqrt(self.se**2 + variance)))

    def __str__(self) -> str:
        return (
            f"{_figure(self.value)} (95% interval {_figure(self.lower)} to {_figure(self.upper)})"
        )


def over_seeds(intervals: Sequence[Interval]) -> Interval:
    """Seeds split the same rows again, so their disagreement adds to the error, never cuts it."""
    values = np.array([interval.value for interval in intervals])
    within = np.mean([interval.se**2 for interval in intervals])
    return Interval(float(values.mean()), float(np.sqrt(within + values.var())))


def policy_contrast(policy: Floats, rival: Floats, gain: Floats) -> Interval:
    """The paired difference in value between two policies.

    Where they differ on few rows and large outcomes are rare, those rows may hold none, and look
    far more certain than they are. So the variance allows for two more large outcomes, much as
    Agresti and Coull's interval for a proportion does. It fades as the rows grow in number.
    """
    difference = policy - rival
    plain = Interval.of(difference * gain)
    squares = np.square(gain - gain.mean())
    large = float(np.square(squares).sum() / squares.sum()) if squares.any() else 0.0
    allowance = 2 * large * (np.abs(difference).max() / len(gain)) ** 2
    return plain.widened(allowance)


def refitting_variance(flips: Floats, gain: Floats, n_held_out: int) -> float:
    """The variance that rows alone miss, because each fold helps to make the others' policies.

    `flips` is how often a row's action changes when one more fold is left out. For an action that
    pure noise decides, the folds' covariances add 1/(2 pi) of the row's variance, and it flips
    about 1/(pi sqrt(K - 1)) of the time; hence the factor. A settled action adds nothing.
    """
    noise = np.square(gain - gain.mean())
    return float(np.sqrt(n_held_out - 1) / 2 * np.mean(flips * noise) / len(gain))


def _figure(number: float) -> str:
    if abs(number) >= 100:
        return f"{number:,.0f}"
    return np.format_float_positional(number + 0.0, 3, fractional=False, trim="-")
