"""A share of the rows left to chance, so that the next campaign is an experiment too."""

from dataclasses import dataclass

import numpy as np

from bakeoff.core.rows import Arms, Floats
from bakeoff.policy.decision import Constants, Decision


@dataclass(frozen=True)
class Holdout:
    share: float
    odds: Floats
    """The chance of each offer, for a row that is left to chance."""
    tickets: Floats

    @classmethod
    def of(cls, share: float, decision: Decision, costs: Constants, tickets: Floats) -> Holdout:
        """Every arm has the same chance, unless the limits can't afford the offers that."""
        spending = decision.spend / sum(costs) if sum(costs) > 0 else 1
        chance = min(1 / (len(costs) + 1), decision.budget / len(costs), spending)
        return cls(share, np.full(len(costs), chance), tickets)

    def arms(self, chosen: Arms) -> Arms:
        """`chosen` is what the policy gives each row."""
        drawn = np.searchsorted(self.share * np.cumsum(self.odds), self.tickets, "right") + 1
        drawn[drawn > len(self.odds)] = 0
        return np.where(self.tickets < self.share, drawn, chosen).astype(np.int8)

    def chances(self, chosen: Arms) -> Floats:
        """Rows by offers."""
        is_chosen = chosen[:, None] == np.arange(1, len(self.odds) + 1)
        return np.asarray((1 - self.share) * is_chosen + self.share * self.odds)
