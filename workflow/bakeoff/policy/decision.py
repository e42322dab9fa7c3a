"""The treatment decision: who gets which offer, given estimated effects."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import permutations

import numpy as np
from numpy.typing import NDArray

from bakeoff.core.by_offer import as_table, over_offers, repeated, squeezed
from bakeoff.core.rows import Arms, Floats, Mask, taken
from bakeoff.policy.allocation import NO_TIES, Ties, allocate

# Rounding may move an effect by this share of itself and, since it is often the difference of
# two predicted outcomes, by this share of the largest outcome.
OF_EFFECT = 1e-9
OF_OUTCOME = 1e-13
HEAD_START = 1e-7
"""What the first ticket adds to a gain, as a share of it: enough to break a tie, and no more."""

type Tickets = Callable[[NDArray[np.intp] | slice], Floats]
"""Draws those of some rows."""
type Constants = tuple[float, ...]
"""For each offer, one effect for all rows."""


@dataclass(frozen=True)
class Decision:
    """Gain the most value x effect - cost, within a share `budget` of the rows and `spend` a row.

    Value and cost are numbers, or arrays that broadcast against the effects.
    """

    value: Floats | float = 1.0
    cost: Floats | float = 0.0
    budget: float = 1.0
    spend: float = math.inf
    offers: tuple[str, ...] = ("1",)
    by_row: bool = False
    """Value and cost both have a first axis of rows."""
    largest_outcome: float = 0.0

    def for_outcomes(self, outcome: Floats) -> Decision:
        """The same rule, for effects that were learnt from outcomes of this size."""
        return replace(self, largest_outcome=float(np.abs(outcome).max(initial=0)))

    def take(self, rows: Mask | NDArray[np.intp] | slice) -> Decision:
        if not self.by_row:
            return self
        return replace(self, value=np.asarray(self.value)[rows], cost=np.asarray(self.cost)[rows])

    def on_average(self, weights: Floats | None = None) -> Decision:
        """For a row with the average value and costs."""
        if not self.by_row:
            return self
        value, cost = (np.average(own, 0, weights) for own in (self.value, self.cost))
        return replace(self, value=value, cost=cost, by_row=False)

    @cached_property
    def _of_outcomes(self) -> float:
        return OF_OUTCOME * float(np.max(np.abs(self.value), initial=0)) * self.largest_outcome

    @cached_property
    def _least_cost(self) -> float:
        """A huge cost may be there only to bar an offer, and mustn't blur the others' gains."""
        return float(np.min(self.cost)) if np.size(self.cost) else 0.0

    def rounding(self, gain: Floats | float) -> Floats:
        """How far from each net gain another may be, and still count as equal to it."""
        return np.asarray(OF_EFFECT * np.abs(gain + self._least_cost) + self._of_outcomes)

    def net_gain(self, effect: Floats | float) -> Floats:
        """Exactly zero where the effect just covers the cost, up to rounding."""
        gain = np.asarray(self.value * effect - self.cost, np.float64)
        gain[np.abs(gain) <= OF_EFFECT * np.abs(self.cost) + self._of_outcomes] = 0
        return gain

    def spent(self, policy: Floats) -> Floats:
        """On each row."""
        return over_offers(policy * self.cost)

    def policy(self, effect: Floats, weights: Floats | None = None) -> Floats:
        """Each row's chance of each offer. Rows tied at a limit's edge share what is left."""
        room = self.budget * _size(effect, weights)
        return self._allocated(self.net_gain(effect), weights, room, Ties(self.rounding, OF_EFFECT))

    def policy_by_fold(
        self, effect: Floats, folds: Sequence[Mask | slice], weights: Floats | None = None
    ) -> Floats:
        """Each fold has its own budget: a fit would be ranked against the others' luck."""
        policy = np.empty(effect.shape, order="F")
        for fold in folds:
            policy[fold] = self.take(fold).policy(effect[fold], taken(weights, fold))
        return policy

    def _allocated(self, gain: Floats, weights: Floats | None, room: float, ties: Ties) -> Floats:
        cost = self.cost_table(gain)
        money = self.spend * (_size(gain, weights) or 1)
        room = room if self.budget < 1 else math.inf
        return squeezed(allocate(as_table(gain), cost, weights, room, money, ties))

    @property
    def is_limited(self) -> bool:
        return self.budget < 1 or self.spend < math.inf

    def scaled(self, share: float) -> Decision:
        """With that share of each limit."""
        budget = self.budget * share if self.budget < 1 else 1.0
        return replace(self, budget=budget, spend=self.spend * share)

    @property
    def counts_money(self) -> bool:
        """Whether money may have to be counted apart from rows."""
        return len(self.offers) > 1 or self.by_row or self.spend < math.inf

    def cost_table(self, effect: Floats) -> Floats:
        """Rows by offers, for the rows that have these effects."""
        return as_table(np.broadcast_to(self.cost, effect.shape))

    def average_costs(self, weights: Floats | None) -> Floats:
        """Of each offer."""
        return np.broadcast_to(self.on_average(weights).cost, len(self.offers))

    def costs(self, arms: Arms) -> Floats:
        """Of each row's arm."""
        shape = (len(arms), len(self.offers)) if len(self.offers) > 1 else len(arms)
        return np.where(arms, of_arm(np.broadcast_to(self.cost, shape), arms), 0.0)

    def share_of_limits(self, arms: Arms, weights: Floats | None) -> float:
        """How much these arms use of the tighter limit. Above 1, they pass it."""
        rows, money = (np.average(own, weights=weights) for own in (arms > 0, self.costs(arms)))
        return float(max(rows / self.budget, money / self.spend)) - OF_EFFECT

    def best_arms(self, effect: Floats) -> Arms:
        """Whatever the limits."""
        return best_of(self.net_gain(effect))

    def arms(
        self, effect: Floats, tickets: Floats | Tickets, weights: Floats | None = None
    ) -> Arms:
        """An arm for each row, never past a limit. Ties go to the lowest tickets."""
        drawn = tickets if callable(tickets) else tickets.__getitem__
        if self.spend < math.inf:
            return self._arms_within_spend(effect, drawn(slice(None)), weights)
        table = as_table(self.policy(effect, weights))
        chance = over_offers(table)
        treated, tied = chance == 1, np.flatnonzero((chance > 0) & (chance < 1))
        tied = tied[np.argsort(drawn(tied))]
        if len(tied):
            weights = np.ones(len(chance)) if weights is None else weights
            room = self.budget * weights.sum() - weights[treated].sum()
            treated[tied[np.cumsum(weights[tied]) <= room + 1e-6 * weights.mean()]] = True
        return np.asarray(treated * (1 + table.argmax(axis=1)), np.int8)

    def _arms_within_spend(self, effect: Floats, tickets: Floats, weights: Floats | None) -> Arms:
        """With ties broken, a row or two are left between arms. Each gets its cheapest."""
        boost = np.empty(len(tickets))
        boost[np.argsort(tickets)] = 1 + np.linspace(HEAD_START, 0, len(tickets))
        room = self.budget * _size(effect, weights)
        room = math.floor(room + 1e-6) if weights is None else room
        gain = (self.net_gain(effect).T * boost).T
        table = as_table(self._allocated(gain, weights, room, NO_TIES))
        cost = self.cost_table(effect)
        cheapest = np.where(table > 1e-8, cost, np.inf).argmin(axis=1)
        return np.asarray((over_offers(table) > 1 - 1e-8) * (1 + cheapest), np.int8)

    def pays(self, constants: Constants) -> bool:
        """Whether anyone is worth treating, if these are everyone's effects."""
        return bool((self.net_gain(repeated(constants, 1)) > 0).any())

    def untargeted(self, constants: Constants, n_rows: int, weights: Floats | None) -> Floats:
        """The policy that takes these to be everyone's effects."""
        if self.by_row:
            return self.policy(repeated(constants, n_rows), weights)
        return repeated(self.policy(repeated(constants, 1))[0], n_rows)

    def lotteries(self, weights: Floats | None = None) -> Floats:
        """Chances of each offer, the same for all rows: each offer alone, and pairs at both limits.

        Whatever the effects, the best lottery is one of these, or else to treat no one.
        """
        alone = np.eye(len(self.offers))
        cost = self.average_costs(weights)
        dear = cost * self.budget > self.spend
        shares = np.full(len(cost), self.budget, np.float64)
        shares[dear] = self.spend / cost[dear]
        found = [*(alone * shares)]
        for cheap, other in permutations(range(len(cost)), 2):
            if dear[other] and not dear[cheap]:
                share = (self.spend - self.budget * cost[cheap]) / (cost[other] - cost[cheap])
                found.append(share * alone[other] + (self.budget - share) * alone[cheap])
        return np.array(found)

    def best_lottery(self, constants: Constants, weights: Floats | None = None) -> Floats:
        gain = self.on_average(weights).net_gain(np.array(constants))
        lotteries = self.lotteries(weights)
        return np.asarray(lotteries[np.argmax(lotteries @ gain)])

    def goes_by_amounts(self, constants: Constants) -> bool:
        """Whether `everyone` picks rows by their own values and costs, and not by lot."""
        return self.by_row and self.pays(constants)

    def everyone(self, constants: Constants, n_rows: int, weights: Floats | None) -> Floats:
        """The best untargeted policy that treats someone."""
        if self.goes_by_amounts(constants):
            return self.untargeted(constants, n_rows, weights)
        return repeated(self.best_lottery(constants, weights), n_rows)


def of_best_offer(expected: Floats, values: Floats) -> Floats:
    """Each row's entry of `values` for the offer whose `expected` gain is the largest."""
    if expected.ndim == 1:
        return values
    return values[np.arange(len(values)), expected.argmax(axis=1)]


def action_names(offers: Sequence[str]) -> list[str]:
    """What a decision list calls each arm."""
    return ["control", *(offers if len(offers) > 1 else ["treat"])]


def best_of(gain: Floats, least: float = 0.0) -> Arms:
    """Each row's offer with the largest gain or, unless that is above `least`, the control."""
    if gain.ndim == 1:
        return (gain > least).astype(np.int8)
    return np.asarray((gain.max(axis=1) > least) * (1 + gain.argmax(axis=1)), np.int8)


def of_arm(by_offer: Floats, arms: Arms) -> Floats:
    """Each row's entry for its own offer. That of a control row means nothing."""
    return as_table(by_offer)[np.arange(len(arms)), arms - 1]


def _size(rows: Floats, weights: Floats | None) -> float:
    return float(len(rows) if weights is None else weights.sum())
