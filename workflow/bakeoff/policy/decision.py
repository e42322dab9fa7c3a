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

    def policy(self, effect: Floats, weights: Floats | None = None) -> Floats:
        """Each row's chance of treatment. Rows tied at the budget's edge share what is left."""
        gain = self.net_gain(effect)
        pays = gain > 0
        room = self.budget * _total(np.ones(len(gain), bool), weights)
        if _total(pays, weights) <= room:
            return pays.astype(np.float64)
        if weights is None:
            edge = -np.partition(-gain, int(room))[int(room)]
        else:
            best_first = np.argsort(-gain)[: np.count_nonzero(pays)]
            fit = np.searchsorted(np.cumsum(weights[best_first])[:-1], room, "right")
            edge = gain[best_first[fit]]
        tied = pays & (np.abs(gain - edge) <= self.rounding(edge))
        above = (gain > edge) & ~tied
        return np.where(tied, (room - _total(above, weights)) / _total(tied, weights), above)

    def policy_by_fold(
        self, effect: Floats, folds: Sequence[Mask | slice], weights: Floats | None = None
    ) -> Floats:
        """Each fold has its own budget: a fit would be ranked against the others' luck."""
        policy = np.empty(len(effect))
        for fold in folds:
            policy[fold] = self.policy(effect[fold], None if weights is None else weights[fold])
        return policy

    def arms(self, policy: Floats, tickets: Floats, weights: Floats | None = None) -> Arms:
        """An arm for each row of a `policy`. Ties go to the lowest tickets, while there is room."""
        arms: Arms = (policy == 1).astype(np.int8)
        tied = np.flatnonzero((policy > 0) & (policy < 1))
        tied = tied[np.argsort(tickets[tied])]
        weights = np.ones(len(policy)) if weights is None else weights
        room = self.budget * weights.sum() - weights[policy == 1].sum()
        arms[tied[np.cumsum(weights[tied]) <= room + 1e-6 * weights.mean()]] = 1
        return arms


def _total(which: Mask, weights: Floats | None) -> float:
    return float(np.count_nonzero(which) if weights is None else weights[which].sum())
