"""Doubly robust scores: a noisy but unbiased stand-in for each row's outcome in each arm.

An average effect, a policy's value and a point on an uplift curve are all means over this table.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bakeoff.core.by_offer import as_table, over_offers, side_by_side, squeezed
from bakeoff.core.mean import Mean
from bakeoff.core.overlap import Overlap
from bakeoff.core.rows import Floats, Mask, Observed, in_pair, pair_chances, weights_of

PROPENSITY_CLIP = 0.01


def default_clip(observed: Observed) -> float:
    """PROPENSITY_CLIP, or less where an arm is so rare that ordinary chances would be clipped."""
    return min(PROPENSITY_CLIP, float(observed.arm_shares.min()) / 10)


def own_arm(by_arm: Floats, observed: Observed) -> Floats:
    """From a table of rows by arms, each row's value in the arm that it was in."""
    return np.take_along_axis(by_arm, observed.arm[:, None], axis=1)[:, 0]


def on_arms(multiplier: Floats) -> Floats:
    """From what multiplies each offer's effect, what multiplies each arm's outcome."""
    return np.array([-over_offers(multiplier), *as_table(multiplier).T]).T


def doubly_robust(
    observed: Observed, expected: Floats, inverse_chance: Floats, targets: Floats | None = None
) -> Floats:
    """Rows by arms: the expected outcome and, in the row's own arm, its weighted residual.

    For an average over only some rows, `targets` is 1 for those and 0 for the rest.
    """
    correction = inverse_chance * (observed.outcome - own_arm(expected, observed))
    table = expected.copy(order="F") if targets is None else expected * targets[:, None]
    table[np.arange(len(table)), observed.arm] += correction
    return table


@dataclass(frozen=True, eq=False)
class Scores:
    """Rows, with what models that never saw them expected. Tables are rows by arms."""

    observed: Observed
    expected: Floats
    """The expected outcome in each arm."""
    chances: Floats
    """The chance of each arm."""
    clip: float = 0.0
    """Chances are kept this far from 0 and 1."""

    @cached_property
    def clipped(self) -> Floats:
        return self.chances.clip(self.clip, 1 - self.clip)

    @property
    def n_clipped(self) -> int:
        return int(np.count_nonzero((self.chances < self.clip).any(axis=1)))

    @cached_property
    def table(self) -> Floats:
        return doubly_robust(self.observed, self.expected, 1 / self.own_chance)

    @cached_property
    def own_chance(self) -> Floats:
        return own_arm(self.clipped, self.observed)

    @cached_property
    def surprise(self) -> Floats:
        """Each outcome, less what was expected in its own arm."""
        return self.observed.outcome - own_arm(self.expected, self.observed)

    def effect(self) -> Floats:
        """Each row's score for each offer against the control."""
        return squeezed(self.table[:, 1:] - self.table[:, :1])

    def only(self, arm: int) -> Floats:
        """The multiplier that picks one offer's effect."""
        return side_by_side([np.full(len(self.expected), 1.0 * (k == arm)) for k in self.offers])

    @property
    def offers(self) -> range:
        return range(1, self.observed.n_arms)

    def pair(self, offer: int) -> Scores:
        """Those of `Rows.pair`."""
        if self.observed.n_arms == 2:
            return self
        own = in_pair(self.observed.arm, offer)
        seen, chances = self.observed.take(own), pair_chances(self.clipped[own], offer)
        known = None if seen.chances is None else chances
        seen = replace(seen, arm=(seen.arm > 0).astype(np.int8), n_arms=2, chances=known)
        return Scores(seen, self.expected[own][:, [0, offer]], chances)

    def mean(self, contributions: Floats) -> Mean:
        """The mean of a value for each of these rows, by their weights and clusters."""
        return Mean.of(contributions, self.observed.weights, self.observed.clusters)

    def mean_of_effects(self, contributions: Floats, multiplier: Floats) -> Mean:
        """`mean`, for contributions that hold each row's effect scores `multiplier` times."""
        weights = weights_of(self.observed)
        shares = own_arm(on_arms(multiplier), self.observed) * weights / weights.sum()
        found = self.mean(contributions)
        return found.resting_on(self.observed, shares / self.own_chance, self.surprise)

    def average_effect(self, arm: int = 1) -> Mean:
        return self.mean_of_effects(self.table[:, arm] - self.table[:, 0], self.only(arm))

    def effect_on_treated(self, arm: int = 1) -> Mean:
        observed, treated = self.observed, 1.0 * (self.observed.arm == arm)
        # A small chance of treatment does no harm here, and raising it would overweight unlike
        # controls. So only the divisor is clipped.
        chance = np.minimum(self.chances[:, arm], self.clipped[:, arm])
        odds = chance / np.maximum(self.chances[:, 0], self.clip)
        inverse_chance, weights = treated + odds * (observed.arm == 0), weights_of(observed)
        table = doubly_robust(observed, self.expected, inverse_chance, treated)
        effect = table[:, arm] - table[:, 0]
        found = Mean.ratio(weights * effect, weights * treated, observed.clusters)
        shares = inverse_chance * weights / (weights @ treated)
        return found.resting_on(observed, np.where(treated, shares, -shares), self.surprise)

    @cached_property
    def overlap(self) -> Overlap:
        return Overlap.of(self.chances, self.observed)

    @property
    def with_overlap(self) -> Scores:
        """Rows that lack overlap get no weight, unless so many do that nothing is claimed."""
        return self._trimmed or self

    @cached_property
    def _trimmed(self) -> Scores | None:
        """Never itself, since a cycle would keep the rows in memory."""
        found = self if self.overlap.poor else self.counting(~self.overlap.lacks(self.chances))
        return None if found is self else found

    def counting(self, which: Mask) -> Scores:
        return self if which.all() else replace(self, observed=self.observed.counting(which))

    def residuals(self) -> tuple[Floats, Floats]:
        """The outcome, and getting each offer, each less what the covariates predict of it.

        The R-learner and the R-loss take the first to be the effect times the second.
        """
        control = self.expected[:, 0]
        lift = (self.clipped[:, 1:] * (self.expected[:, 1:] - control[:, None])).sum(axis=1)
        got = side_by_side([(self.observed.arm == k) - self.clipped[:, k] for k in self.offers])
        return self.observed.outcome - (control + lift), got

    def r_losses(self, effect: Floats) -> Floats:
        """Each row's squared outcome residual that a model's effect leaves unexplained."""
        outcome, treatment = self.residuals()
        return (outcome - over_offers(treatment * effect)) ** 2
