"""A strong default: a stack of outcome learners, and on its residuals a blend of effect models."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
lazy import pandas as pd

from bakeoff.core.by_offer import side_by_side
from bakeoff.core.crossfit import in_row_order
from bakeoff.core.fit import Estimate, Fit, Predictions
from bakeoff.core.rows import (
    Arms,
    Floats,
    Mask,
    Rows,
    chances_from_pairs,
    in_pair,
    taken,
    weights_of,
)
from bakeoff.core.scores import Scores
from bakeoff.models.base import Context, Model
from bakeoff.models.bayesian.blend import Blend, fit_blends
from bakeoff.models.distilled.fit import Distilled
from bakeoff.models.learners.nuisances import average_effects, clip_for, every_arm, folds_for
from bakeoff.models.learners.overlap import refuse_any_separation
from bakeoff.models.precision import weighted_sum
from bakeoff.models.regularised.fold_ensemble import FoldEnsemble, convex_weights, fit_ensemble
from bakeoff.models.regularised.screening import screened

SURE = 1e-4
"""No predicted chance comes nearer to 0 or 1."""


class Auto(Model):
    """A Bayesian average of simple effects, blended with trees. It has no settings."""

    needs_treatment: ClassVar[bool] = True
    takes_several_offers: ClassVar[bool] = True
    gives_row_intervals: ClassVar[bool] = True
    effort: ClassVar[int] = 5

    def fit(self, rows: Rows, context: Context) -> AutoFit:
        treatment = every_arm(rows)
        n_folds = 5 if len(rows) < 2_000 else 3 if len(rows) < 50_000 else 2
        folds = folds_for(rows, n_folds, context)
        chances = _chances(rows, folds, context)
        refuse_any_separation(chances, treatment)

        # The outcome learners take all offers as one, and so learn from every row what they share.
        pooled = screened(rows.pooled(), context.rng("screening"))
        outcomes, means = fit_ensemble(pooled, folds, context)
        sides = treatment == 0, treatment > 0
        mix = np.column_stack([_mix(means[:, at], rows, side) for at, side in enumerate(sides)])
        mixed = _mixed(mix, means)
        scores = Scores(rows.observed, _with_offsets(rows, mixed), chances, clip_for(rows))
        blends = fit_blends(rows, scores, means, mixed, folds, [*pooled.covariates], context)
        if len(blends) > 1:
            table = blends[0].level.added_to(rows.covariates, mixed)
            offers = [mixed[0] + blend.average.mean(table) for blend in blends]
            scores = replace(scores, expected=np.array([mixed[0], *offers]).T)
        averages = average_effects(scores)
        return AutoFit(outcomes, mix, blends, rows.binary_outcome, averages, scores.n_clipped)


def _chances(rows: Rows, folds: list[Mask], context: Context) -> Floats:
    if rows.chances is not None:
        return rows.chances
    found = []
    for offer, pair in enumerate(rows.pairs(), 1):
        own, task = in_pair(rows.observed.arm, offer), pair.propensity_task()
        learners, means = fit_ensemble(task, [fold[own] for fold in folds], context)
        mix = convex_weights(means[:, 0], task.outcome, task.weights)
        if not own.all():
            each = zip(learners.members, folds, strict=True)
            means = in_row_order([m.means(rows.covariates[fold]).T for m, fold in each], folds).T
        found.append(mix @ means[:, 0])
    return chances_from_pairs(found)


def _with_offsets(rows: Rows, mixed: Floats) -> Floats:
    """Rows by arms. Each of several offers is moved by its own mean residual."""
    if rows.n_arms == 2:
        return mixed.T
    left, arm = rows.outcome - mixed[1], rows.observed.arm
    offsets = np.bincount(arm, weights_of(rows) * left) / np.bincount(arm, rows.weights)
    return np.array([mixed[0], *(mixed[1] + offset for offset in offsets[1:])]).T


def _mix(guesses: Floats, rows: Rows, which: Mask) -> Floats:
    return convex_weights(guesses[:, which], rows.outcome[which], taken(rows.weights, which))


def _mixed(mix: Floats, means: Floats) -> Floats:
    return weighted_sum(mix[..., None], means)


@dataclass(frozen=True)
class AutoFit(Fit):
    outcomes: FoldEnsemble
    mix: Floats
    """The weight of each outcome learner in each arm."""
    blends: list[Blend]
    binary_outcome: bool
    averages: tuple[Estimate, ...]
    n_clipped: int

    def predict(self, covariates: pd.DataFrame, treatment: Arms | None = None) -> Predictions:
        means = self.outcomes.means(covariates)
        by_arm = mixed = _mixed(self.mix, means)
        effect = side_by_side([blend.effect(covariates, means, mixed) for blend in self.blends])
        if len(self.blends) > 1:
            by_arm = np.vstack([mixed[0], mixed[0] + effect.T])
            by_arm = by_arm.clip(SURE, 1 - SURE) if self.binary_outcome else by_arm
        outcome = None if treatment is None else np.choose(treatment, by_arm)
        return Predictions(outcome, effect.clip(-1, 1) if self.binary_outcome else effect)

    def row_intervals(self, covariates: pd.DataFrame) -> Floats:
        means = self.outcomes.means(covariates)
        each = [own.intervals(covariates, means, _mixed(self.mix, means)) for own in self.blends]
        bounds = each[0] if len(each) == 1 else np.stack(each, axis=-1)
        return bounds.clip(-1, 1) if self.binary_outcome else bounds

    def distilled(self, rows: Rows, rng: np.random.Generator, intervals: bool) -> Fit:
        return Distilled.of(self, rows, rng, intervals)

    def estimates(self, rows: Rows) -> tuple[Estimate, ...]:
        return self.averages

    def diagnostics(self) -> dict[str, float]:
        flexible = float(np.mean([blend.weights.sum() for blend in self.blends]))
        return {"clipped": self.n_clipped, "flexible_weight": flexible}
