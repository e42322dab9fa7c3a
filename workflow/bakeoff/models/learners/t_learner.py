"""The T-learner."""

from dataclasses import dataclass

lazy import pandas as pd

from bakeoff.core.fit import Fit, OutcomeFit
from bakeoff.core.rows import Floats, Rows
from bakeoff.models.base import Context
from bakeoff.models.learners.meta import Learned, MetaLearner
from bakeoff.models.learners.nuisances import fit_arms, predicted


class TLearner(MetaLearner):
    """A model of the outcome in each arm. The effect is their difference."""

    def shared_work(self) -> object:
        return "arms", self.base

    def learn(self, rows: Rows, context: Context) -> Learned:
        return Learned(ArmModels(context.shared(fit_arms, self.base, rows), rows.n_arms))


@dataclass(frozen=True)
class ArmModels(OutcomeFit):
    fits: tuple[Fit, ...]
    n_arms: int = 2
    has_treatment: bool = True

    def expected(self, covariates: pd.DataFrame, arm: int | None) -> Floats:
        assert arm is not None
        return predicted(self.fits[arm], covariates)
