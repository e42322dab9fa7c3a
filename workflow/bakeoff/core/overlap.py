"""Overlap: whether every arm holds rows of every kind."""

from dataclasses import dataclass

import numpy as np

from bakeoff.core.rows import Floats, Mask

FLOOR = 0.05
"""A row lacks overlap if its chance of some arm is below this."""
SMALL_ARM = 0.2
"""An arm with a smaller share of the rows has a floor that is lower in proportion."""
TOLERATED = 0.1
"""A study's overlap is poor if more than this share of its rows lack it."""


def floors(arm_shares: Floats, floor: float = FLOOR) -> Floats:
    return floor * np.minimum(1, arm_shares / SMALL_ARM)


def lacks_overlap(chances: Floats, arm_shares: Floats, floor: float = FLOOR) -> Mask:
    """For each row of a table of rows by arms, whether some arm is all but closed to it."""
    return np.asarray((chances < floors(arm_shares, floor)).any(axis=1))


@dataclass(frozen=True)
class Overlap:
    """Of a whole study."""

    floors: tuple[float, ...]
    below: tuple[float, ...]
    """For each arm, the share of rows whose chance of it is below its floor."""
    lacking: float
    """The share of rows that lack overlap."""

    @classmethod
    def of(cls, chances: Floats, arm_shares: Floats) -> Overlap:
        least = floors(arm_shares)
        below, lacking = (chances < least).mean(axis=0), lacks_overlap(chances, arm_shares).mean()
        return cls(tuple(least.tolist()), tuple(below.tolist()), float(lacking))

    @property
    def poor(self) -> bool:
        return self.lacking > TOLERATED
