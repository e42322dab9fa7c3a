"""The treatment decision: whom to treat, given estimated effects."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bakeoff.core.rows import Arms, Floats, Mask

# Rounding may move an effect by this share of itself and, since it is often the difference of
# two predicted outcomes, by this share of the largest outcome.
OF_EFFECT = 1e-9
OF_OUTCOME = 1e-13


@dataclass(frozen=True)
class Decision:
    """Treat where value x effect > cost, best first, up to a share `budget` of the rows."""

    value: float = 1.0
    cost: float = 0.0
    budget: float = 1.0
    largest_outcome: float = 0.0

    def for_outcomes(self, outcome: Floats) -> Decision:
        """The same rule, for effects that were learnt from outcomes of this size."""
        return replace(self, largest_outcome=float(np.abs(outcome).max(initial=0)))

    def rounding(self, gain: Floats | float) -> Floats:
        """How far from each net gain another may be, and still count as equal to it."""
        least = OF_OUTCOME * abs(self.value) * self.largest_outcome
        return np.asarray(OF_EFFECT * np.abs(gain + self.cost) + least)

    def net_gain(self, effect: Floats | float) -> Floats:
        """Exactly zero where the effect just covers the cost, up to rounding."""
        gain = np.asarray(self.value * effect - self.cost, np.float64)
        gain[np.abs(gain) <= self.rounding(0.0)] = 0
        return gain

    def policy(self, effect: Floats) -> Floats:
        """Each row's chance of treatment. Rows tied at the budget's edge share what is left."""
        gain = self.net_gain(effect)
        pays = gain > 0
        room = self.budget * len(gain)
        if np.count_nonzero(pays) <= room:
            return pays.astype(np.float64)
        edge = -np.partition(-gain, int(room))[int(room)]
        tied = pays & (np.abs(gain - edge) <= self.rounding(edge))
        above = (gain > edge) & ~tied
        share = (room - np.count_nonzero(above)) / np.count_nonzero(tied)
        return np.where(tied, share, above)

    def policy_by_fold(self, effect: Floats, folds: Sequence[Mask | slice]) -> Floats:
        """Each fold has its own budget: a fit would be ranked against the others' luck."""
        policy = np.empty(len(effect))
        for fold in folds:
            policy[fold] = self.policy(effect[fold])
        return policy

    def arms(self, effect: Floats, tickets: Floats) -> Arms:
        """An arm for each row. Ties at the budget's edge go to the lowest tickets."""
        chance = self.policy(effect)
        arms: Arms = (chance == 1).astype(np.int8)
        tied = np.flatnonzero((chance > 0) & (chance < 1))
        places = int(round(self.budget * len(effect), 6)) - np.count_nonzero(arms)
        arms[tied[np.argsort(tickets[tied])[:places]]] = 1
        return arms
