"""The fixed models behind the scores against which effects on a real file are judged."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
lazy import pandas as pd

from bakeoff.core.fit import Estimate, Fit, Predictions
from bakeoff.core.rows import Arms, Floats, Rows, two_arm_chances
from bakeoff.core.scores import Scores
from bakeoff.models.base import Context, Model
from bakeoff.models.learners.nuisances import both_arms, clip_for
from bakeoff.models.regularised.boosted_additive import BoostedAdditive, fit_boosted_additive


class Nuisance(Model):
    """Expected outcomes in both arms and the chance of treatment, from regularised models."""

    needs_treatment: ClassVar[bool] = True

    def fit(self, rows: Rows, context: Context) -> NuisanceFit:
        both_arms(rows)
        assignment: BoostedAdditive | float | None = rows.assignment_probability
        if assignment is None:
            assignment = fit_boosted_additive(rows.propensity_task(), context)
        return NuisanceFit(fit_boosted_additive(rows, context), assignment, clip_for(rows))


@dataclass(frozen=True)
class NuisanceFit(Fit):
    outcome: BoostedAdditive
    assignment: BoostedAdditive | float
    clip: float

    def expected(self, covariates: pd.DataFrame) -> Floats:
        return self.outcome.means(covariates).T

    def chances(self, covariates: pd.DataFrame) -> Floats:
        """Not yet clipped."""
        if isinstance(self.assignment, BoostedAdditive):
            return two_arm_chances(self.assignment.means(covariates)[0])
        return two_arm_chances(np.full(len(covariates), self.assignment))

    def scores(self, held_out: Rows) -> Scores:
        table = held_out.covariates
        return Scores(held_out.observed, self.expected(table), self.chances(table), self.clip)

    def estimates(self, rows: Rows) -> tuple[Estimate, ...]:
        return ()

    def predict(self, covariates: pd.DataFrame, treatment: Arms | None = None) -> Predictions:
        chances = self.chances(covariates).clip(self.clip, 1 - self.clip)
        return Predictions(expected=self.expected(covariates), chances=chances)
