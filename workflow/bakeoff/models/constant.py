"""One effect for everyone: what a model of individual effects has to beat."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from bakeoff.core.fit import Estimate, Fit, Predictions
from bakeoff.core.rows import Arms, Rows
from bakeoff.models.base import Context, Model
from bakeoff.models.learners.nuisances import HeldOut, both_arms, default_clip, splits
from bakeoff.models.learners.overlap import refuse_separation
from bakeoff.models.nuisance import Nuisance

if TYPE_CHECKING:
    import pandas as pd


class Constant(Model):
    """The same effect for every row: the cross-fitted, doubly robust average effect."""

    needs_treatment: ClassVar[bool] = True
    predicts_outcomes: ClassVar[bool] = False

    def fit(self, rows: Rows, context: Context) -> ConstantFit:
        expected, propensity = np.empty((2, len(rows))), np.empty(len(rows))
        for training, held_out in splits(rows, 3 if len(rows) < 10_000 else 2, context):
            nuisance, covariates = Nuisance().fit(training, context), rows.covariates[held_out]
            expected[:, held_out] = nuisance.outcome.means(covariates)
            propensity[held_out] = nuisance.unclipped_propensity(covariates)
        refuse_separation(propensity, both_arms(rows))
        known = HeldOut(rows, expected[0], expected[1], propensity, default_clip(rows))
        return ConstantFit(known.estimates(), known.n_clipped)


@dataclass(frozen=True)
class ConstantFit(Fit):
    averages: tuple[Estimate, Estimate]
    n_clipped: int

    def predict(self, covariates: pd.DataFrame, treatment: Arms | None = None) -> Predictions:
        return Predictions(effect=np.full(len(covariates), self.averages[0].estimate))

    def estimates(self, rows: Rows) -> tuple[Estimate, ...]:
        return self.averages

    def diagnostics(self) -> dict[str, float]:
        return {"clipped": self.n_clipped}
