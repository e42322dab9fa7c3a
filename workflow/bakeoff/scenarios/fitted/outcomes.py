"""Outcomes of a file's own kind, with any mean that is asked for.

Each turns a row's luck, which is uniform from 0 to 1, into an outcome that grows with it.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bakeoff.core.rows import Floats

MOST_BANDS, ROWS_IN_A_BAND = 10, 200
EDGE = 0.02
"""No mean comes nearer to a bound than this share of the way from there to the file's mean."""

type Index = NDArray[np.intp]
type Outcomes = Grades | Amounts


@dataclass(frozen=True)
class Grades:
    """A few values, such as 0 and 1 or a rating. The file's shares are tilted to each mean."""

    values: Floats
    means: Floats
    below: Floats
    """For each value but the last, the chance of at most that value at each of `means`."""
    bounds: tuple[float, float]

    @classmethod
    def of(cls, outcome: Floats) -> Grades:
        values, counts = np.unique(outcome, return_counts=True)
        tilts = np.sinh(np.linspace(-6, 6, 241))
        odds = counts * np.exp(np.outer(tilts, (values - values[0]) / np.ptp(values)))
        shares = odds / odds.sum(axis=1, keepdims=True)
        low, high = (end + EDGE * (outcome.mean() - end) for end in values[[0, -1]])
        return cls(values, shares @ values, shares.cumsum(axis=1).T[:-1], (low, high))

    def draw(self, mean: Floats, luck: Floats, *_: object) -> Floats:
        passed = sum(luck > np.interp(mean, self.means, own) for own in self.below)
        return np.asarray(self.values[passed])


@dataclass(frozen=True)
class Amounts:
    """Zero, or else an amount with the noise of the file's rows whose usual amount is alike."""

    usual: Floats
    """Each file row's expected outcome, given that it isn't zero."""
    nonzero: Floats | None
    """Each file row's chance of that. None if zeros aren't common."""
    band: Index
    noise: list[Floats]
    """For each band, in order. It multiplies the amount if no outcome is negative, or else adds."""
    bounds: tuple[float, float]
    whole_numbers: bool

    @classmethod
    def of(cls, outcome: Floats, usual: Floats, nonzero: Floats | None) -> Amounts:
        is_relative, kept = outcome.min() >= 0, (outcome != 0) | (nonzero is None)
        if is_relative:  # A fitted amount near zero would make its row's noise huge.
            usual = usual.clip(np.quantile(outcome[outcome > 0], 0.05))
        noise = (outcome / usual if is_relative else outcome - usual)[kept]
        n_bands = int(np.clip(len(noise) // ROWS_IN_A_BAND, 1, MOST_BANDS))
        bands = np.array_split(np.argsort(usual[kept], kind="stable"), n_bands)
        band = np.searchsorted([usual[kept][own[0]] for own in bands[1:]], usual, "right")
        each = [np.sort(noise[own]) for own in bands]
        each = [own / own.mean() if is_relative else own - own.mean() for own in each]
        bounds = EDGE * outcome.mean() if is_relative else -np.inf, np.inf
        return cls(usual, nonzero, band, each, bounds, bool(np.all(outcome % 1 == 0)))

    def draw(
        self, mean: Floats, luck: Floats, rows: Index, by_buying: Floats, rng: np.random.Generator
    ) -> Floats:
        """`by_buying` is the mean, if effects acted only on whether the outcome is zero."""
        is_relative, chance = self.bounds[0] > 0, np.ones(len(mean))
        if self.nonzero is not None:
            chance = (
                np.minimum(by_buying / self.usual[rows], 1) if is_relative else self.nonzero[rows]
            )
        rank, noise = 1 - (1 - luck) / chance, np.empty(len(mean))
        for band, own in enumerate(self.noise):
            inside = self.band[rows] == band
            noise[inside] = own[(rank[inside] * len(own)).clip(0, len(own) - 1).astype(np.intp)]
        found = mean / chance * noise if is_relative else mean / chance + noise
        found = np.floor(found + rng.random(len(found))) if self.whole_numbers else found
        return np.where(rank >= 0, found, 0.0)
