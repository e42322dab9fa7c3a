"""The rows to explain, the background rows, and mixtures of the two."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bakeoff.core.rows import Floats, Mask
from bakeoff.models.encoding import category_codes, levels_of

type Index = NDArray[np.intp]
type Steps = NDArray[np.int16]
"""Orderings by features: the step, from 1, at which each feature takes the row's value."""


@dataclass(frozen=True)
class Pairs:
    """Each pair of a row and a background row is a game whose players are the columns."""

    rows: pd.DataFrame
    background: pd.DataFrame

    @property
    def players(self) -> list[str]:
        return list(self.rows.columns)

    @cached_property
    def _levels(self) -> dict[str, pd.Index[Any]]:
        ours, theirs = levels_of(self.rows), levels_of(self.background)
        return {name: levels.union(theirs[name], sort=False) for name, levels in ours.items()}

    @cached_property
    def _numbers(self) -> list[Floats]:
        def numbers(column: pd.Series[Any], name: str) -> Any:
            return category_codes(column, self._levels[name]) if name in self._levels else column

        tables = (self.rows, self.background)
        return [np.array([numbers(t[name], name) for name in self.players], float) for t in tables]

    def mixed(self, reference: int, which: Index, present: Mask) -> pd.DataFrame:
        """For each coalition, then each of `which` rows: the row's values for the players that
        are present, and those of background row `reference` for the rest."""
        rows, background = self._numbers
        mixture = np.where(
            present.T[:, :, None], rows[:, None, which], background[:, reference, None, None]
        ).reshape(len(rows), -1)
        table = pd.DataFrame(mixture.T, columns=self.rows.columns, copy=False)
        for name, levels in self._levels.items():
            table[name] = pd.Categorical.from_codes(table[name].to_numpy(np.intp), levels)
        return table
