"""A way of choosing a model, as a model: cross-validate the candidates, and refit the best."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field
lazy import pandas as pd

from bakeoff.core.crossfit import cross_fit
from bakeoff.core.design import Design
from bakeoff.core.fit import Estimate, Fit, Predictions
from bakeoff.core.rows import Arms, Floats, Mask, Rows
from bakeoff.errors import FitError, Place, SettingError
from bakeoff.metrics.base import Answers, Reference
from bakeoff.metrics.builtin import METRICS
from bakeoff.metrics.scoring import score_all
from bakeoff.models.base import AnyModel, Context, Model, Target, seen_by
from bakeoff.models.compose.group import Group
from bakeoff.models.compose.resampling import held_out_masks
from bakeoff.policy.decision import Decision
lazy from bakeoff.models.held_out import held_out_scores

type Criterion = Literal[
    "pred_rmse", "pred_mae", "log_loss", "brier", "auc", "dr_loss", "r_loss", "policy_value",
    "auuc", "qini",
]  # fmt: skip


class Choose(Group):
    """The candidate that does best on folds inside the training rows; the first, if several tie."""

    takes_several_offers: ClassVar[bool] = True

    among: tuple[AnyModel, ...] = Field(
        min_length=2,
        max_length=99,
        description="The candidates: names of other models in the config, kinds, or settings.",
    )
    by: Criterion = Field(description="The metric that picks one.")
    folds: int = Field(3, ge=2, le=100, description="Folds for out-of-fold predictions.")

    @property
    def _question(self) -> str:
        return METRICS[self.by].question

    @property
    def predicts_outcomes(self) -> bool:  # type: ignore[override]
        return all(model.predicts_outcomes for model in self.among)

    @property
    def needs_treatment(self) -> bool:  # type: ignore[override]
        return self._question != "prediction" or any(m.needs_treatment for m in self.among)

    @property
    def gives_row_intervals(self) -> bool:  # type: ignore[override]
        return all(model.gives_row_intervals for model in self.among)

    @property
    def uses_decision(self) -> bool:  # type: ignore[override]
        return self._question == "decision"

    @property
    def members(self) -> tuple[Model, ...]:
        return self.among

    def inner_targets(self, target: Target) -> Iterator[tuple[Place, Model, Target]]:
        return ((("among", i), model, target) for i, model in enumerate(self.among))

    def check(self, design: Design) -> None:
        for i, model in enumerate(self.among):
            if not model.predicts:
                problem = "this model gives only an average effect, so no rows can judge it."
                raise SettingError(f"{problem} Remove it.", "among", i)
            if self._question == "prediction" and not model.predicts_outcomes:
                problem = f"this model predicts no outcomes, which {self.by} needs."
                raise SettingError(f"{problem} Remove it, or choose by r_loss.", "among", i)
            if unseen := self.withheld_from(model, design):
                problem = f"'{unseen[0]}' isn't among this model's own covariates. Add it there."
                raise SettingError(problem, "among", i, "covariates")

    def check_target(self, target: Target) -> None:
        if "binary_outcome" in METRICS[self.by].needs and not target.binary:
            problem = f"{self.by} is for 0s and 1s, unlike {target.name}. Use pred_rmse."
            raise SettingError(problem, "by")
        super().check_target(target)

    def shared_work(self) -> object:
        return self.among, self.folds

    def fit(self, rows: Rows, context: Context) -> ChosenFit:
        folds = held_out_masks(rows, self.folds, True, context.rng("choosing folds"))
        metric, reference = METRICS[self.by], self._reference(rows, folds, context)
        losses, cause = np.full(len(self.among), np.nan), ""
        for i, model in enumerate(self.among):
            try:
                answers = context.shared(_held_out, model, _for(model, rows), folds)
            except FitError as error:
                cause = str(error)
                continue
            score = score_all({self.by: metric}, answers, None, reference)[self.by]
            losses[i] = -score.value if metric.better == "higher" else score.value
            cause = score.cause or cause
        if np.isnan(losses).all():
            raise FitError(f"every candidate failed: {cause}")
        model = self.among[best := int(np.nanargmin(losses))]
        fit = context.shared(Model.train, model, _for(model, rows))
        return ChosenFit(fit, best, len(self.among), self.predicts_outcomes)

    def _reference(self, rows: Rows, folds: list[Mask], context: Context) -> Reference:
        return Reference(
            rows.outcome,
            rows.binary_outcome,
            rows.treatment,
            scores=None if self._question == "prediction" else held_out_scores(rows, context),
            decision=rows.decision or Decision(),
            fresh_rows=False,
            folds=folds,
            weights=rows.weights,
        )


def _for(model: Model, rows: Rows) -> Rows:
    """Only what this candidate uses, so that other ways of choosing find its fits."""
    rows = seen_by(model, rows)
    return rows if model.needs_decision else replace(rows, decision=None)


def _held_out(model: Model, rows: Rows, folds: list[Mask], context: Context) -> Answers:
    def predict(training: Rows, held_out: Rows) -> Predictions:
        return model.train(training, context).predict(held_out.covariates, held_out.treatment)

    return Answers.of(Predictions.joined(cross_fit(rows, folds, predict), folds))


@dataclass(frozen=True)
class ChosenFit(Fit):
    inner: Fit
    position: int
    n_candidates: int
    gives_outcomes: bool
    """Only if all candidates do, or else prediction would be scored on just some seeds."""

    def predict(self, covariates: pd.DataFrame, treatment: Arms | None = None) -> Predictions:
        found = self.inner.predict(covariates, treatment)
        return found if self.gives_outcomes else replace(found, outcome=None)

    def row_intervals(self, covariates: pd.DataFrame) -> Floats:
        return self.inner.row_intervals(covariates)

    def estimates(self, rows: Rows) -> tuple[Estimate, ...]:
        """An interval that is taken from the winner doesn't allow for the choice."""
        return self.inner.estimates(rows)

    def distilled(self, rows: Rows, rng: np.random.Generator, intervals: bool) -> Fit:
        return replace(self, inner=self.inner.distilled(rows, rng, intervals))

    def diagnostics(self) -> dict[str, float]:
        return {f"chose_{i + 1}": float(i == self.position) for i in range(self.n_candidates)}
