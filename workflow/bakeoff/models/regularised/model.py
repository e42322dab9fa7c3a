"""The regularised regression as a model of its own, and the meta-learners' default base."""

from dataclasses import dataclass

from pydantic import Field
lazy import pandas as pd

from bakeoff.core.fit import OutcomeFit
from bakeoff.core.rows import Floats, Rows
from bakeoff.models.base import Context, Model
from bakeoff.models.regularised.additive import fit_additive
from bakeoff.models.regularised.boosted_additive import BoostedAdditive, fit_boosted_additive


class Regularised(Model):
    """A regression that tunes itself: a line and a curve for each covariate, then small trees."""

    trees: bool = Field(True, description="Correct it by boosted trees, for as long as they help.")

    def fit(self, rows: Rows, context: Context) -> RegularisedFit:
        if self.trees:
            found = fit_boosted_additive(rows, context)
        else:
            additive = fit_additive(rows, context.rng("additive"))
            found = BoostedAdditive(additive, None, rows.binary_outcome)
        return RegularisedFit(found, rows.treatment is not None)


@dataclass(frozen=True)
class RegularisedFit(OutcomeFit):
    model: BoostedAdditive
    has_treatment: bool

    def expected(self, covariates: pd.DataFrame, arm: int | None) -> Floats:
        means: Floats = self.model.means(covariates)[arm or 0]
        return means

    def each_arm(self, covariates: pd.DataFrame) -> list[Floats]:
        return list(self.model.means(covariates))
