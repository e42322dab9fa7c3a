"""Whether new rows are spread over a column's values as the training rows were."""

from dataclasses import dataclass

import numpy as np

from bakeoff.core.rows import Floats

NOTABLE = 0.1
"""The share of the rows that must have moved. A normal column's mean moves a quarter SD for it."""
BEYOND_CHANCE = 4
"""In standard errors."""


@dataclass(frozen=True)
class Spread:
    """A column's shares: at each edge, between the edges, and missing."""

    edges: Floats
    shares: Floats
    n_rows: int

    @classmethod
    def of(cls, values: Floats, weights: Floats | None, is_category: bool) -> Spread:
        known = values[~np.isnan(values)]
        deciles = np.quantile(known, np.arange(1, 10) / 10) if len(known) else known
        edges = np.append(np.unique(known if is_category else deciles), np.inf)
        counts = cls(edges, np.empty(0), 0).counts(values, weights)
        return cls(edges, counts / counts.sum(), len(values))

    def counts(self, values: Floats, weights: Floats | None) -> Floats:
        cell = self.edges.searchsorted(values) + self.edges.searchsorted(values, "right")
        return np.bincount(cell, weights, 2 * len(self.edges) + 1).astype(np.float64)

    def moved(self, counts: Floats, n_rows: int) -> float:
        """The total variation distance, less what chance gives. 0 if it isn't worth a word."""
        shares, noise = counts / (counts.sum() or 1), np.sqrt(1 / n_rows + 1 / self.n_rows)
        by_chance = noise * np.sqrt(2 / np.pi * self.shares * (1 - self.shares))
        moved = float(np.sum(np.abs(shares - self.shares) - by_chance) / 2)
        return moved if moved > max(NOTABLE, BEYOND_CHANCE * noise / 2) else 0.0
