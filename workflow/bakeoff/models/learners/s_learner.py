"""The S-learner."""

from bakeoff.core.rows import Rows
from bakeoff.models.base import Context
from bakeoff.models.learners.meta import Learned, MetaLearner


class SLearner(MetaLearner):
    """One model of the outcome, with the treatment as a feature."""

    @property
    def base_sees_treatment(self) -> bool:
        return True

    def learn(self, rows: Rows, context: Context) -> Learned:
        fit = self.base.train(rows, context)
        return Learned(fit, diagnostics=fit.diagnostics())
