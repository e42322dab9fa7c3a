"""The T-learner."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from bakeoff.data import Floats, Rows
from bakeoff.models.base import Context, Fit, OutcomeFit
from bakeoff.models.learners.crossfit import fit_arms, predicted
from bakeoff.models.learners.meta import Learned, MetaLearner

if TYPE_CHECKING:
    import pandas as pd


class TLearner(MetaLearner):
    """A model of the outcome in each arm. The effect is their difference."""

    def shared_work(self) -> object:
        return "arms", self.base

    def learn(self, rows: Rows, context: Context) -> Learned:
        return Learned(ArmModels(context.shared(fit_arms, self.base, rows)))


@dataclass(frozen=True)
class ArmModels(OutcomeFit):
    fits: tuple[Fit, Fit]
    has_treatment: bool = True

    def expected(self, covariates: pd.DataFrame, arm: int | None) -> Floats:
        assert arm is not None
        return predicted(self.fits[arm], covariates)
