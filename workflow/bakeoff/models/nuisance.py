"""The fixed models behind the scores against which effects on a real file are judged."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
lazy import pandas as pd

from bakeoff.core.fit import Estimate, Fit, Predictions
from bakeoff.core.overlap import Overlap
from bakeoff.core.rows import Arms, Floats, Rows, two_arm_chances
from bakeoff.core.scores import Scores
from bakeoff.models.base import Context, Model
from bakeoff.models.learners.nuisances import both_arms, clip_for
from bakeoff.models.regularised.boosted_additive import BoostedAdditive, fit_boosted_additive
from bakeoff.models.regularised.summaries import Summaries, fit_summaries


class Nuisance(Model):
    """Expected outcomes in both arms and the chance of treatment, from regularised models."""

    needs_treatment: ClassVar[bool] = True

    def fit(self, rows: Rows, context: Context) -> NuisanceFit:
        both_arms(rows)
        summaries = Summaries([])
        if rows.chances is None:  # With known chances, the scores are unbiased whatever the model.
            summaries, rows = fit_summaries(rows, context.rng("summaries"))
        assignment: BoostedAdditive | float = float(rows.observed.arm_shares[1])
        if rows.chances is None or Overlap.of(rows.chances, rows.observed).lacking:
            assignment = fit_boosted_additive(rows.propensity_task(), context)
        outcome = fit_boosted_additive(rows, context)
        return NuisanceFit(summaries, outcome, assignment, clip_for(rows))


@dataclass(frozen=True)
class NuisanceFit(Fit):
    summaries: Summaries
    outcome: BoostedAdditive
    assignment: BoostedAdditive | float
    """Scores use the known chances in its place, if there are any."""
    clip: float

    def chances(self, covariates: pd.DataFrame) -> Floats:
        """Not yet clipped."""
        return self._chances(self.summaries.added_to(covariates))

    def _chances(self, table: pd.DataFrame) -> Floats:
        if isinstance(self.assignment, BoostedAdditive):
            return two_arm_chances(self.assignment.means(table)[0])
        return two_arm_chances(np.full(len(table), self.assignment))

    def scores(self, held_out: Rows) -> Scores:
        table = self.summaries.added_to(held_out.covariates)
        chances = self._chances(table) if held_out.chances is None else held_out.chances
        return Scores(held_out.observed, self.outcome.means(table).T, chances, self.clip)

    def estimates(self, rows: Rows) -> tuple[Estimate, ...]:
        return ()

    def predict(self, covariates: pd.DataFrame, treatment: Arms | None = None) -> Predictions:
        table = self.summaries.added_to(covariates)
        chances = self._chances(table).clip(self.clip, 1 - self.clip)
        return Predictions(expected=self.outcome.means(table).T, chances=chances)
