"""The fixed models behind the scores against which effects on a real file are judged."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
lazy import pandas as pd

from bakeoff.core.fit import Estimate, Fit, Predictions
from bakeoff.core.overlap import Overlap
from bakeoff.core.rows import Arms, Floats, Rows, chances_from_pairs
from bakeoff.core.scores import Scores
from bakeoff.models.base import Context, Model
from bakeoff.models.learners.nuisances import clip_for, every_arm
from bakeoff.models.regularised.boosted_additive import BoostedAdditive, fit_boosted_additive
from bakeoff.models.regularised.screening import screened
from bakeoff.models.regularised.summaries import Summaries, fit_summaries

SHARED_FOLDS = range(3, 6)
"""Rows that span this many of the study's folds are cross-fitted on those."""


class Nuisance(Model):
    """The expected outcome in each arm and its chance, from regularised models."""

    needs_treatment: ClassVar[bool] = True
    takes_several_offers: ClassVar[bool] = True

    def fit(self, rows: Rows, context: Context) -> NuisanceFit:
        every_arm(rows)
        # A fit to a few of the study's folds is wanted again, to judge or inside another model.
        is_wanted = len(rows.study_folds) + 1 in SHARED_FOLDS
        return context.shared(_fit, rows) if is_wanted else _fit(rows, context)


def _fit(rows: Rows, context: Context) -> NuisanceFit:
    return NuisanceFit([_fit_pair(pair, context) for pair in rows.pairs()], clip_for(rows))


@dataclass(frozen=True)
class PairModels:
    """Of one offer and the control."""

    summaries: Summaries
    outcome: BoostedAdditive
    assignment: BoostedAdditive | float
    """Scores use the known chances in its place, if there are any."""

    def means(self, covariates: pd.DataFrame) -> tuple[Floats, Floats, Floats]:
        """The outcome in the control and in the offer, and the chance of the offer."""
        table = self.summaries.added_to(covariates)
        control, treated = self.outcome.means(table)
        if isinstance(self.assignment, BoostedAdditive):
            return control, treated, self.assignment.means(table)[0]
        return control, treated, np.full(len(table), self.assignment)


def _fit_pair(rows: Rows, context: Context) -> PairModels:
    summaries = Summaries([])
    if rows.chances is None:  # With known chances, the scores are unbiased whatever the model.
        summaries, rows = fit_summaries(rows, context.rng("summaries"))
    assignment: BoostedAdditive | float = float(rows.observed.arm_shares[1])
    if rows.chances is None or Overlap.of(rows.chances, rows.observed).lacking:
        assignment = fit_boosted_additive(rows.propensity_task(), context)
    outcome = fit_boosted_additive(screened(rows, context.rng("screening")), context)
    return PairModels(summaries, outcome, assignment)


@dataclass(frozen=True)
class NuisanceFit(Fit):
    pairs: list[PairModels]
    clip: float

    def _by_arm(self, covariates: pd.DataFrame) -> tuple[Floats, Floats]:
        """Expected outcomes, and chances that are not yet clipped."""
        controls, offers, chances = zip(*(p.means(covariates) for p in self.pairs), strict=True)
        return np.array([np.mean(controls, axis=0), *offers]).T, chances_from_pairs(chances)

    def scores(self, held_out: Rows) -> Scores:
        expected, chances = self._by_arm(held_out.covariates)
        known = held_out.chances
        return Scores(held_out.observed, expected, chances if known is None else known, self.clip)

    def estimates(self, rows: Rows) -> tuple[Estimate, ...]:
        return ()

    def predict(self, covariates: pd.DataFrame, treatment: Arms | None = None) -> Predictions:
        expected, chances = self._by_arm(covariates)
        return Predictions(expected=expected, chances=chances.clip(self.clip, 1 - self.clip))
