"""The R-learner."""

from dataclasses import replace
from typing import ClassVar

import numpy as np

from bakeoff.core.rows import Floats, Rows
from bakeoff.models.base import Context, Target
from bakeoff.models.learners.meta import CrossFittedLearner, Learned
from bakeoff.models.learners.nuisances import fit_outcome, predicted, residual_task


class RLearner(CrossFittedLearner):
    """A weighted regression of the outcome's cross-fitted residuals on the treatment's."""

    second_stage: ClassVar[Target] = replace(CrossFittedLearner.second_stage, weighted=True)

    def learn(self, rows: Rows, context: Context) -> Learned:
        scores = self.scores(rows, context)
        tasks = (residual_task(rows.pair(arm), scores.pair(arm)) for arm in scores.offers)
        effects = self.regress_each(tasks, rows.binary_outcome, context)
        return Learned(effects, diagnostics={"clipped": scores.n_clipped})

    def pooled_outcomes(self, training: Rows, held_out: Rows, context: Context) -> Floats:
        """The model doesn't see the treatment, so all arms get the same values."""
        expected = predicted(fit_outcome(self.base, training, context), held_out.covariates)
        return np.column_stack([expected] * training.n_arms)
