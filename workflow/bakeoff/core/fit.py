"""What a trained model gives: predictions for rows, and average effects."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Literal

import numpy as np
lazy import pandas as pd

from bakeoff.core.by_offer import as_table, repeated, side_by_side
from bakeoff.core.crossfit import in_row_order
from bakeoff.core.mean import TOO_FEW_EVENTS, Mean
from bakeoff.core.rows import Arms, Floats, Mask, Observed, Rows, weights_of
from bakeoff.core.scores import Scores

type Estimand = Literal["ate", "att"]


@dataclass(frozen=True)
class Predictions:
    """Values for each row asked about. A model leaves out what it can't give."""

    outcome: Floats | None = None
    """Expected outcome at the observed treatment: a probability if the outcome is binary."""
    effect: Floats | None = None
    """Rows by offers, if there are several."""
    expected: Floats | None = None
    """Rows by arms: the expected outcome in each. Only the nuisance model gives it."""
    chances: Floats | None = None
    """Rows by arms: the chance of each. Only the nuisance model gives it."""
    policy: Floats | None = None
    """Like `effect`: 1 for the offer that a row is to get, or else 0. Only a rule gives it."""

    @classmethod
    def joined(cls, by_fold: Sequence[Predictions], folds: Sequence[Mask]) -> Predictions:
        """What every fold's fit gave, in row order."""
        given = {f.name: [getattr(found, f.name) for found in by_fold] for f in fields(cls)}
        whole = {name: own for name, own in given.items() if all(p is not None for p in own)}
        return cls(**{name: in_row_order(own, folds) for name, own in whole.items() if own})

    def scores(self, observed: Observed) -> Scores:
        """From the nuisance model's predictions for these rows."""
        assert self.expected is not None and self.chances is not None
        known = observed.chances
        return Scores(observed, self.expected, self.chances if known is None else known)


@dataclass(frozen=True)
class Estimate:
    """An average effect, with its standard error and 95% interval where the model has them."""

    estimand: Estimand
    estimate: float
    se: float = float("nan")
    lower: float = float("nan")
    upper: float = float("nan")
    clustered: bool = False
    """The interval allows for `Rows.clusters`. If there are any and it doesn't, it is dropped."""
    cause: str = ""
    """Why there is no interval."""
    arm: int = 1
    """The offer that is compared with the control."""

    @classmethod
    def of(cls, estimand: Estimand, mean: Mean, arm: int = 1) -> Estimate:
        cause = TOO_FEW_EVENTS if math.isnan(mean.df) else ""
        return cls(estimand, mean.value, mean.se, mean.lower, mean.upper, True, cause, arm)

    @classmethod
    def normal(
        cls, estimand: Estimand, estimate: float, se: float, clustered: bool = False
    ) -> Estimate:
        return replace(cls.of(estimand, Mean(float(estimate), float(se))), clustered=clustered)

    def given_clusters(self) -> Estimate:
        if self.clustered or (math.isnan(self.se) and math.isnan(self.lower)):
            return self
        cause = "its interval ignores the clusters"
        return Estimate(self.estimand, self.estimate, cause=cause, arm=self.arm)


@dataclass(frozen=True)
class FitReport:
    """How one replication of one model went."""

    failure: str | None = None
    estimates: tuple[Estimate, ...] = ()
    """The model's own estimand first."""
    diagnostics: dict[str, float] = field(default_factory=dict)


class Fit:
    """A trained model. It must pickle, and must pick its own columns from wider tables."""

    @property
    def is_quick_to_ask(self) -> bool:
        """True if predicting again takes no longer than reading stored predictions."""
        return False

    def predict(self, covariates: pd.DataFrame, treatment: Arms | None = None) -> Predictions:
        """After training with a treatment: effects, and outcomes too if `treatment` is given.

        After training without one: outcomes.
        """
        return Predictions()

    def row_intervals(self, covariates: pd.DataFrame) -> Floats:
        """The lower and the upper ends of a 95% interval for each row's effect."""
        return np.full((2, len(covariates)), np.nan)

    def estimates(self, rows: Rows) -> tuple[Estimate, ...]:
        """Average effects, given the training rows. By default, means of predicted effects."""
        effect = None if rows.treatment is None else self.predict(rows.covariates).effect
        if effect is None:
            return ()
        everyone, found = weights_of(rows), []
        for arm, own in enumerate(as_table(np.asarray(effect)).T, 1):
            treated = everyone * (rows.treatment == arm)
            ate, att = (float(np.average(own, weights=whom)) for whom in (everyone, treated))
            found += [Estimate("ate", ate, arm=arm), Estimate("att", att, arm=arm)]
        return tuple(found)

    def average_over(self, population: Rows, training: Rows) -> Estimate | None:
        """The average effect on more rows than it was trained on."""
        if (effect := self.predict(population.covariates).effect) is None:
            return None
        return Estimate("ate", float(np.average(effect, weights=population.weights)))

    def diagnostics(self) -> dict[str, float]:
        return {}

    def distilled(self, rows: Rows, rng: np.random.Generator, intervals: bool) -> Fit:
        """The form that decides on new rows like these. By default, itself."""
        return self


@dataclass(frozen=True)
class SameEffect(Fit):
    """One effect for every row."""

    effect: float | tuple[float, ...]

    def predict(self, covariates: pd.DataFrame, treatment: Arms | None = None) -> Predictions:
        return Predictions(effect=repeated(self.effect, len(covariates)))


class OutcomeFit(Fit, ABC):
    """A fit of E[outcome | covariates, treatment]. Its effect is the difference between arms."""

    has_treatment: bool
    n_arms = 2

    @abstractmethod
    def expected(self, covariates: pd.DataFrame, arm: int | None) -> Floats:
        """Expected outcomes with everyone in `arm`, which is None without a treatment."""

    def each_arm(self, covariates: pd.DataFrame) -> Sequence[Floats]:
        return [self.expected(covariates, arm) for arm in range(self.n_arms)]

    def predict(self, covariates: pd.DataFrame, treatment: Arms | None = None) -> Predictions:
        if not self.has_treatment:
            return Predictions(outcome=self.expected(covariates, None))
        control, *offers = self.each_arm(covariates)
        outcome = None if treatment is None else np.choose(treatment, [control, *offers])
        return Predictions(outcome, side_by_side([own - control for own in offers]))
