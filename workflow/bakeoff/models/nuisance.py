"""The fixed models behind pseudo-outcomes, against which effects on a real file are judged."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from bakeoff.core.fit import Fit, Predictions
from bakeoff.core.rows import Arms, Floats, Rows
from bakeoff.models.base import Context, Model
from bakeoff.models.learners.nuisances import both_arms, default_clip
from bakeoff.models.regularised.boosted_additive import Regularised, fit_regularised

if TYPE_CHECKING:
    import pandas as pd


class Nuisance(Model):
    """Expected outcomes in both arms and the chance of treatment, from regularised models."""

    needs_treatment: ClassVar[bool] = True

    def fit(self, rows: Rows, context: Context) -> NuisanceFit:
        treatment = both_arms(rows)
        assignment: Regularised | float | None = rows.assignment_probability
        if assignment is None:
            task = rows.supervised(treatment.astype(np.float64), True, rows.weights)
            assignment = fit_regularised(task, context)
        return NuisanceFit(fit_regularised(rows, context), assignment, default_clip(rows))


@dataclass(frozen=True)
class NuisanceFit(Fit):
    outcome: Regularised
    assignment: Regularised | float
    clip: float

    def unclipped_propensity(self, covariates: pd.DataFrame) -> Floats:
        if isinstance(self.assignment, Regularised):
            return np.asarray(self.assignment.means(covariates)[0])
        return np.full(len(covariates), self.assignment)

    def predict(self, covariates: pd.DataFrame, treatment: Arms | None = None) -> Predictions:
        control, treated = self.outcome.means(covariates)
        propensity = self.unclipped_propensity(covariates)
        if isinstance(self.assignment, Regularised):
            propensity = np.clip(propensity, self.clip, 1 - self.clip)
        outcome = None if treatment is None else np.where(treatment == 1, treated, control)
        return Predictions(outcome, treated - control, control, propensity)
