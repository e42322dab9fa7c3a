"""Fast, exact LightGBM predictions for few features.

Rows that fall between the same split thresholds on every feature reach the same leaves, so one
row can answer for its whole cell.
"""

import math
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bakeoff.core.rows import Floats
from bakeoff.models.lightgbm.trees import ZERO

CELLS_PER_ROW = 4


@dataclass(frozen=True)
class SplitGrid:
    """The cells into which a booster's splits cut the space of features."""

    edges: dict[int, Floats]
    """The sorted thresholds of each numeric feature that is split on."""
    categorical: frozenset[int]

    @classmethod
    def of(cls, model_text: str) -> SplitGrid | None:
        """None for trees with linear leaves, whose predictions vary inside a cell."""
        if "\nis_linear=1" in model_text:
            return None

        def column(name: str) -> Floats:
            lines = re.findall(rf"\n{name}=([^\n]*)", model_text)
            return np.array(" ".join(lines).split(), np.float64)

        feature, threshold = column("split_feature").astype(int), column("threshold")
        by_category = column("decision_type").astype(int) & 1 == 1
        edges = {
            int(i): np.unique([*threshold[feature == i].tolist(), -ZERO, ZERO])
            for i in np.unique(feature[~by_category])
        }
        return cls(edges, frozenset(feature[by_category].tolist()))

    def group(self, features: Floats) -> tuple[NDArray[np.intp], NDArray[np.intp]] | None:
        """A row from each occupied cell, and each row's cell. None if there are too many cells."""
        n_rows, width = features.shape
        sizes = {i: len(edges) + 2 for i, edges in self.edges.items() if i < width}
        for i in self.categorical & set(range(width)):
            sizes[i] = int(np.fmax.reduce(features[:, i], initial=0)) + 2
        if (n_cells := math.prod(sizes.values())) > CELLS_PER_ROW * n_rows:
            return None
        cell = np.zeros(n_rows, np.intp)
        for i, size in sizes.items():
            values = features[:, i]
            position: NDArray[Any] = values
            if i in self.edges:
                position = np.searchsorted(self.edges[i], np.where(values == -ZERO, 0, values))
            cell = cell * size + np.where(np.isnan(values), size - 1, position).astype(np.intp)
        member = np.full(n_cells, -1)
        member[cell] = np.arange(n_rows)
        occupied = member >= 0
        return member[occupied], (np.cumsum(occupied) - 1)[cell]
