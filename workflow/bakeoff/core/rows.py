"""The rows that models learn from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import pandas as pd

type Floats = NDArray[np.float64]
type Arms = NDArray[np.int8]
type Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Rows:
    """All that a model may learn from. It has no place for the truth."""

    covariates: pd.DataFrame
    """Columns sorted by name, each float64 (NaN for missing) or categorical; a RangeIndex."""
    outcome: Floats
    binary_outcome: bool = False
    treatment: Arms | None = None
    """0 or 1. None makes the task plain supervised learning."""
    treatment_name: str = ""
    weights: Floats | None = None
    assignment_probability: float | None = None
    places: NDArray[np.intp] | None = None
    """Sorting by these restores the order of the rows' file. None if no file ordered them."""

    def __len__(self) -> int:
        return len(self.outcome)

    def take(self, which: Mask | NDArray[np.intp]) -> Rows:
        index = np.flatnonzero(which) if which.dtype == bool else which
        return replace(
            self,
            covariates=self.covariates.take(index).reset_index(drop=True),
            outcome=self.outcome[index],
            treatment=None if self.treatment is None else self.treatment[index],
            weights=None if self.weights is None else self.weights[index],
            places=None if self.places is None else self.places[index],
        )

    @property
    def file_order(self) -> NDArray[np.intp]:
        """The rows' positions, in the order that their file had them."""
        return np.arange(len(self)) if self.places is None else np.argsort(self.places)

    def with_columns(self, columns: Sequence[str]) -> Rows:
        if list(columns) == list(self.covariates.columns):
            return self
        return replace(self, covariates=self.covariates[list(columns)])

    def supervised(self, target: Floats, binary: bool, weights: Floats | None = None) -> Rows:
        """The task of predicting `target` from these covariates alone."""
        outcome = np.asarray(target, np.float64)
        return Rows(self.covariates, outcome, binary, weights=weights, places=self.places)
