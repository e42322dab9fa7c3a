"""The allocation that gains most, within a limit on rows and a limit on money.

It is a linear programme. Put a price on money, and each row just takes its best offer at that
price. The search is for the price at which the money runs out.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bakeoff.core.by_offer import over_offers
from bakeoff.core.rows import Arms, Floats, Mask, taken

MOST_PRICES = 200
MANY_ROWS, STRIDE = 20_000, 16
"""With more rows than this, one in every `STRIDE` gives a first guess at the price."""
CHUNK = 16_384  # rows that stay in the processor's cache


@dataclass(frozen=True)
class Ties:
    """What counts as equal. Tied rows share alike in what is left."""

    rounding: Callable[[float], Floats | float]
    """How far from a gain another may be."""
    tolerance: float
    """The same for gains per unit of money, as a share."""


NO_TIES = Ties(lambda _: 0.0, 1e-15)


def allocate(
    gain: Floats, cost: Floats, weights: Floats | None, room: float, money: float, ties: Ties
) -> Floats:
    """Rows by offers: each row's chance of each. `room` and `money` limit weighted totals."""
    if gain.shape[1] == 1 and money == math.inf:
        return _best_first(gain[:, 0], weights, room, ties)[:, None]
    menu = _Menu(gain, cost, weights)
    # Without the limit on rows the search is far quicker, and that limit often proves idle.
    if money < math.inf:
        found = _search(menu, math.inf, money, ties)[0]
        if room == math.inf or _total(over_offers(found), weights) <= room:
            return found
    return _search(menu, room, money, ties)[0]


def price_of_money(
    gain: Floats, cost: Floats, weights: Floats | None, room: float, money: float
) -> float:
    """What the last unit of money gains, in the allocation that `allocate` finds."""
    return _search(_Menu(gain, cost, weights), room, money, NO_TIES)[1]


def _best_first(gain: Floats, weights: Floats | None, room: float, ties: Ties) -> Floats:
    pays = gain > 0
    if _total(pays, weights) <= room:
        return pays.astype(np.float64)
    if weights is None:
        edge = -np.partition(-gain, int(room))[int(room)]
    else:
        ranked = np.argsort(-gain)[: np.count_nonzero(pays)]
        edge = gain[ranked[np.searchsorted(np.cumsum(weights[ranked])[:-1], room, "right")]]
    tied = pays & (np.abs(gain - edge) <= ties.rounding(edge))
    above = (gain > edge) & ~tied
    return np.where(tied, (room - _total(above, weights)) / _total(tied, weights), above)


@dataclass(frozen=True)
class _Order:
    """What each row takes at some price: an arm, with some chance. Gain and cost are weighted."""

    arm: Arms
    chance: Floats
    gain: Floats
    cost: Floats

    def take(self, rows: NDArray[np.intp]) -> _Order:
        return _Order(self.arm[rows], self.chance[rows], self.gain[rows], self.cost[rows])

    def table(self, n_offers: int) -> Floats:
        return _one_hot(self.arm, n_offers) * self.chance[:, None]


@dataclass(frozen=True)
class _Menu:
    gain: Floats
    cost: Floats
    weights: Floats | None

    def take(self, rows: NDArray[np.intp]) -> _Menu:
        return _Menu(self.gain[rows], self.cost[rows], taken(self.weights, rows))

    def order(self, price: float, room: float, ties: Ties) -> _Order:
        n_rows = len(self.gain)
        arm, (best, gain, cost) = np.zeros(n_rows, np.int8), np.zeros((3, n_rows))
        for start in range(0, n_rows, CHUNK):
            rows = slice(start, start + CHUNK)
            gains, costs, own, most = self.gain[rows], self.cost[rows], arm[rows], best[rows]
            for offer, surplus in enumerate((gains - price * costs).T, 1):
                np.maximum(own, (surplus > most) * np.int8(offer), out=own)
                np.maximum(most, surplus, out=most)
            at = np.arange(len(own)) * gains.shape[1] + (own - 1)
            gain[rows], cost[rows] = gains.take(at), costs.take(at)
        chance = _best_first(best, self.weights, room, ties)
        units = chance if self.weights is None else chance * self.weights
        return _Order(arm, chance, np.multiply(gain, units, gain), np.multiply(cost, units, cost))


def _search(menu: _Menu, room: float, money: float, ties: Ties) -> tuple[Floats, float]:
    """The allocation and its price: a mix of an order that costs too much and one that fits."""
    n_rows, n_offers = menu.gain.shape
    rows, settled = np.arange(n_rows), np.zeros(n_rows, np.int8)
    under = _Order(settled.copy(), *np.zeros((3, n_rows)))
    for price in (*_guesses(menu, room, money, ties), 0.0):
        if (over := menu.order(price, room, ties)).cost.sum() > money:
            break
        under = over
    else:
        return under.table(n_offers), 0.0
    for _ in range(MOST_PRICES):
        if room == math.inf:  # A row that takes the same at both prices does so between them.
            settled[rows], same = under.arm, over.arm == under.arm
            money, left = money - float((under.cost * same).sum()), np.flatnonzero(~same)
            menu, over, under, rows = menu.take(left), over.take(left), under.take(left), rows[left]
        # The price at which both are worth the same is the one, unless a third is worth more there.
        gained, most, least = over.gain - under.gain, over.cost.sum(), under.cost.sum()
        previous, price = price, float(gained.sum() / (over.cost - under.cost).sum())
        found = menu.order(price, room, ties)
        better = (found.gain - over.gain).sum() - price * (found.cost - over.cost).sum()
        spent = found.cost.sum()
        if better <= ties.tolerance * np.abs(gained).sum() or price == previous or spent >= most:
            break
        over, under = (found, under) if spent > max(money, least) else (over, found)
    mix = np.clip((money - under.cost.sum()) / (over.cost - under.cost).sum(), 0, 1)
    table, cheap = _one_hot(settled, n_offers), under.table(n_offers)
    table[rows] = cheap + mix * (over.table(n_offers) - cheap)
    return table, price


def _guesses(menu: _Menu, room: float, money: float, ties: Ties) -> list[float]:
    """A price that is likely too high, and one too low. They save time, and change no answer."""
    if len(menu.gain) <= MANY_ROWS or money == math.inf:
        return []
    sample = menu.take(np.arange(0, len(menu.gain), STRIDE))
    price = _search(sample, room / STRIDE, money / STRIDE, ties)[1]
    return [1.05 * price, 0.95 * price] if price else []


def _one_hot(arm: Arms, n_offers: int) -> Floats:
    return np.asarray(arm == np.arange(1, n_offers + 1, dtype=np.int8)[:, None], np.float64).T


def _total(shares: Mask | Floats, weights: Floats | None) -> float:
    return float(shares.sum() if weights is None else (weights * shares).sum())
