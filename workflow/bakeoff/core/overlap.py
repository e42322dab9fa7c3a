"""Overlap: whether every arm holds rows of every kind."""

from dataclasses import dataclass

import numpy as np

from bakeoff.core.rows import Floats, Mask, Observed, weights_of

FLOOR = 0.05
"""A row lacks overlap if its chance of some arm is below this."""
LOW_FLOOR = 0.01
"""For chances that are known, and so can be trusted further."""
SMALL_ARM = 0.2
"""An arm with a smaller share of the rows has a floor that is lower in proportion."""
TOLERATED = 0.1
"""A study's overlap is poor if more than this share of its rows lack it."""
LEAST_SURPRISE = 10
"""An arm's absence from some rows is believed if its share of all rows made this many due."""


def floors(arm_shares: Floats, floor: float = FLOOR) -> Floats:
    return floor * np.minimum(1, arm_shares / SMALL_ARM)


def lacks_overlap(chances: Floats, least: Floats) -> Mask:
    """For each row of a table of rows by arms, whether some arm is all but closed to it."""
    return np.asarray((chances < least).any(axis=1))


@dataclass(frozen=True)
class Overlap:
    """Of a whole study."""

    floors: tuple[float, ...]
    cutoffs: tuple[float, ...]
    """The estimated chances that stand for `floors`."""
    below: tuple[float, ...]
    """For each arm, the share of rows whose chance of it is below its floor."""
    lacking: float
    """The share of rows that lack overlap."""

    @classmethod
    def of(cls, chances: Floats, observed: Observed) -> Overlap:
        is_known = observed.chances is not None
        cutoffs = least = floors(observed.arm_shares, LOW_FLOOR if is_known else FLOOR)
        if not is_known:
            arms = range(observed.n_arms)
            cutoffs = np.array([_cutoff(chances[:, k], observed, k, least[k]) for k in arms])
        below = np.average(chances < cutoffs, axis=0, weights=observed.weights)
        lacking = np.average(lacks_overlap(chances, cutoffs), weights=observed.weights)
        return cls(tuple(least), tuple(cutoffs), tuple(below), float(lacking))

    def lacks(self, chances: Floats) -> Mask:
        return lacks_overlap(chances, np.array(self.cutoffs))

    @property
    def poor(self) -> bool:
        return self.lacking > TOLERATED


def _cutoff(chance: Floats, observed: Observed, arm: int, floor: float) -> float:
    """A model hedges inside a closed region, and blurs its edge. The rows' own arms don't.

    So this is the floor, or the highest estimate below which the arm proves half that rare.
    """
    order = np.argsort(chance)
    ranked, weights = chance[order], weights_of(observed)[order]
    seen = np.cumsum(weights * (observed.arm[order] == arm))
    closed = (seen <= floor / 2 * np.cumsum(weights))[:-1] & (np.diff(ranked) > 0)
    if not closed.any():
        return floor
    last = np.flatnonzero(closed)[-1]
    is_believed = (last + 1) * observed.arm_shares[arm] >= LEAST_SURPRISE
    return max(floor, float(ranked[last : last + 2].mean())) if is_believed else floor
