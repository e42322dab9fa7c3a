"""A strong default: regularised learners of the effect, stacked by out-of-fold loss."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
lazy import pandas as pd

from bakeoff.core.fit import Estimate, Fit, Predictions
from bakeoff.core.rows import Arms, Floats, Mask, Rows, two_arm_chances
from bakeoff.core.scores import Scores
from bakeoff.models.base import Context, Model
from bakeoff.models.learners.nuisances import (
    average_effects,
    both_arms,
    clip_for,
    folds_for,
    residual_task,
)
from bakeoff.models.learners.overlap import refuse_separation
from bakeoff.models.precision import weighted_sum
from bakeoff.models.regularised.fold_ensemble import FoldEnsemble, convex_weights, fit_ensemble

# Variation in the effect is dropped until its squared t-statistic passes this, then phased in.
DOUBT = 2.0


class Auto(Model):
    """A convex stack of regularised effect learners and a constant. It has no settings."""

    needs_treatment: ClassVar[bool] = True

    def fit(self, rows: Rows, context: Context) -> AutoFit:
        treatment = both_arms(rows)
        n_folds = 5 if len(rows) < 10_000 else 3 if len(rows) < 50_000 else 2
        folds = folds_for(rows, n_folds, context)
        chances = _chances(rows, folds, context)
        refuse_separation(chances[:, 1], treatment)

        outcomes, means = fit_ensemble(rows, folds, context)
        mix = np.column_stack([_mix(means[:, arm], rows, treatment == arm) for arm in (0, 1)])
        stacked = _mixed(mix, means)
        scores = Scores(rows.observed, stacked.T, chances, clip_for(rows))

        task = replace(
            residual_task(rows, scores), covariates=_with_level(rows.covariates, stacked)
        )
        effects, direct = fit_ensemble(task, folds, context)
        constant, weights = _stack_effects(_candidates(means, stacked, direct), task)
        stack = EffectStack(outcomes, mix, effects, constant, weights)
        return AutoFit(stack, rows.binary_outcome, average_effects(scores), scores.n_clipped)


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


def _with_level(covariates: pd.DataFrame, stacked: Floats) -> pd.DataFrame:
    """Effects often follow the size of the outcome, so it becomes a covariate of its own."""
    return covariates.assign(**{"(expected outcome)": stacked.mean(axis=0)})


def _candidates(means: Floats, stacked: Floats, direct: Floats) -> Floats:
    """Effects from the stacked outcomes, from each outcome learner, and from each R-learner."""
    return np.vstack([stacked[1] - stacked[0], means[:, 1] - means[:, 0], direct[:, 0]])


def _stack_effects(candidates: Floats, task: Rows) -> tuple[float, Floats]:
    """A constant and weights, of sum at most 1, that minimise the out-of-fold R-loss."""
    assert task.weights is not None
    shares = task.weights / task.weights.sum()
    average, centres = shares @ task.outcome, candidates @ shares
    varying, target = candidates - centres[:, None], task.outcome - average
    weights = convex_weights(np.vstack([np.zeros(len(task)), varying]), target, shares)[1:]
    blend = weights @ varying
    signal, noise = (shares * blend) @ target, np.sum((shares * blend * (target - blend)) ** 2)
    weights *= max(0.0, float(1 - DOUBT * noise / signal**2)) if signal > 0 else 0.0
    return float(average - weights @ centres), weights


@dataclass(frozen=True)
class EffectStack:
    outcomes: FoldEnsemble
    mix: Floats
    """The weight of each outcome learner in each arm."""
    effects: FoldEnsemble
    constant: float
    weights: Floats
    """The weight of each of `_candidates`. The rest belongs to the constant."""

    def outcomes_and_effect(self, covariates: pd.DataFrame) -> tuple[Floats, Floats]:
        means = self.outcomes.means(covariates)
        stacked = _mixed(self.mix, means)
        direct = self.effects.means(_with_level(covariates, stacked))
        return stacked, self.constant + weighted_sum(
            self.weights, _candidates(means, stacked, direct)
        )


@dataclass(frozen=True)
class AutoFit(Fit):
    stack: EffectStack
    binary_outcome: bool
    averages: tuple[Estimate, ...]
    n_clipped: int

    def predict(self, covariates: pd.DataFrame, treatment: Arms | None = None) -> Predictions:
        (control, treated), effect = self.stack.outcomes_and_effect(covariates)
        outcome = None if treatment is None else np.where(treatment == 1, treated, control)
        return Predictions(outcome, effect.clip(-1, 1) if self.binary_outcome else effect)

    def estimates(self, rows: Rows) -> tuple[Estimate, ...]:
        return self.averages

    def diagnostics(self) -> dict[str, float]:
        return {"clipped": self.n_clipped, "constant_weight": 1 - float(self.stack.weights.sum())}
