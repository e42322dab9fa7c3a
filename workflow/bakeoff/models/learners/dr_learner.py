"""The DR-learner."""

import numpy as np

from bakeoff.core.by_offer import as_table
from bakeoff.core.rows import Floats, Rows
from bakeoff.errors import FitError
from bakeoff.models.base import Context
from bakeoff.models.learners.meta import CrossFittedLearner, Learned
from bakeoff.models.learners.nuisances import average_effects


class DRLearner(CrossFittedLearner):
    """A regression of cross-fitted doubly robust scores on the covariates."""

    @property
    def base_sees_treatment(self) -> bool:
        return self.pooled and self.effect_model is not None

    def learn(self, rows: Rows, context: Context) -> Learned:
        scores = self.scores(rows, context)
        tasks = (rows.supervised(own, False, rows.weights) for own in as_table(scores.effect()).T)
        effects = self.regress_each(tasks, rows.binary_outcome, context)
        return Learned(effects, average_effects(scores), {"clipped": scores.n_clipped})

    def pooled_outcomes(self, training: Rows, held_out: Rows, context: Context) -> Floats:
        untreated = np.zeros(len(held_out), np.int8)
        found = self.base.train(training, context).predict(held_out.covariates, untreated)
        if found.outcome is None or found.effect is None:
            raise FitError("the base model predicts no outcomes")
        return np.column_stack([found.outcome, found.outcome[:, None] + as_table(found.effect)])
