"""Stacking and blending: a meta-model learns from predictions of rows that the bases didn't see."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from pydantic import Field
lazy import pandas as pd

from bakeoff.core.crossfit import out_of_fold
from bakeoff.core.design import Design
from bakeoff.core.fit import Fit, OutcomeFit
from bakeoff.core.rows import Arms, Floats, Rows
from bakeoff.errors import Place, SettingError
from bakeoff.models.base import AnyModel, Context, Model, Target
from bakeoff.models.compose.group import Group
from bakeoff.models.compose.resampling import (
    SHUFFLE,
    held_out_masks,
    holdout_mask,
    predicted_outcome,
)
from bakeoff.models.compose.wrapper import settled
from bakeoff.models.libraries.sklearn import Sklearn, SklearnFit

# Where no base's chances have this SD, as with a rare event, logistic regression's penalty would
# flatten them, and the effect with them.
WIDE_SPREAD = 0.2


class Stack(Group):
    """Any base models, combined by a meta-model. A tuned base is tuned once, on all the training
    rows, and keeps those settings in every inner fold."""

    bases: tuple[AnyModel, ...] = Field(
        min_length=1, max_length=99, description="A list of models that predict the outcome."
    )
    meta: AnyModel | None = Field(
        None,
        description="The model that combines them. By default, logistic regression for a binary "
        "target whose chances vary widely, and otherwise least squares with non-negative weights.",
    )
    method: Literal["stack", "blend"] = Field(
        "stack",
        description="`stack` trains the meta-model on out-of-fold predictions and refits the "
        "bases on all rows. `blend` trains it on one hold-out, which the bases never see.",
    )
    folds: int = Field(5, ge=2, le=100, description="Folds for out-of-fold predictions.")
    shuffle: bool = Field(True, description=SHUFFLE)
    holdout: float = Field(0.25, ge=0.05, le=0.9, description="The share that `blend` holds out.")

    @property
    def members(self) -> tuple[Model, ...]:
        return self.bases

    def inner_targets(self, target: Target) -> Iterator[tuple[Place, Model, Target]]:
        for i, base in enumerate(self.bases):
            yield ("bases", i), base, target
        if self.meta is not None:
            yield ("meta",), self.meta, replace(target, with_treatment=False)

    def check(self, design: Design) -> None:
        for i, base in enumerate(self.bases):
            if not (base.predicts and base.predicts_outcomes):
                raise SettingError(
                    "a base must predict outcomes, and this one gives only effects. Remove it, "
                    "or make the stack the `base` of a learner.",
                    "bases",
                    i,
                )
            if unseen := self.withheld_from(base, design):
                message = f"'{unseen[0]}' isn't among the stack's own covariates. Add it there."
                raise SettingError(message, "bases", i, "covariates")
        if self.meta is None:
            return
        if self.meta.needs_treatment:
            raise SettingError("the meta-model must be a plain regressor or classifier.", "meta")
        for key in ("covariates", "formula"):
            if getattr(self.meta, key, None):
                message = f"the meta-model sees only the bases' predictions. Remove its {key}."
                raise SettingError(message, "meta", key)

    def fit(self, rows: Rows, context: Context) -> StackFit:
        rows = rows if self.shuffle else rows.take(rows.file_order)
        bases = [settled(base, rows, context) for base in self.bases]
        rng = context.rng("stack folds")
        if self.method == "blend":
            masks = [holdout_mask(rows, self.holdout, rng)]
        else:
            masks = held_out_masks(rows, self.folds, self.shuffle, rng)
        fits: list[Fit] = []

        def predict(training: Rows, held_out: Rows) -> Floats:
            fits[:] = [base.train(training, context) for base in bases]  # a blend keeps these
            return np.column_stack([predicted_outcome(fit, held_out) for fit in fits])

        predicted = out_of_fold(rows, masks, predict)
        if self.method == "stack":
            fits = [base.train(rows, context) for base in bases]

        kept = rows.take(np.any(masks, axis=0))
        task = kept.supervised(kept.outcome, kept.binary_outcome, kept.weights)
        lesson = replace(task, covariates=meta_table(list(predicted.T)))
        meta = self.meta.train(lesson, context) if self.meta else _default_meta(lesson, context)
        return StackFit(tuple(fits), meta, rows.treatment is not None)


def _default_meta(lesson: Rows, context: Context) -> Fit:
    if lesson.binary_outcome and lesson.covariates.std().max() >= WIDE_SPREAD:
        return Sklearn(estimator="sklearn.linear_model.LogisticRegression").fit(lesson, context)

    def least_squares(**params: bool) -> Fit:
        path = "sklearn.linear_model.LinearRegression"
        return Sklearn(estimator=path, params={"positive": True, **params}).fit(lesson, context)

    fit = least_squares()
    # A negative intercept would turn the smallest chances into certainties.
    intercept = getattr(fit.estimator, "intercept_", 0) if isinstance(fit, SklearnFit) else 0
    return least_squares(fit_intercept=False) if lesson.binary_outcome and intercept < 0 else fit


def meta_table(predictions: Sequence[Floats]) -> pd.DataFrame:
    return pd.DataFrame({f"base{i:02}": p for i, p in enumerate(predictions, 1)}, copy=False)


def outcome_in(fit: Fit, covariates: pd.DataFrame, arm: int | Arms | None) -> Floats:
    """A fit's expected outcome with everyone in one arm, or each row in its own."""
    if isinstance(fit, OutcomeFit) and not isinstance(arm, np.ndarray):
        return fit.expected(covariates, arm)
    arms = None if arm is None else np.broadcast_to(arm, len(covariates)).astype(np.int8)
    outcome = fit.predict(covariates, arms).outcome
    assert outcome is not None
    return outcome


@dataclass(frozen=True)
class StackFit(OutcomeFit):
    bases: tuple[Fit, ...]
    meta: Fit
    has_treatment: bool

    def combine(self, predictions: Sequence[Floats]) -> Floats:
        return outcome_in(self.meta, meta_table(predictions), None)

    def expected(self, covariates: pd.DataFrame, arm: int | None) -> Floats:
        return self.combine([outcome_in(base, covariates, arm) for base in self.bases])

    def diagnostics(self) -> dict[str, float]:
        """The meta-model's coefficients, if it is linear."""
        estimator = self.meta.estimator if isinstance(self.meta, SklearnFit) else None
        weights = np.ravel(getattr(estimator, "coef_", ()))
        return {f"weight_of_base_{i}": float(weight) for i, weight in enumerate(weights, 1)}
