"""The limits as a fixed cut-off, which each row meets or not whatever the others are."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bakeoff.core.by_offer import as_table
from bakeoff.core.rows import Arms, Floats
from bakeoff.policy.allocation import price_of_money
from bakeoff.policy.decision import HEAD_START, Decision, best_of

NUDGE = 1e-13
"""Rows at the very price stay out, whichever way they are rounded."""


def lottery(keys: Sequence[str], seed: int | str) -> Floats:
    """A ticket from 0 to 1 for each key, the same whatever the other keys and their order."""
    digests = (hashlib.sha256(f"{seed}:{key}".encode()).digest()[:6] for key in keys)
    return np.array([int.from_bytes(digest) for digest in digests], np.float64) / 2**48


@dataclass(frozen=True)
class Cutoff:
    """A row gets its best offer, if that gains more than `least` after `price` times its cost."""

    price: float = 0.0
    least: float = 0.0

    @classmethod
    def learn(
        cls, decision: Decision, effect: Floats, tickets: Floats, weights: Floats | None
    ) -> Cutoff:
        """The lowest that keeps these rows within the limits."""
        units = np.ones(len(effect)) if weights is None else weights
        room = decision.budget * units.sum() if decision.budget < 1 else math.inf
        gain, cost = _gains_and_costs(decision, effect, tickets)
        price = price_of_money(gain, cost, weights, room, decision.spend * units.sum())
        price *= 1 + NUDGE
        surplus = (gain - price * cost).max(axis=1)
        best_first = np.argsort(-surplus)
        past_room = best_first[np.cumsum(units[best_first]) > room + 1e-6]
        return cls(price, max(float(surplus[past_room[0]]), 0.0) if len(past_room) else 0.0)

    def arms(self, decision: Decision, effect: Floats, tickets: Floats) -> Arms:
        gain, cost = _gains_and_costs(decision, effect, tickets)
        return best_of(gain - self.price * cost, self.least)


def _gains_and_costs(decision: Decision, effect: Floats, tickets: Floats) -> tuple[Floats, Floats]:
    """A low ticket adds a little to a gain, so that a cut-off can fall among rows that are tied."""
    gain = as_table(decision.net_gain(effect)) * (1 + HEAD_START * (1 - tickets[:, None]))
    return gain, decision.cost_table(effect)
