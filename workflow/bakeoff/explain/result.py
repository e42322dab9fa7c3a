"""What explaining one fit gives."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bakeoff.core.rows import Floats

MEAN_ERROR_IN_SDS = math.sqrt(2 / math.pi)


@dataclass(frozen=True)
class Explanation:
    """Shapley values for held-out rows of one fold. Matrices have the shape (rows, features)."""

    fold: int
    """Its position among the held-out folds, from 0."""
    rows: NDArray[np.intp]
    """The rows' positions within the fold."""
    output: str
    """`outcome` or `effect`."""
    features: tuple[str, ...]
    inputs: NDArray[np.object_]
    predictions: Floats
    baseline: float
    """The mean output on the background rows."""
    values: dict[str, Floats]
    """By method. Each row of `shapley` adds up to its prediction minus the baseline."""
    standard_errors: Floats
    """Of the `shapley` values, from sampling."""
    exact: bool
    base_weights: tuple[float, ...] = ()
    """The weights of `weighted_sum`."""

    @property
    def size(self) -> float:
        return float(np.abs(self.values["shapley"]).sum())

    def absolute_error(self, method: str) -> float:
        """The total error: expected from sampling for `shapley`, else the distance from it."""
        if method == "shapley":
            return MEAN_ERROR_IN_SDS * float(self.standard_errors.sum())
        return float(np.abs(self.values[method] - self.values["shapley"]).sum())
