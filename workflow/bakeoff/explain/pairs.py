"""The rows to explain, the background rows, and mixtures of the two.

Each column is a player, and a coalition is a set of players. A mixture has the explained row's
values for the players in a coalition, and a background row's values for the rest.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bakeoff.core.rows import Floats, Mask
from bakeoff.models.encoding import levels_of

type Index = NDArray[np.intp]
type Steps = NDArray[np.int16]
"""For each ordering and player: the step, from 1, at which that player joins the coalition."""


@dataclass(frozen=True)
class Pairs:
    """Each row is paired with each background row. The two tables have the same column types."""

    rows: pd.DataFrame
    background: pd.DataFrame

    @property
    def players(self) -> list[str]:
        return list(self.rows.columns)

    @cached_property
    def _levels(self) -> dict[str, pd.Index[Any]]:
        return levels_of(self.rows)

    @cached_property
    def _numbers(self) -> list[Floats]:
        """Both tables, of shape (players, rows), with categories as their codes."""
        return [
            np.array([c.cat.codes if name in self._levels else c for name, c in t.items()], float)
            for t in (self.rows, self.background)
        ]

    def mixed(self, reference: int, which: Index, present: Mask) -> pd.DataFrame:
        """The mixtures of `which` rows with background row `reference`, coalition by coalition."""
        rows, background = self._numbers
        mixture = np.where(
            present.T[:, :, None], rows[:, None, which], background[:, reference, None, None]
        ).reshape(len(rows), -1)
        table = pd.DataFrame(mixture.T, columns=self.rows.columns, copy=False)
        for name, levels in self._levels.items():
            table[name] = pd.Categorical.from_codes(table[name].to_numpy(np.intp), levels)
        return table
