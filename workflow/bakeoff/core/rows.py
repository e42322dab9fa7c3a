"""The rows that models learn from. Arm 0 is the control, and the other arms are the offers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import pandas as pd

    from bakeoff.policy.decision import Decision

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
    arm_names: tuple[str, ...] = ("control", "treated")
    """What messages call each arm."""
    decision: Decision | None = None
    """The rows' values, costs and limits. Only a model that `uses_decision` gets them."""
    origins: Clusters | None = None
    """Rows with the same number copy the covariates of one row or cluster of a file."""
    folds: NDArray[np.int8] | None = None
    """Each row's fold in the study. Inner fits that follow these can be shared between splits."""

    @property
    def n_arms(self) -> int:
        return len(self.arm_names)

    @property
    def kept_together(self) -> Clusters | None:
        """Rows with the same number stay on one side of every split."""
        return self.clusters if self.origins is None else self.origins

    @property
    def study_folds(self) -> list[Mask]:
        return [] if self.folds is None else [self.folds == own for own in np.unique(self.folds)]

    def __len__(self) -> int:
        return len(self.outcome)

    def take(self, which: Mask | NDArray[np.intp]) -> Rows:
        index = np.flatnonzero(which) if which.dtype == bool else which
        return replace(
            self,
            covariates=self.covariates.take(index).reset_index(drop=True),
            outcome=self.outcome[index],
            treatment=taken(self.treatment, index),
            weights=taken(self.weights, index),
            chances=taken(self.chances, index),
            places=taken(self.places, index),
            clusters=taken(self.clusters, index),
            origins=taken(self.origins, index),
            folds=taken(self.folds, index),
            decision=self.decision and self.decision.take(index),
        )

    def pair(self, offer: int) -> Rows:
        """The rows of one offer and of the control, as a study with two arms."""
        if self.n_arms == 2:
            return self
        own = self.take(in_pair(self.observed.arm, offer))
        return replace(
            own,
            treatment=(own.observed.arm > 0).astype(np.int8),
            chances=None if own.chances is None else pair_chances(own.chances, offer),
            arm_names=(self.arm_names[0], self.arm_names[offer]),
        )

    def pairs(self) -> Iterator[Rows]:
        return map(self.pair, range(1, self.n_arms))

    def pooled(self) -> Rows:
        """The same rows, with all offers as one."""
        if self.n_arms == 2:
            return self
        chances = None if self.chances is None else two_arm_chances(1 - self.chances[:, 0])
        treated = (self.observed.arm > 0).astype(np.int8)
        return replace(self, treatment=treated, chances=chances, arm_names=Rows.arm_names)

    @property
    def observed(self) -> Observed:
        assert self.treatment is not None
        design = self.weights, self.clusters, self.n_arms, self.chances
        return Observed(self.treatment, self.outcome, *design)

    @property
    def common_chance(self) -> float | None:
        """The chance of treatment, if it is known and the same for every row."""
        if self.chances is None or np.ptp(self.chances[:, 1:], axis=0).any():
            return None
        return float(self.chances[0, 1:].sum())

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
        return replace(task, places=self.places, clusters=self.clusters, origins=self.origins)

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
        weights, clusters = taken(self.weights, which), taken(self.clusters, which)
        design = weights, clusters, self.n_arms, taken(self.chances, which)
        return Observed(self.arm[which], self.outcome[which], *design)

    def counting(self, which: Mask) -> Observed:
        """The same rows, of which only these have any weight."""
        return self if which.all() else replace(self, weights=which * weights_of(self))

    @property
    def arm_shares(self) -> Floats:
        totals = np.bincount(self.arm, self.weights, self.n_arms)
        return np.asarray(totals / totals.sum())


def arm_names(offers: Sequence[str]) -> tuple[str, ...]:
    """See `Rows.arm_names`."""
    return ("control", *(f"'{name}'" for name in offers)) if len(offers) > 1 else Rows.arm_names


def weights_of(rows: Rows | Observed) -> Floats:
    return np.ones(len(rows.outcome)) if rows.weights is None else rows.weights


def two_arm_chances(propensity: Floats) -> Floats:
    """Each row's chance of each arm, from its chance of treatment."""
    return np.array([1 - propensity, propensity]).T


def in_pair(arm: Arms, offer: int) -> Mask:
    return np.asarray((arm == 0) | (arm == offer))


def pair_chances(chances: Floats, offer: int) -> Floats:
    """The chances of the control and of one offer, for rows that got one of the two."""
    if chances.shape[1] == 2:
        return chances
    return two_arm_chances(chances[:, offer] / (chances[:, 0] + chances[:, offer]))


def chances_from_pairs(propensities: Sequence[Floats]) -> Floats:
    """Each row's chance of each arm, from each offer's chance against the control alone."""
    if len(propensities) == 1:
        return two_arm_chances(propensities[0])
    within = np.clip(propensities, 1e-12, 1 - 1e-12)
    odds = np.vstack([np.ones(within.shape[1]), within / (1 - within)])
    return np.asarray((odds / odds.sum(axis=0)).T)


def taken[T: np.generic](
    values: NDArray[T] | None, index: NDArray[Any] | slice
) -> NDArray[T] | None:
    return None if values is None else values[index]
