"""What passes between scenarios, models and metrics."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from bakeoff.numerics import Z95

if TYPE_CHECKING:
    import pandas as pd

type Floats = NDArray[np.float64]
type Arms = NDArray[np.int8]
type Mask = NDArray[np.bool_]
type Estimand = Literal["ate", "att"]
type LeftOut = frozenset[int]


@dataclass(frozen=True)
class Design:
    """What is known of a scenario before any seed is drawn. Name tuples are sorted."""

    outcome: str
    binary_outcome: bool
    treatment: str | None
    covariates: tuple[str, ...]
    """Every observed variable that a model may ask for."""
    default_covariates: tuple[str, ...]
    n_rows: int
    fresh_rows: bool
    """Each seed draws new rows, so seeds are independent replications."""
    truth_known: bool
    n_test: int | None = None
    """How many rows get a held-out prediction, if not all. It sizes the cache."""
    categorical: tuple[str, ...] = ()
    edges: tuple[tuple[str, str], ...] | None = None
    hidden: tuple[str, ...] = ()
    randomised: bool = False
    assignment_probability: float | None = None
    notes: tuple[str, ...] = ()
    """Sentences for `bakeoff check` and the report, such as the count of rows left out.

    They are published, so they quote no cell but an arm's name.
    """
    private: bool = False
    """The rows are the user's own, so nothing that is published may show a single one."""

    @property
    def needs_evidence(self) -> bool:
        """Effects can be judged only against cross-fitted pseudo-outcomes."""
        return self.treatment is not None and not self.truth_known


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


@dataclass(frozen=True)
class Folds:
    """A fold label for each row, and the labels that take a turn as test rows.

    K folds: labels 0..K-1, all held out. Train and test: test rows are 0, training rows
    are 1 (or 1..K, so that a model can be chosen inside them), and only 0 is held out.
    """

    label: NDArray[np.int8]
    held_out: tuple[int, ...]

    def mask(self, labels: Sequence[int] | LeftOut) -> Mask:
        chosen = np.zeros(len(self.label), bool)
        for label in labels:
            chosen |= self.label == label
        return chosen

    @property
    def test(self) -> Mask:
        """The rows that get a held-out prediction."""
        return self.mask(self.held_out)

    @property
    def outer(self) -> list[LeftOut]:
        return [frozenset({label}) for label in self.held_out]

    @property
    def inner(self) -> list[LeftOut]:
        """Pairs to leave out, which cross-validate inside every outer training set."""
        labels = np.unique(self.label).tolist()
        pairs = {frozenset({a, b}) for a in self.held_out for b in labels if a != b}
        return sorted(pairs, key=sorted)

    @property
    def main(self) -> LeftOut:
        """What the fit behind average effects leaves out: the test rows, or nothing."""
        return frozenset(self.held_out if len(self.held_out) == 1 else ())


@dataclass(frozen=True)
class Sample:
    """One seed of a scenario."""

    rows: Rows
    folds: Folds
    true_effect: Floats | None = None
    """For the rows of `folds.test`, in row order."""


@dataclass(frozen=True)
class Setup:
    """What every seed of a scenario shares. Made once, before any job, and cached."""

    design: Design
    rows: Rows | None = None
    """The rows, if all seeds have the same. A sample that reuses them doesn't copy them."""
    true_effect: Floats | None = None
    """Their true effects, if known, as in `Sample`."""
    state: Any = None
    """Anything else that the scenario wants to keep."""


@dataclass(frozen=True)
class Population:
    """True average effects, and the standard error of computing them (0 where exact)."""

    ate: float
    att: float
    error: float = 0.0


@dataclass(frozen=True)
class Predictions:
    """Values for each row asked about. A model leaves out what it can't give."""

    outcome: Floats | None = None
    """Expected outcome at the observed treatment: a probability if the outcome is binary."""
    effect: Floats | None = None
    baseline: Floats | None = None
    """Expected outcome without treatment. Only the nuisance model needs to give it."""
    propensity: Floats | None = None
    """Chance of treatment. Only the nuisance model needs to give it."""


@dataclass(frozen=True)
class Estimate:
    """An average effect, with its standard error and 95% interval where the model has them."""

    estimand: Estimand
    estimate: float
    se: float = float("nan")
    lower: float = float("nan")
    upper: float = float("nan")

    @classmethod
    def normal(cls, estimand: Estimand, estimate: float, se: float) -> Estimate:
        reach = Z95 * se
        values = (estimate, se, estimate - reach, estimate + reach)
        return cls(estimand, *map(float, values))


@dataclass(frozen=True)
class FitReport:
    """How one replication of one model went."""

    failure: str | None = None
    estimates: tuple[Estimate, ...] = ()
    """The model's own estimand first."""
    diagnostics: dict[str, float] = field(default_factory=dict)
