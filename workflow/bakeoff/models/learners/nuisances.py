"""Cross-fitting over any model. The `held_out_*` results are shared between models and jobs."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from bakeoff.core.crossfit import fold_labels
from bakeoff.core.fit import Estimate, Fit, Predictions
from bakeoff.core.rows import Arms, Floats, Mask, Rows
from bakeoff.errors import FitError
from bakeoff.models.base import Context, Model

if TYPE_CHECKING:
    import pandas as pd

ARM_NAMES = ("control", "treated")
PROPENSITY_CLIP = 0.01


def both_arms(rows: Rows, at_least: int = 1) -> Arms:
    """The treatment column, once each arm is known to have enough rows."""
    if rows.treatment is None:
        raise FitError("this model needs a treatment")
    for name, count in zip(ARM_NAMES, np.bincount(rows.treatment, minlength=2), strict=True):
        if count == 0:
            raise FitError(f"one arm only: there are no {name} rows")
        if count < at_least:
            raise FitError(f"too few {name} rows: {count}, and this model needs {at_least}")
    return rows.treatment


def labels_for(rows: Rows, n_folds: int, context: Context) -> NDArray[np.int8]:
    """The same folds for every model that cross-fits these rows with this seed."""
    both_arms(rows, at_least=n_folds)
    return fold_labels(rows, n_folds, context.rng("cross-fitting"))


def splits(rows: Rows, n_folds: int, context: Context) -> Iterator[tuple[Rows, Mask]]:
    """For each fold: the rows to train on, and which rows are held out."""
    labels = labels_for(rows, n_folds, context)
    for fold in range(n_folds):
        held_out = labels == fold
        yield rows.take(~held_out), held_out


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


def fit_arms(base: Model, rows: Rows, context: Context) -> tuple[Fit, Fit]:
    """An outcome model for the control rows, and one for the treated."""
    treatment = both_arms(rows)
    control, treated = (fit_outcome(base, rows.take(treatment == arm), context) for arm in (0, 1))
    return control, treated


def fit_propensity(model: Model, rows: Rows, context: Context) -> Fit:
    """The chance of treatment: the known one if there is one, and otherwise `model`'s."""
    treatment = both_arms(rows)
    if rows.assignment_probability is not None:
        return Flat(rows.assignment_probability)
    return model.train(rows.supervised(treatment.astype(np.float64), True, rows.weights), context)


def held_out_arms(base: Model, rows: Rows, n_folds: int, context: Context) -> tuple[Floats, Floats]:
    """Each row's expected outcome without and with treatment, from models that never saw it."""
    return context.shared(_held_out_arms, base, rows, n_folds)


def _held_out_arms(
    base: Model, rows: Rows, n_folds: int, context: Context
) -> tuple[Floats, Floats]:
    expected = np.empty(len(rows)), np.empty(len(rows))
    for training, held_out in splits(rows, n_folds, context):
        covariates = rows.covariates[held_out].reset_index(drop=True)
        for values, fit in zip(expected, fit_arms(base, training, context), strict=True):
            values[held_out] = predicted(fit, covariates)
    return expected


def held_out_propensity(model: Model, rows: Rows, n_folds: int, context: Context) -> Floats:
    """Each row's chance of treatment, not yet clipped, from a model that never saw it."""
    if rows.assignment_probability is not None:
        return np.full(len(rows), rows.assignment_probability)
    return context.shared(_held_out_propensity, model, rows, n_folds)


def _held_out_propensity(model: Model, rows: Rows, n_folds: int, context: Context) -> Floats:
    scores = np.empty(len(rows))
    for training, held_out in splits(rows, n_folds, context):
        fit = fit_propensity(model, training, context)
        scores[held_out] = predicted(fit, rows.take(held_out).covariates)
    return scores


def default_clip(rows: Rows) -> float:
    """PROPENSITY_CLIP, or less where an arm is so rare that ordinary scores would be clipped."""
    share = float(both_arms(rows).mean())
    return min(PROPENSITY_CLIP, share / 10, (1 - share) / 10)


@dataclass(frozen=True)
class HeldOut:
    """Cross-fitted expected outcomes and propensity scores for `rows`."""

    rows: Rows
    control: Floats
    treated: Floats
    scores: Floats
    clip: float

    @property
    def propensity(self) -> Floats:
        """The scores within [clip, 1 - clip]. A known probability is never clipped."""
        if self.rows.assignment_probability is not None:
            return self.scores
        return np.clip(self.scores, self.clip, 1 - self.clip)

    @property
    def n_clipped(self) -> int:
        return int(np.count_nonzero(self.propensity != self.scores))

    @property
    def pseudo_effect(self) -> Floats:
        """Doubly robust scores: their mean at any covariate value is the effect there."""
        outcome, chance = self.rows.outcome, self.propensity
        correction = np.where(
            self.rows.treatment == 1,
            (outcome - self.treated) / chance,
            (self.control - outcome) / (1 - chance),
        )
        return self.treated - self.control + correction

    def residual_task(self) -> Rows:
        """The weighted regression whose squared error is the R-loss."""
        surprise = both_arms(self.rows) - self.propensity
        expected = self.control + self.propensity * (self.treated - self.control)
        weights = surprise**2 * (1 if self.rows.weights is None else self.rows.weights)
        target = (self.rows.outcome - expected) / surprise
        return self.rows.supervised(target, False, weights / weights.mean())

    def estimates(self) -> tuple[Estimate, Estimate]:
        """The augmented inverse-probability-weighted ATE and ATT."""
        treatment, weights = both_arms(self.rows), self.rows.weights
        # Small scores do the ATT no harm, and raising them would overweight unlike controls.
        chance = np.minimum(self.scores, self.propensity)
        odds = chance / (1 - chance)
        on_treated = (self.rows.outcome - self.control) * np.where(treatment == 1, 1, -odds)
        return (
            Estimate.normal("ate", *_ratio(self.pseudo_effect, np.ones(len(treatment)), weights)),
            Estimate.normal("att", *_ratio(on_treated, treatment.astype(np.float64), weights)),
        )


def _ratio(top: Floats, bottom: Floats, weights: Floats | None) -> tuple[float, float]:
    """A ratio of sums, and its standard error."""
    if weights is not None:
        top, bottom = top * weights, bottom * weights
    ratio = top.sum() / bottom.sum()
    return float(ratio), float(np.linalg.norm(top - ratio * bottom) / bottom.sum())
