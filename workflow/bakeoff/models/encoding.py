"""Covariates as a matrix of numbers, for models that take no categories or missing values."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from bakeoff.core.rows import Floats

if TYPE_CHECKING:
    import pandas as pd


def levels_of(covariates: pd.DataFrame) -> dict[str, pd.Index[Any]]:
    """The categories of each categorical column."""
    return {
        str(name): dtype.categories
        for name, dtype in covariates.dtypes.items()
        if dtype.name == "category"
    }


def category_codes(column: pd.Series[Any], levels: pd.Index[Any]) -> NDArray[np.intp]:
    """Each value's position in `levels`, or -1 if it is missing or wasn't seen in training."""
    coded: Any = (column if column.dtype.name == "category" else column.astype("category")).array
    positions = np.append(levels.get_indexer(coded.categories), -1)
    return np.asarray(positions[coded.codes], np.intp)


@dataclass(frozen=True)
class Encoder:
    """One indicator per category seen; a gap becomes the training mean plus an indicator."""

    columns: tuple[str, ...]
    levels: dict[str, pd.Index[Any]]
    means: dict[str, float]
    has_gaps: frozenset[str]

    @classmethod
    def learn(cls, covariates: pd.DataFrame, drop_first: bool = False) -> Encoder:
        """`drop_first` leaves out a reference category, for models with an intercept."""
        levels, means, has_gaps = levels_of(covariates), {}, set()
        for name in covariates.columns:
            if name in levels:
                codes = np.unique(covariates[name].cat.codes.to_numpy())
                # Where there are gaps, they are the reference category.
                seen = codes[1:] if drop_first else codes[codes >= 0]
                levels[name] = levels[name][seen]
                continue
            values = covariates[name].to_numpy(np.float64)
            known = values[~np.isnan(values)]
            means[name] = float(known.mean()) if len(known) else 0.0
            if len(known) < len(values):
                has_gaps.add(name)
        return cls(tuple(covariates.columns), levels, means, frozenset(has_gaps))

    @property
    def features(self) -> list[tuple[str, str]]:
        """For each column of the matrix: the covariate that it comes from, and its own name."""
        found = []
        for name in self.columns:
            if name in self.levels:
                found += [(name, f"{name}={level}") for level in self.levels[name]]
            else:
                found.append((name, name))
            if name in self.has_gaps:
                found.append((name, f"{name} is missing"))
        return found

    def matrix(self, covariates: pd.DataFrame) -> Floats:
        matrix = np.zeros((len(covariates), len(self.features)), order="F")
        at = 0
        for name in self.columns:
            if name in self.levels:
                codes = category_codes(covariates[name], self.levels[name])
                seen = np.flatnonzero(codes >= 0)
                matrix[seen, at + codes[seen]] = 1
                at += len(self.levels[name])
                continue
            values = covariates[name].to_numpy(np.float64)
            gaps = np.isnan(values)
            matrix[:, at] = np.where(gaps, self.means[name], values)
            at += 1
            if name in self.has_gaps:
                matrix[:, at] = gaps
                at += 1
        return matrix
