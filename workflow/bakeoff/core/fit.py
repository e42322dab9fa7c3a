"""What a trained model gives: predictions for rows, and average effects."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
lazy import pandas as pd

from bakeoff.core.mean import Mean
from bakeoff.core.rows import Arms, Floats, Observed, Rows
from bakeoff.core.scores import Scores

type Estimand = Literal["ate", "att"]


@dataclass(frozen=True)
class Predictions:
    """Values for each row asked about. A model leaves out what it can't give."""

    outcome: Floats | None = None
    """Expected outcome at the observed treatment: a probability if the outcome is binary."""
    effect: Floats | None = None
    expected: Floats | None = None
    """Rows by arms: the expected outcome in each. Only the nuisance model gives it."""
    chances: Floats | None = None
    """Rows by arms: the chance of each. Only the nuisance model gives it."""

    def scores(self, observed: Observed) -> Scores:
        """From the nuisance model's predictions for these rows."""
        assert self.expected is not None and self.chances is not None
        return Scores(observed, self.expected, self.chances)


@dataclass(frozen=True)
class Estimate:
    """An average effect, with its standard error and 95% interval where the model has them."""

    estimand: Estimand
    estimate: float
    se: float = float("nan")
    lower: float = float("nan")
    upper: float = float("nan")

    @classmethod
    def of(cls, estimand: Estimand, mean: Mean) -> Estimate:
        return cls(estimand, mean.value, mean.se, mean.lower, mean.upper)

    @classmethod
    def normal(cls, estimand: Estimand, estimate: float, se: float) -> Estimate:
        return cls.of(estimand, Mean(float(estimate), float(se)))


@dataclass(frozen=True)
class FitReport:
    """How one replication of one model went."""

    failure: str | None = None
    estimates: tuple[Estimate, ...] = ()
    """The model's own estimand first."""
    diagnostics: dict[str, float] = field(default_factory=dict)


class Fit:
    """A trained model. It must pickle, and must pick its own columns from wider tables."""

    def predict(self, covariates: pd.DataFrame, treatment: Arms | None = None) -> Predictions:
        """After training with a treatment: effects, and outcomes too if `treatment` is given.

        After training without one: outcomes.
        """
        return Predictions()

    def estimates(self, rows: Rows) -> tuple[Estimate, ...]:
        """Average effects, given the training rows. By default, means of predicted effects."""
        effect = None if rows.treatment is None else self.predict(rows.covariates).effect
        if effect is None:
            return ()
        treated = effect[rows.treatment == 1]
        return Estimate("ate", float(effect.mean())), Estimate("att", float(treated.mean()))

    def diagnostics(self) -> dict[str, float]:
        return {}


@dataclass(frozen=True)
class SameEffect(Fit):
    """One effect for every row."""

    effect: float

    def predict(self, covariates: pd.DataFrame, treatment: Arms | None = None) -> Predictions:
        return Predictions(effect=np.full(len(covariates), self.effect))


class OutcomeFit(Fit, ABC):
    """A fit of E[outcome | covariates, treatment]. Its effect is the difference between arms."""

    has_treatment: bool

    @abstractmethod
    def expected(self, covariates: pd.DataFrame, arm: int | None) -> Floats:
        """Expected outcomes with everyone in `arm`, which is None without a treatment."""

    def both_arms(self, covariates: pd.DataFrame) -> tuple[Floats, Floats]:
        return self.expected(covariates, 0), self.expected(covariates, 1)

    def predict(self, covariates: pd.DataFrame, treatment: Arms | None = None) -> Predictions:
        if not self.has_treatment:
            return Predictions(outcome=self.expected(covariates, None))
        control, treated = self.both_arms(covariates)
        outcome = None if treatment is None else np.where(treatment == 1, treated, control)
        return Predictions(outcome=outcome, effect=treated - control)
