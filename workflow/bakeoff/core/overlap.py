"""Whether both arms hold rows of every kind."""

from dataclasses import dataclass

import numpy as np

from bakeoff.core.rows import Arms, Floats

TOLERATED = 0.1
"""Overlap is poor if more than this share of the rows lack it."""


@dataclass(frozen=True)
class Overlap:
    low: float
    high: float
    """A row has overlap if its chance of treatment is between `low` and `high`."""
    seldom_treated: float
    seldom_control: float
    """The shares of rows below and above that range."""

    @classmethod
    def of(cls, propensity: Floats, treatment: Arms) -> Overlap:
        # A small arm is not poor overlap, so the bounds move out with the treated share.
        share = float(treatment.mean())
        low, high = min(0.05, share / 4), 1 - min(0.05, (1 - share) / 4)
        return cls(low, high, float(np.mean(propensity < low)), float(np.mean(propensity > high)))

    @property
    def lacking(self) -> float:
        return self.seldom_treated + self.seldom_control

    @property
    def poor(self) -> bool:
        return self.lacking > TOLERATED
