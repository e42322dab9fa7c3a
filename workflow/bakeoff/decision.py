"""The treatment decision: whom to treat, given estimated effects."""

from dataclasses import dataclass

import numpy as np

from bakeoff.data import Floats


@dataclass(frozen=True)
class Decision:
    """Treat where value x effect > cost, best first, up to a share `budget` of the rows."""

    value: float = 1.0
    cost: float = 0.0
    budget: float = 1.0

    def net_gain(self, effect: Floats) -> Floats:
        return self.value * effect - self.cost

    def policy(self, effect: Floats) -> Floats:
        """Each row's chance of treatment. Rows tied at the budget's edge share what is left."""
        gain = self.net_gain(effect)
        pays = gain > 0
        room = self.budget * len(gain)
        if np.count_nonzero(pays) <= room:
            return pays.astype(np.float64)
        edge = -np.partition(-gain, int(room))[int(room)]
        above, tied = gain > edge, gain == edge
        share = (room - np.count_nonzero(above)) / np.count_nonzero(tied)
        return np.where(tied, share, above)
