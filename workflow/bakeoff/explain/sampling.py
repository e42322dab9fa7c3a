"""Shapley values from random orderings of the players, to a stated error.

Each ordering is walked forwards and backwards, which is exact for interactions of up to two
players. Each background row gets its own orderings, so their errors average out; and each pair
of a row and a background row gets orderings in proportion to how much its values vary.
"""

import math

import numpy as np

from bakeoff.core.rows import Floats
from bakeoff.explain.outputs import VALUES_AT_ONCE, Output, Walk
from bakeoff.explain.pairs import Index, Pairs
from bakeoff.explain.result import MEAN_ERROR_IN_SDS

PILOT_ORDERINGS = 96
# The error that occurs scatters around its expectation, so the expectation must be lower.
MARGIN = 0.85
# Aiming a little lower still saves most rows from another round.
OVERSHOOT = 0.9
# A pair that looked steady may not be: it gets at least this share of the average pair's effort.
HEDGE = 0.3
# A row whose values nearly cancel never gets there. It stops after PATIENCE / error² orderings.
PATIENCE = 25


class PermutationSampler:
    """Sums each player's marginal contributions, in shape (background rows, players, rows)."""

    def __init__(self, output: Output, pairs: Pairs, rng: np.random.Generator) -> None:
        self.walks, self.rng = output.walks(pairs), rng
        shape = (len(pairs.background), len(pairs.players), len(pairs.rows))
        self.sums, self.squares = np.zeros(shape), np.zeros(shape)
        self.counts = np.zeros((shape[0], shape[2]), np.intp)

    def sample_to(self, error: float) -> Floats:
        """The values and their standard errors, each of shape (players, rows)."""
        n_references = len(self.counts)
        wanted = np.full(self.counts.shape, max(2, math.ceil(PILOT_ORDERINGS / n_references)))
        most = wanted.sum(axis=0) + PATIENCE / error**2
        piloting = True
        while (wanted > self.counts).any():
            for reference in np.flatnonzero((wanted > self.counts).any(axis=1)):
                self._extend(int(reference), wanted[reference])
            counts = self.counts[:, None]
            means = self.sums / counts
            variances = np.maximum(self.squares - self.sums * means, 0) / (counts - 1)
            values = means.mean(axis=0)
            errors = np.sqrt((variances / counts).sum(axis=0)) / n_references

            allowed = MARGIN * error * np.abs(values).sum(axis=0) / MEAN_ERROR_IN_SDS
            # Sums of squares lose half their digits; below that, a variance is only rounding.
            allowed += 1e-7 * np.abs(means).sum(axis=1).mean(axis=0)
            short = (errors.sum(axis=0) > allowed) & (self.counts.sum(axis=0) < most)
            needed = _allocate(variances[:, :, short], OVERSHOOT * allowed[short], most[short])
            wanted[:, short] = np.maximum(wanted[:, short], needed)
            if piloting:
                # Draws that set the allocation would bias the values, and hide part of the error.
                for tally in (self.sums, self.squares, self.counts):
                    tally[..., short] = 0
                piloting = False
        return np.array([values, errors])

    def _extend(self, reference: int, wanted: Index) -> None:
        walk, counts = self.walks(reference), self.counts[reference]
        n_players = self.sums.shape[1]
        while len(which := np.flatnonzero(wanted > counts)):
            # Rows share orderings, so some get more than they asked for; few calls matter more.
            typical = np.median((wanted - counts)[which])
            room = min(256, VALUES_AT_ONCE // (2 * (n_players + 1) * len(which)))
            n_orders = max(1, min(math.ceil(typical), room))
            contributions = self._contributions(walk, which, n_orders)
            self.sums[reference][:, which] += contributions.sum(axis=0)
            self.squares[reference][:, which] += (contributions**2).sum(axis=0)
            counts[which] += n_orders

    def _contributions(self, walk: Walk, which: Index, n_orders: int) -> Floats:
        n_players = self.sums.shape[1]
        in_order = np.tile(np.arange(1, n_players + 1, dtype=np.int16), (n_orders, 1))
        forwards = self.rng.permuted(in_order, axis=1)
        steps = np.vstack([forwards, n_players + 1 - forwards])
        gains = np.diff(walk(which, steps), axis=1)[np.arange(len(steps))[:, None], steps - 1]
        return np.asarray((gains[:n_orders] + gains[n_orders:]) / 2)


def _allocate(variances: Floats, allowed: Floats, most: Floats) -> Index:
    """Orderings for each pair (Neyman's allocation) so that standard errors sum to `allowed`."""
    spread = np.sqrt(variances.sum(axis=1))
    share = spread + HEDGE * spread.mean(axis=0)
    share /= share.sum(axis=0)
    error_of_one = np.sqrt((variances / share[:, None]).sum(axis=0)).sum(axis=0) / len(share)
    total = np.minimum((error_of_one / allowed) ** 2, most)
    return np.asarray(np.ceil(share * total), np.intp)
