"""A strong default: a stack of outcome learners, and on its residuals a blend of effect models."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
lazy import pandas as pd

from bakeoff.core.fit import Estimate, Fit, Predictions
from bakeoff.core.rows import Arms, Floats, Mask, Rows, two_arm_chances
from bakeoff.core.scores import Scores
from bakeoff.models.base import Context, Model
from bakeoff.models.bayesian.blend import Blend, fit_blend
from bakeoff.models.learners.nuisances import average_effects, both_arms, clip_for, folds_for
from bakeoff.models.learners.overlap import refuse_separation
from bakeoff.models.precision import weighted_sum
from bakeoff.models.regularised.fold_ensemble import FoldEnsemble, convex_weights, fit_ensemble


class Auto(Model):
    """A Bayesian average of simple effects, blended with trees. It has no settings."""

    needs_treatment: ClassVar[bool] = True
    gives_row_intervals: ClassVar[bool] = True

    def fit(self, rows: Rows, context: Context) -> AutoFit:
        treatment = both_arms(rows)
        n_folds = 5 if len(rows) < 10_000 else 3 if len(rows) < 50_000 else 2
        folds = folds_for(rows, n_folds, context)
        chances = _chances(rows, folds, context)
        refuse_separation(chances[:, 1], treatment)

        outcomes, means = fit_ensemble(rows, folds, context)
        mix = np.column_stack([_mix(means[:, arm], rows, treatment == arm) for arm in (0, 1)])
        scores = Scores(rows.observed, _mixed(mix, means).T, chances, clip_for(rows))
        blend = fit_blend(rows, scores, means, folds, context)
        averages = average_effects(scores)
        return AutoFit(outcomes, mix, blend, rows.binary_outcome, averages, scores.n_clipped)


def _chances(rows: Rows, folds: list[Mask], context: Context) -> Floats:
    if rows.chances is not None:
        return rows.chances
    task = rows.propensity_task()
    means = fit_ensemble(task, folds, context)[1][:, 0]
    return two_arm_chances(convex_weights(means, task.outcome, task.weights) @ means)


def _mix(guesses: Floats, rows: Rows, which: Mask) -> Floats:
    weights = None if rows.weights is None else rows.weights[which]
    return convex_weights(guesses[:, which], rows.outcome[which], weights)


def _mixed(mix: Floats, means: Floats) -> Floats:
    return weighted_sum(mix[..., None], means)


@dataclass(frozen=True)
class AutoFit(Fit):
    outcomes: FoldEnsemble
    mix: Floats
    """The weight of each outcome learner in each arm."""
    blend: Blend
    binary_outcome: bool
    averages: tuple[Estimate, ...]
    n_clipped: int

    def predict(self, covariates: pd.DataFrame, treatment: Arms | None = None) -> Predictions:
        means = self.outcomes.means(covariates)
        control, treated = mixed = _mixed(self.mix, means)
        effect = self.blend.effect(covariates, means, mixed)
        outcome = None if treatment is None else np.where(treatment == 1, treated, control)
        return Predictions(outcome, effect.clip(-1, 1) if self.binary_outcome else effect)

    def row_intervals(self, covariates: pd.DataFrame) -> Floats:
        means = self.outcomes.means(covariates)
        bounds = self.blend.intervals(covariates, means, _mixed(self.mix, means))
        return bounds.clip(-1, 1) if self.binary_outcome else bounds

    def estimates(self, rows: Rows) -> tuple[Estimate, ...]:
        return self.averages

    def diagnostics(self) -> dict[str, float]:
        return {"clipped": self.n_clipped, "flexible_weight": float(self.blend.weights.sum())}
