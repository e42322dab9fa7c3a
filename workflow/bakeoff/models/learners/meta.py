"""What the five meta-learners have in common."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import ClassVar

from pydantic import Field
lazy import pandas as pd

from bakeoff.core.crossfit import out_of_fold
from bakeoff.core.design import Design
from bakeoff.core.fit import Estimand, Estimate, Fit, Predictions
from bakeoff.core.rows import Arms, Floats, Rows
from bakeoff.core.scores import Scores
from bakeoff.errors import FitError, Place, SettingError
from bakeoff.models.base import TREATMENT, AnyModel, Context, Model, Target
from bakeoff.models.learners.nuisances import (
    clip_for,
    folds_for,
    held_out_chances,
    held_out_outcomes,
    predicted,
)
from bakeoff.models.learners.overlap import refuse_any_separation, require_overlap
from bakeoff.models.pairs import joined
from bakeoff.models.regression.logit import Logit
from bakeoff.models.regularised.model import Regularised


@dataclass(frozen=True)
class Learned:
    """A learner's effect model, with whatever else its training showed."""

    effects: Fit
    averages: tuple[Estimate, ...] = ()
    diagnostics: dict[str, float] = field(default_factory=dict)


class MetaLearner(Model):
    """Effects from ordinary models of outcomes."""

    needs_treatment: ClassVar[bool] = True
    takes_several_offers: ClassVar[bool] = True

    base: AnyModel = Field(Regularised(), description="The model of the outcome.")
    estimand: Estimand = Field(
        "ate", description="The average effect that is scored: over everyone, or the treated."
    )

    @property
    def base_sees_treatment(self) -> bool:
        return False

    @abstractmethod
    def learn(self, rows: Rows, context: Context) -> Learned: ...

    def fit(self, rows: Rows, context: Context) -> MetaFit:
        overlap = require_overlap(rows, context, self.estimand)
        return MetaFit(self.learn(rows, context), self.estimand, overlap)

    def columns(self, design: Design) -> tuple[str, ...]:
        """Unless the learner names its own, those of its base: they are what it adjusts for."""
        return self.base.columns(design) if self.covariates is None else self.covariates

    def adjusts_for(self, design: Design) -> set[str]:
        return self.base.adjusts_for(self.inner_design(design))

    def inner_targets(self, target: Target) -> Iterator[tuple[Place, Model, Target]]:
        yield ("base",), self.base, replace(target, with_treatment=self.base_sees_treatment)

    def check(self, design: Design) -> None:
        available = self.inner_design(design)
        for key, inner in self:
            if not isinstance(inner, Model):
                continue
            if inner.needs_treatment or not inner.predicts:
                problem = "must be a model that predicts outcomes, such as lightgbm or linear."
                raise SettingError(f"{key} {problem}", key)
            blind = key != "base" or not self.base_sees_treatment
            if blind and design.treatment in inner.columns(replace(available, treatment=None)):
                message = f"{key} never sees the treatment here. Remove '{design.treatment}'."
                raise SettingError(message, key)
            if extra := sorted(set(inner.columns(available)) - set(self.columns(design))):
                message = f"{key} uses '{extra[0]}'. Add it to the learner's own covariates."
                raise SettingError(message, key)


class TwoStageLearner(MetaLearner):
    """A learner that regresses stand-ins for each row's effect on the covariates."""

    predicts_outcomes: ClassVar[bool] = False
    second_stage: ClassVar[Target] = Target("the effect", binary=False, signed=True)

    effect_model: AnyModel | None = Field(
        None, description="The regression that learns the effect. By default, `base`."
    )
    # Unpenalised, a logit would refuse any fold in which a rare category has one arm only.
    propensity: AnyModel = Field(
        Logit(penalty=1),
        description="The model of the chance of treatment, unless that chance is known.",
    )

    def inner_targets(self, target: Target) -> Iterator[tuple[Place, Model, Target]]:
        yield from super().inner_targets(target)
        yield ("propensity",), self.propensity, replace(TREATMENT, weighted=target.weighted)
        if self.effect_model is not None:
            yield ("effect_model",), self.effect_model, self._effect(target)

    def _effect(self, target: Target) -> Target:
        return replace(self.second_stage, weighted=self.second_stage.weighted or target.weighted)

    def check_target(self, target: Target) -> None:
        super().check_target(target)
        if self.effect_model is not None:
            return
        try:
            self.base.check_target(self._effect(target))
        except SettingError as error:
            raise SettingError(
                "with no effect_model, the base must learn the effect too, and it can't. Set "
                f"effect_model to a regression, such as lightgbm. ({error})",
                "base",
            ) from error

    def regress_each(self, tasks: Iterable[Rows], binary: bool, context: Context) -> Fit:
        """A task for each offer."""
        return joined([EffectRegression(self.regress(task, context), binary) for task in tasks])

    def regress(self, task: Rows, context: Context) -> Fit:
        try:
            return (self.effect_model or self.base).train(task, context)
        except FitError as error:
            cure = "" if self.effect_model else " Set effect_model to a regression."
            cause = f"learning the effect: {str(error).rstrip('.')}.{cure}"
            raise FitError(cause, error.diagnostics) from error


class CrossFittedLearner(TwoStageLearner):
    """A two-stage learner whose stand-ins come from models that never saw the row."""

    folds: int = Field(5, ge=2, le=100, description="The number of cross-fitting folds.")
    clip: float | None = Field(
        None,
        gt=0,
        lt=0.5,
        description="Estimated propensities are kept this far from 0 and 1. By default 0.01, "
        "or a tenth of the smaller arm's share if that is less.",
    )
    pooled: bool = Field(
        False, description="Fit one outcome model to both arms, as EconML does, not one to each."
    )

    @abstractmethod
    def pooled_outcomes(self, training: Rows, held_out: Rows, context: Context) -> Floats:
        """The held-out rows' expected outcome in each arm, from one model of all arms."""

    def adjusts_for(self, design: Design) -> set[str]:
        """Either the outcome's model or the treatment's is enough."""
        return super().adjusts_for(design) | self.propensity.adjusts_for(self.inner_design(design))

    def shared_work(self) -> object:
        return None if self.pooled else ("held-out arms", self.base, self.folds)

    def scores(self, rows: Rows, context: Context) -> Scores:
        chances = held_out_chances(self.propensity, rows, self.folds, context)
        refuse_any_separation(chances, rows.observed.arm)
        if self.pooled:
            predict = partial(self.pooled_outcomes, context=context)
            expected = out_of_fold(rows, folds_for(rows, self.folds, context), predict)
        else:
            expected = held_out_outcomes(self.base, rows, self.folds, context)
        return Scores(rows.observed, expected, chances, clip_for(rows, self.clip))


@dataclass(frozen=True)
class EffectRegression(Fit):
    """A regression whose predictions are effects."""

    regression: Fit
    binary_outcome: bool

    def predict(self, covariates: pd.DataFrame, treatment: Arms | None = None) -> Predictions:
        effect = predicted(self.regression, covariates)
        return Predictions(effect=effect.clip(-1, 1) if self.binary_outcome else effect)


@dataclass(frozen=True)
class MetaFit(Fit):
    learned: Learned
    estimand: Estimand
    overlap: dict[str, float]

    def predict(self, covariates: pd.DataFrame, treatment: Arms | None = None) -> Predictions:
        return self.learned.effects.predict(covariates, treatment)

    def estimates(self, rows: Rows) -> tuple[Estimate, ...]:
        found = self.learned.averages or self.learned.effects.estimates(rows)
        return tuple(sorted(found, key=lambda estimate: estimate.estimand != self.estimand))

    def diagnostics(self) -> dict[str, float]:
        return self.overlap | self.learned.diagnostics
