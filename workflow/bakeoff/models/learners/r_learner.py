"""The R-learner."""

from dataclasses import replace
from typing import ClassVar

import numpy as np

from bakeoff.core.rows import Floats, Rows
from bakeoff.models.base import Context, Target
from bakeoff.models.learners.meta import CrossFittedLearner, EffectRegression, Learned
from bakeoff.models.learners.nuisances import fit_outcome, predicted, splits


class RLearner(CrossFittedLearner):
    """A weighted regression of the outcome's cross-fitted residuals on the treatment's."""

    second_stage: ClassVar[Target] = replace(CrossFittedLearner.second_stage, weighted=True)

    def learn(self, rows: Rows, context: Context) -> Learned:
        known = self.cross_fit(rows, context)
        effects = EffectRegression(
            self.regress(known.residual_task(), context), rows.binary_outcome
        )
        return Learned(effects, diagnostics={"clipped": known.n_clipped})

    def pooled_outcomes(self, rows: Rows, context: Context) -> tuple[Floats, Floats]:
        """One model that doesn't see the treatment, so both arms get the same values."""
        expected = np.empty(len(rows))
        for training, held_out in splits(rows, self.folds, context):
            fit = fit_outcome(self.base, training, context)
            expected[held_out] = predicted(fit, rows.take(held_out).covariates)
        return expected, expected
