"""Outcome and propensity models on any base. Jobs share the `held_out_*` results."""

from dataclasses import dataclass

import numpy as np
lazy import pandas as pd

from bakeoff.core.crossfit import out_of_fold, random_folds
from bakeoff.core.fit import Estimate, Fit, Predictions
from bakeoff.core.rows import Arms, Floats, Mask, Rows, chances_from_pairs, weights_of
from bakeoff.core.scores import Scores, default_clip
from bakeoff.errors import FitError
from bakeoff.models.base import Context, Model


def every_arm(rows: Rows, at_least: int = 1) -> Arms:
    """The treatment column, once each arm is known to have enough rows."""
    if rows.treatment is None:
        raise FitError("this model needs a treatment")
    counts = np.bincount(rows.treatment, minlength=rows.n_arms)
    for name, count in zip(rows.arm_names, counts, strict=True):
        if count == 0:
            raise FitError(f"{'one arm only: ' * (rows.n_arms == 2)}there are no {name} rows")
        if count < at_least:
            raise FitError(f"too few {name} rows: {count}, and this model needs {at_least}")
    return rows.treatment


def folds_for(rows: Rows, n_folds: int, context: Context) -> list[Mask]:
    """The same folds for every model that cross-fits these rows with this seed."""
    every_arm(rows, at_least=n_folds)
    return random_folds(rows, n_folds, context.rng("cross-fitting"))


def predicted(fit: Fit, covariates: pd.DataFrame) -> Floats:
    """What a fit without a treatment predicts: a mean, or a probability."""
    values = fit.predict(covariates).outcome
    if values is None:
        raise FitError("a model inside this one predicts no outcomes")
    if not np.isfinite(values).all():
        raise FitError("a model inside this one predicted values that are not finite")
    return values


@dataclass(frozen=True)
class Flat(Fit):
    """The same prediction for every row."""

    value: float

    def predict(self, covariates: pd.DataFrame, treatment: Arms | None = None) -> Predictions:
        return Predictions(outcome=np.full(len(covariates), self.value))


def fit_outcome(base: Model, rows: Rows, context: Context) -> Fit:
    """The outcome from the covariates alone."""
    # An arm with no events is ordinary where events are rare, but classifiers refuse one class.
    if np.ptp(rows.outcome) == 0:
        return Flat(float(rows.outcome[0]))
    return base.train(rows.supervised(rows.outcome, rows.binary_outcome, rows.weights), context)


def fit_arms(base: Model, rows: Rows, context: Context) -> tuple[Fit, ...]:
    """An outcome model for each arm."""
    arms = every_arm(rows)
    return tuple(fit_outcome(base, rows.take(arms == arm), context) for arm in range(rows.n_arms))


def fit_propensity(model: Model, rows: Rows, context: Context) -> Fit:
    """The chance of treatment: the known one if all rows share it, and otherwise `model`'s."""
    every_arm(rows)
    if (chance := rows.common_chance) is not None:
        return Flat(chance)
    return model.train(rows.propensity_task(), context)


def held_out_outcomes(base: Model, rows: Rows, n_folds: int, context: Context) -> Floats:
    """Each row's expected outcome in each arm, from models that never saw it."""
    return context.shared(_held_out_outcomes, base, rows, n_folds)


def _held_out_outcomes(base: Model, rows: Rows, n_folds: int, context: Context) -> Floats:
    def predict(training: Rows, held_out: Rows) -> Floats:
        fits = fit_arms(base, training, context)
        return np.column_stack([predicted(fit, held_out.covariates) for fit in fits])

    return out_of_fold(rows, folds_for(rows, n_folds, context), predict)


def held_out_chances(model: Model, rows: Rows, n_folds: int, context: Context) -> Floats:
    """Each row's chance of each arm, not yet clipped, from a model that never saw it."""
    known = rows.chances
    return context.shared(_held_out_chances, model, rows, n_folds) if known is None else known


def _held_out_chances(model: Model, rows: Rows, n_folds: int, context: Context) -> Floats:
    def predict(training: Rows, held_out: Rows) -> Floats:
        fits = (fit_propensity(model, pair, context) for pair in training.pairs())
        return chances_from_pairs([predicted(fit, held_out.covariates) for fit in fits])

    return out_of_fold(rows, folds_for(rows, n_folds, context), predict)


def clip_for(rows: Rows, asked: float | None = None) -> float:
    """A known chance is never clipped."""
    return (asked or default_clip(rows.observed)) if rows.chances is None else 0.0


def average_effects(scores: Scores) -> tuple[Estimate, ...]:
    found = []
    for arm in scores.offers:
        ate, att = scores.average_effect(arm), scores.effect_on_treated(arm)
        found += [Estimate.of("ate", ate, arm), Estimate.of("att", att, arm)]
    return tuple(found)


def residual_task(rows: Rows, scores: Scores) -> Rows:
    """The weighted regression whose squared error is the R-loss."""
    outcome, treatment = scores.residuals()
    weights = treatment**2 * weights_of(rows)
    return rows.supervised(outcome / treatment, False, weights / weights.mean())
