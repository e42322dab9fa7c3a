"""What an experiment of each size would earn and show, from rehearsals at a few sizes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
lazy from scipy.special import ndtr

from bakeoff.core.by_offer import over_offers, repeated
from bakeoff.core.mean import Z95
from bakeoff.core.rows import Floats
from bakeoff.core.scores import Scores
from bakeoff.policy.decision import Decision

POWER = 0.8
LEARNT_FROM = 0.8
"""With five folds, the policy that a file values is learnt from this share of its rows."""
LUCK = 0.1, 0.5, 0.9
STEPS = 200
NO_LEAD = -10.0
"""In standard errors: that of a policy that is no different from its rival, or that failed."""


def untargeted_policies(effect: Floats, decision: Decision, weights: Floats | None) -> list[Floats]:
    """Those that treat someone, and that targeting has to beat."""
    found = [repeated(own, len(effect)) for own in decision.lotteries(weights)]
    average = tuple(np.ravel(np.average(effect, axis=0, weights=weights)))
    return [*found, decision.everyone(average, len(effect), weights)] if decision.by_row else found


def leads(
    policy: Floats,
    rivals: list[Floats],
    gain: Floats,
    scores: Scores,
    decision: Decision,
    n_rows: int,
) -> Floats:
    """The policy's lead over treating no one, and over the hardest of `rivals`.

    Each is by the true `gain`, in the standard errors that `n_rows` like these would have.
    """
    seen = decision.net_gain(scores.effect())

    def lead(gap: Floats) -> float:
        gap = np.where(np.abs(gap) < 1e-9, 0, gap)
        error = scores.mean(over_offers(gap * seen)).se * (len(gain) / n_rows) ** 0.5
        return scores.mean(over_offers(gap * gain)).value / error if error > 0 else NO_LEAD

    return np.array([lead(policy), min(lead(policy - rival) for rival in rivals)])


@dataclass(frozen=True)
class Experiments:
    """Values are net gains per row. Each seed is one world at every size."""

    sizes: Floats
    """Rising."""
    values: Floats
    """Sizes by seeds: of the policy that is learnt."""
    leads: Floats
    """Sizes by seeds by the two `leads`."""
    best: float
    """Of following the true effects."""
    untargeted: float
    """Of the better of treating everyone and no one."""
    while_testing: float
    """Of giving each row an arm by chance."""
    file_size: int

    @property
    def without_testing(self) -> float:
        """The value of a policy from the file at hand. NaN if its size is outside `sizes`."""
        is_inside = self.sizes[0] <= self.file_size <= self.sizes[-1]
        return float(self._value_at(self.file_size)) if is_inside else np.nan

    def _value_at(self, sizes: Floats | int) -> Floats:
        return np.asarray(np.interp(np.log(sizes), np.log(self.sizes), self.values.mean(axis=1)))

    @property
    def captured(self) -> Floats:
        """At each size, the share of what the true effects add to the untargeted policy."""
        possible = self.best - self.untargeted
        is_real = possible > 1e-9 * abs(self.best)
        return np.asarray(
            (self.values.mean(axis=1) - self.untargeted) / (possible if is_real else np.nan)
        )

    @cached_property
    def between(self) -> Floats:
        return np.geomspace(self.sizes[0], self.sizes[-1], STEPS)

    def chances(self, sizes: Floats) -> Floats:
        """Sizes by seeds: the chance that targeting is shown to pay."""
        roots, wanted = np.sqrt(self.sizes), np.sqrt(LEARNT_FROM * sizes)
        # A lead grows about as the root of the size.
        each = np.apply_along_axis(lambda t: np.interp(wanted, [0, *roots], [0, *t]), 0, self.leads)
        return np.asarray(ndtr(each / LEARNT_FROM**0.5 - Z95).prod(axis=-1))

    @cached_property
    def enough(self) -> tuple[float, float, float]:
        """The size from which that chance is `POWER`: in a lucky, a middling and an unlucky world.

        It is infinite if it is past `sizes`.
        """
        falls_short = self.chances(self.between) < POWER
        n_short = (falls_short.T * np.arange(1, STEPS + 1)).max(axis=1)
        each = np.append(self.between, np.inf)[n_short]
        low, middle, high = np.quantile(each, LUCK, method="inverted_cdf").tolist()
        return low, middle, high

    def totals(self, population: int, sizes: Floats) -> Floats:
        """The experiment's rows come out of the population, and the rest follow its policy."""
        total = sizes * self.while_testing + (population - sizes) * self._value_at(sizes)
        return np.where(sizes <= population, total, np.nan)

    def richest(self, population: int) -> tuple[float, float]:
        """The size that earns most, and what it earns. The size is 0 if none beats not testing."""
        totals = np.append(population * self.untargeted, self.totals(population, self.between))
        return float(np.append(0, self.between)[np.nanargmax(totals)]), float(np.nanmax(totals))
