"""The DR-learner."""

import numpy as np

from bakeoff.core.rows import Floats, Rows
from bakeoff.errors import FitError
from bakeoff.models.base import Context
from bakeoff.models.learners.meta import CrossFittedLearner, EffectRegression, Learned
from bakeoff.models.learners.nuisances import splits


class DRLearner(CrossFittedLearner):
    """A regression of cross-fitted doubly robust scores on the covariates."""

    @property
    def base_sees_treatment(self) -> bool:
        return self.pooled and self.effect_model is not None

    def learn(self, rows: Rows, context: Context) -> Learned:
        known = self.cross_fit(rows, context)
        fit = self.regress(rows.supervised(known.pseudo_effect, False, rows.weights), context)
        effects = EffectRegression(fit, rows.binary_outcome)
        return Learned(effects, known.estimates(), {"clipped": known.n_clipped})

    def pooled_outcomes(self, rows: Rows, context: Context) -> tuple[Floats, Floats]:
        control, treated = np.empty((2, len(rows)))
        for training, held_out in splits(rows, self.folds, context):
            covariates = rows.take(held_out).covariates
            untreated = np.zeros(len(covariates), np.int8)
            found = self.base.train(training, context).predict(covariates, untreated)
            if found.outcome is None or found.effect is None:
                raise FitError("the base model predicts no outcomes")
            control[held_out], treated[held_out] = found.outcome, found.outcome + found.effect
        return control, treated
