"""A forest's output on mixtures of two rows, without running the trees on them.

A mixture reaches a leaf when every player that turns the background row away from the leaf is
present, and every player that turns the explained row away is absent. So along one ordering of
the players, a leaf counts from the step when the last of the first set joins until the step when
the first of the second set does. Those two steps depend on the sets alone, so leaves and rows
with the same two sets share the work, and one sparse product then serves all the rows.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import comb

from bakeoff.core.rows import Floats
from bakeoff.explain.forest import Forest, Sets
from bakeoff.explain.pairs import Index, Steps

type Members = NDArray[np.int16]
"""The players in each of some sets, padded on the right with the number of players."""


class Leaves:
    """For each leaf, the distinct sets of players that turn the explained rows away from it."""

    def __init__(self, forest: Forest, features: Floats, owners: Index, n_players: int) -> None:
        """`owners` gives each feature's player, or `n_players` if all rows share its value."""
        self.forest, self.n_players = forest, n_players
        self.owners = np.zeros((len(owners), owners.max() // 64 + 1), np.uint64)
        bits = np.uint64(1) << (owners % 64).astype(np.uint64)
        self.owners[np.arange(len(owners)), owners // 64] = bits

        unmet = forest.unmet(features, self.owners)
        set_of, self.sets = _distinct(unmet.reshape(-1, unmet.shape[2]))
        self.members = _members(self.sets, n_players)
        leaf, row = np.divmod(np.arange(len(set_of)), len(features))
        way_of, ways = pd.factorize(leaf * len(self.sets) + set_of)
        self.leaf, self.set = np.divmod(ways, len(self.sets))
        self.words = self.sets[self.set].T.copy()
        self.values = sparse.csr_array((forest.value[forest.leaves][leaf], (way_of, row)))

    def against(self, reference: Floats) -> LeafRules:
        """The leaves that mixtures with one background row can reach."""
        unmet = self.forest.unmet(reference[None], self.owners)[:, 0]
        set_of, sets = _distinct(unmet)
        blocked = np.zeros(len(self.leaf), np.uint64)
        for ours, theirs in zip(self.words, unmet.T, strict=True):
            blocked |= ours & theirs.take(self.leaf)
        reachable = np.flatnonzero(blocked == 0)
        keys = set_of[self.leaf[reachable]] * len(self.sets) + self.set[reachable]
        rule_of, rules = pd.factorize(keys)
        merge = sparse.csr_array(
            (np.ones(len(reachable)), (rule_of, reachable)), shape=(len(rules), len(self.leaf))
        )
        present, absent = np.divmod(rules, len(self.sets))
        return LeafRules(
            _members(sets, self.n_players)[present],
            self.members[absent],
            (merge @ self.values).tocsc(),
            self.n_players,
        )


@dataclass(frozen=True)
class LeafRules:
    """Rules that each add to a row's output when some players are present and others absent."""

    present: Members
    absent: Members
    values: sparse.csc_array
    """What each rule adds to each row's output, of shape (rules, rows)."""
    n_players: int

    def walk(self, which: Index, steps: Steps) -> Floats:
        """The output at each step of each ordering, of shape (orderings, steps, `which` rows)."""
        used, values = self._for_rows(which)
        n_orders, n_steps = len(steps), self.n_players + 1
        start = _extreme(np.maximum, steps, self.present.take(used, axis=0), 0)
        stop = _extreme(np.minimum, steps, self.absent.take(used, axis=0), n_steps)
        counted = np.flatnonzero(start < stop)
        ended = counted[stop.take(counted) < n_steps]

        events = np.concatenate([counted, ended])
        rule = events // n_orders
        step = np.concatenate([start.take(counted), stop.take(ended)])
        slot = (events - rule * n_orders) * n_steps + step
        signs = np.repeat([1.0, -1.0], [len(counted), len(ended)])
        table = sparse.coo_array((signs, (slot, rule)), shape=(n_orders * n_steps, len(used)))
        return np.reshape(table @ values, (n_orders, n_steps, len(which))).cumsum(axis=1)

    def _for_rows(self, which: Index) -> tuple[Index, Floats]:
        """The rules that matter to some rows, and their values as a dense matrix."""
        own = self.values[:, which]
        # With SciPy's own row indexing, a whole explanation takes a tenth longer.
        is_used = np.zeros(own.shape[0], bool)
        is_used[own.indices] = True
        used = np.flatnonzero(is_used)
        place = np.empty(own.shape[0], np.intp)
        place[used] = np.arange(len(used))
        values = np.zeros((len(used), len(which)))
        values[place[own.indices], np.repeat(np.arange(len(which)), np.diff(own.indptr))] = own.data
        return used, values

    def shapley(self) -> Floats:
        """Exact values, of shape (players, rows).

        A rule's present players share a credit equally, and its absent players a debit.
        """
        n_present = np.count_nonzero(self.present < self.n_players, axis=1)
        n_absent = np.count_nonzero(self.absent < self.n_players, axis=1)
        chance = 1 / comb(n_present + n_absent, n_present)

        def credit(members: Members, count: Index) -> Floats:
            rule, slot = np.nonzero(members < self.n_players)
            shares = (chance[rule] / count[rule], (members[rule, slot], rule))
            table = sparse.csc_array(shares, shape=(self.n_players, len(members)))
            return np.asarray((table @ self.values).toarray())

        return credit(self.present, n_present) - credit(self.absent, n_absent)


def _extreme(pick: Any, steps: Steps, members: Members, empty: int) -> Steps:
    """For each set and ordering, the first or last step at which one of its members joins."""
    table = np.vstack([steps.T, np.full(len(steps), empty, np.int16)])
    found = np.full((len(members), len(steps)), empty, np.int16)
    for slot in members.T:
        if slot.min(initial=len(steps.T)) == len(steps.T):
            break
        pick(found, table.take(slot, axis=0), out=found)
    return found


def _distinct(sets: Sets) -> tuple[Index, Sets]:
    """Each set's position among the distinct sets, and those sets."""
    # np.unique by row takes 100 times as long.
    position, _ = pd.factorize(sets[:, 0])
    for word in sets.T[1:]:
        codes, found = pd.factorize(word)
        position, _ = pd.factorize(position * len(found) + codes)
    example = np.empty(position.max() + 1, np.intp)
    example[position] = np.arange(len(sets))
    return position, sets[example]


def _members(sets: Sets, n_players: int) -> Members:
    bits = np.unpackbits(sets.astype("<u8").view(np.uint8), axis=1, bitorder="little")
    row, player = np.nonzero(bits[:, :n_players])
    slot = np.arange(len(row)) - np.searchsorted(row, row)
    members = np.full((len(sets), slot.max(initial=0) + 1), n_players, np.int16)
    members[row, slot] = player
    return members
