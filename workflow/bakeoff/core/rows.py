"""The rows that models learn from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import pandas as pd

type Floats = NDArray[np.float64]
type Arms = NDArray[np.int8]
type Clusters = NDArray[np.intp]
type Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Rows:
    """All that a model may learn from. It has no place for the truth."""

    covariates: pd.DataFrame
    """Columns sorted by name, each float64 (NaN for missing) or categorical; a RangeIndex."""
    outcome: Floats
    binary_outcome: bool = False
    treatment: Arms | None = None
    """Each row's arm: 0 is the control. None makes the task plain supervised learning."""
    treatment_name: str = ""
    weights: Floats | None = None
    """How much each row counts. Only their ratios matter."""
    chances: Floats | None = None
    """Rows by arms: the chance of each, if the design fixed them."""
    places: NDArray[np.intp] | None = None
    """Sorting by these restores the order of the rows' file. None if no file ordered them."""
    clusters: Clusters | None = None
    """Rows with the same number aren't independent of one another."""
    n_arms: int = 2

    def __len__(self) -> int:
        return len(self.outcome)

    def take(self, which: Mask | NDArray[np.intp]) -> Rows:
        index = np.flatnonzero(which) if which.dtype == bool else which
        return replace(
            self,
            covariates=self.covariates.take(index).reset_index(drop=True),
            outcome=self.outcome[index],
            treatment=_taken(self.treatment, index),
            weights=_taken(self.weights, index),
            chances=_taken(self.chances, index),
            places=_taken(self.places, index),
            clusters=_taken(self.clusters, index),
        )

    @property
    def observed(self) -> Observed:
        assert self.treatment is not None
        design = self.weights, self.clusters, self.n_arms, self.chances
        return Observed(self.treatment, self.outcome, *design)

    @property
    def common_chance(self) -> float | None:
        """The chance of treatment, if it is known and the same for every row."""
        if self.chances is None or np.ptp(self.chances[:, 1]):
            return None
        return float(self.chances[0, 1])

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
        task = Rows(self.covariates, np.asarray(target, np.float64), binary, weights=weights)
        return replace(task, places=self.places, clusters=self.clusters)

    def propensity_task(self) -> Rows:
        """The task of predicting who was treated."""
        return self.supervised((self.observed.arm > 0).astype(np.float64), True, self.weights)


@dataclass(frozen=True)
class Observed:
    """What happened to some rows: all of `Rows` that is needed to judge a model by them."""

    arm: Arms
    outcome: Floats
    weights: Floats | None = None
    clusters: Clusters | None = None
    n_arms: int = 2
    chances: Floats | None = None

    def take(self, which: Mask) -> Observed:
        weights, clusters = _taken(self.weights, which), _taken(self.clusters, which)
        design = weights, clusters, self.n_arms, _taken(self.chances, which)
        return Observed(self.arm[which], self.outcome[which], *design)

    def counting(self, which: Mask) -> Observed:
        """The same rows, of which only these have any weight."""
        return self if which.all() else replace(self, weights=which * weights_of(self))

    @property
    def arm_shares(self) -> Floats:
        totals = np.bincount(self.arm, self.weights, self.n_arms)
        return np.asarray(totals / totals.sum())


def weights_of(rows: Rows | Observed) -> Floats:
    return np.ones(len(rows.outcome)) if rows.weights is None else rows.weights


def two_arm_chances(propensity: Floats) -> Floats:
    """Each row's chance of each arm, from its chance of treatment."""
    return np.array([1 - propensity, propensity]).T


def _taken[T: np.generic](values: NDArray[T] | None, index: NDArray[Any]) -> NDArray[T] | None:
    return None if values is None else values[index]
