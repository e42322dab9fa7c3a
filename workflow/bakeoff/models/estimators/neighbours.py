"""Nearest neighbours on a line. They are a run of the sorted values, however many of them tie."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bakeoff.core.rows import Floats

# Distances that differ by less than this share of the score are equal but for rounding.
TIE = 1e-11


@dataclass(frozen=True)
class Neighbours:
    """For each query, the positions `start` to `stop` in a sorted pool."""

    start: NDArray[np.intp]
    stop: NDArray[np.intp]
    pool_size: int

    @classmethod
    def find(cls, queries: Floats, pool: Floats, k: int, within: float = np.inf) -> Neighbours:
        """The `k` nearest, and all that tie with the last, but none further than `within`."""
        # The run of k that starts at i loses to the next once a query passes their midpoint.
        first = np.searchsorted((pool[:-k] + pool[k:]) / 2, queries)
        radius = np.maximum(queries - pool[first], pool[first + k - 1] - queries)
        radius = np.minimum(radius, within) + TIE * queries
        start = np.searchsorted(pool, queries - radius, side="left")
        return cls(start, np.searchsorted(pool, queries + radius, side="right"), len(pool))

    @property
    def sizes(self) -> NDArray[np.intp]:
        return self.stop - self.start

    def total(self, values: Floats) -> Floats:
        """For each query, the sum of its neighbours' values."""
        running: Floats = np.concatenate([[0], np.cumsum(values)])
        return running[self.stop] - running[self.start]

    def received(self, amounts: Floats) -> Floats:
        """For each member of the pool, the sum of the amounts of the queries that chose it."""
        size = self.pool_size + 1
        steps = np.bincount(self.start, amounts, size) - np.bincount(self.stop, amounts, size)
        return np.cumsum(steps[:-1])
