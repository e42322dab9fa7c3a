"""Choosing a model's settings by cross-validation inside its training rows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from pydantic import Field, ValidationError
lazy import pandas as pd
lazy from sklearn import metrics

from bakeoff.core.crossfit import cross_fit
from bakeoff.core.design import Design
from bakeoff.core.fit import Estimate, Fit, Predictions
from bakeoff.core.rows import Arms, Rows
from bakeoff.core.scores import Scores
from bakeoff.errors import FitError, Place, SettingError, unknown
from bakeoff.models.base import Context, Model, Target, inside, models_in
from bakeoff.models.compose.resampling import held_out_masks
from bakeoff.models.compose.search import Candidate, Search
from bakeoff.models.compose.wrapper import Wrapper
from bakeoff.parts import Part
lazy from bakeoff.models.nuisance import Nuisance

BINARY_ONLY = ("auc", "log_loss")
SCORERS = {
    "auc": "roc_auc_score",
    "log_loss": "log_loss",
    "rmse": "root_mean_squared_error",
    "mae": "mean_absolute_error",
}


class Tuned(Wrapper):
    """Any model with a `tune` key."""

    tune: Search = Field(description="The settings to search, on training rows only.")

    def shared_work(self) -> object:
        return self

    def variants(self) -> list[tuple[str, Model]]:
        """The base with each listed value, and each end of a range, one at a time."""
        found = []
        for key, values in self.tune.landmarks().items():
            for value in values:
                try:
                    found.append((key, with_settings(self.base, {key: value})))
                except ValidationError as error:
                    reason = error.errors()[0]["msg"].removeprefix("Value error, ")
                    raise SettingError(f"{value!r}: {reason}", "tune", "grid", key) from error
                except SettingError as error:
                    raise SettingError(str(error), "tune", "grid", key) from error
        return found

    def check(self, design: Design) -> None:
        if not self.base.predicts:
            raise SettingError(
                "this model makes no predictions to tune by. Put `tune` in a model inside it.",
                "tune",
            )
        # Otherwise a mistake in the base would be blamed on the first value tried.
        _check_all(self.base, design)
        for key, variant in self.variants():
            with inside("tune", "grid", key):
                _check_all(variant, design)

    def check_target(self, target: Target) -> None:
        if self.tune.metric in BINARY_ONLY and not target.binary:
            message = f"{self.tune.metric} is for 0s and 1s, unlike {target.name}. Use rmse or mae."
            raise SettingError(message, "tune", "metric")
        if self.tune.metric == "r_loss" and not target.with_treatment:
            message = "r_loss needs a model that is given a treatment. Use `auto`."
            raise SettingError(message, "tune", "metric")
        if self.tune.metric in SCORERS and not self.predicts_outcomes:
            raise SettingError("this model predicts only effects. Use r_loss.", "tune", "metric")
        super().check_target(target)
        for key, variant in self.variants():
            with inside("tune", "grid", key):
                variant.check_target(target)

    def free_settings(self) -> list[Place]:
        return [("tune", "grid", key) for key in self.tune.grid]

    def trial_versions(self, quick: bool) -> list[Model]:
        """As few candidates as hold every value. A random search may never draw them."""
        axes = self.tune.landmarks()
        turns = range(max(map(len, axes.values()), default=1))
        tried = [{key: axis[i % len(axis)] for key, axis in axes.items()} for i in turns]
        if quick:
            return [with_settings(self.base, c).trial_versions(quick)[0] for c in tried]
        if self.tune.method == "random":
            return [self]
        grids = ({key: [value] for key, value in c.items()} for c in tried)
        return [self.changed(tune=self.tune.changed(grid=grid)) for grid in grids]

    def adjusts_for(self, design: Design) -> set[str]:
        return set.intersection(*(variant.adjusts_for(design) for _, variant in self.variants()))

    def stan_programs(self, may_be_binary: bool) -> tuple[str, ...]:
        models = [model for _, variant in self.variants() for model in models_in(variant)]
        return tuple(sorted({text for m in models for text in m.stan_programs(may_be_binary)}))

    def choose(self, rows: Rows, context: Context) -> SearchResult:
        if not self.stan_programs(may_be_binary=True):
            # Stan in another base of the same stack is no reason to search again.
            context = replace(context, toolchain=None)
        return context.shared(search, self.inner, self.tune, self._ordered(rows))

    def _ordered(self, rows: Rows) -> Rows:
        """A forest draws rows by position, so matching scikit-learn takes more than its folds."""
        return rows if self.tune.shuffle else rows.take(rows.file_order)

    def settle(self, rows: Rows, context: Context) -> Model:
        best = with_settings(self.inner, self.choose(rows, context).settings)
        return best.model_copy(update={"covariates": self.covariates})

    def fit(self, rows: Rows, context: Context) -> TunedFit:
        choice = self.choose(rows, context)
        best = with_settings(self.inner, choice.settings)
        return TunedFit(best.train(self._ordered(rows), context), choice)


def _check_all(model: Model, design: Design) -> None:
    for part in models_in(model):
        part.check(design)


@dataclass(frozen=True)
class SearchResult:
    settings: Candidate
    metric: str
    score: float
    tried: list[tuple[Candidate, float]]
    """Every candidate with its mean score over folds: NaN if a fit failed."""


def search(base: Model, tune: Search, rows: Rows, context: Context) -> SearchResult:
    """The candidate with the best mean score over folds; the first, if several tie."""
    if tune.metric in BINARY_ONLY and not rows.binary_outcome:
        raise FitError(f"tuning by {tune.metric} needs a binary target. Use `metric: auto`.")
    masks = held_out_masks(rows, tune.folds, tune.shuffle, context.rng("tuning folds"))
    if tune.metric == "auc":
        masks = [mask for mask in masks if np.ptp(rows.outcome[mask]) > 0]
        if not masks:
            raise FitError("no tuning fold holds both classes. Use `metric: log_loss`.")
    trials = cross_fit(rows, masks, partial(Trial, context=context))
    candidates = tune.candidates(context.rng("tuning candidates"))
    scores, metric, failure = np.full(len(candidates), np.nan), str(tune.metric), None
    for i, candidate in enumerate(candidates):
        try:
            answers = [trial.predictions(with_settings(base, candidate)) for trial in trials]
            metric = _natural_metric(answers[0], rows) if metric == "auto" else metric
            scores[i] = np.mean([t.score(metric, a) for t, a in zip(trials, answers, strict=True)])
        except FitError as error:
            failure = error
    if np.isnan(scores).all():
        raise FitError(f"every tuning candidate failed: {failure}")
    best = int(np.nanargmax(scores) if metric == "auc" else np.nanargmin(scores))
    tried = list(zip(candidates, scores.tolist(), strict=True))
    return SearchResult(candidates[best], metric, float(scores[best]), tried)


def _natural_metric(answer: Predictions, rows: Rows) -> str:
    if answer.outcome is None:
        return "r_loss"
    return "log_loss" if rows.binary_outcome else "rmse"


@dataclass(frozen=True)
class Trial:
    """One fold inside the training rows."""

    training: Rows
    held_out: Rows
    context: Context

    def predictions(self, model: Model) -> Predictions:
        fit = model.train(self.training, self.context)
        return fit.predict(self.held_out.covariates, self.held_out.treatment)

    @cached_property
    def scores(self) -> Scores:
        return Nuisance().fit(self.training, self.context).scores(self.held_out)

    def score(self, metric: str, answer: Predictions) -> float:
        what, rows = "effect" if metric == "r_loss" else "outcome", self.held_out
        predicted = getattr(answer, what)
        if predicted is None:
            raise FitError(f"{metric} needs a predicted {what}. Use `metric: auto`.")
        if not np.isfinite(predicted).all():
            raise FitError("a prediction is not finite.")
        if metric == "r_loss":
            return self.scores.mean(self.scores.r_losses(predicted)).value
        options: dict[str, Any] = {"sample_weight": rows.weights}
        if metric == "log_loss":
            predicted, options["labels"] = predicted.clip(0, 1), [0, 1]
        return float(getattr(metrics, SCORERS[metric])(rows.outcome, predicted, **options))


def with_settings(model: Model, settings: Candidate) -> Model:
    for key, value in settings.items():
        model = _with_setting(model, key, value)
    return model


def _with_setting(holder: Any, key: str, value: Any) -> Any:
    """A copy of a part or mapping in which the dotted `key` has `value`."""
    head, _, rest = key.partition(".")
    current = dict(holder)
    if isinstance(holder, Part) and head not in current:
        # Keys are written as in the config, where wrappers don't show and `params.` is optional.
        inner = "base" if isinstance(holder, Wrapper) else "params"
        if inner in current:
            head, rest = inner, key
    if head == "covariates":
        raise SettingError("covariates can't be tuned. Use `select`, or compare two models.")
    if rest:
        holders = [name for name, held in current.items() if isinstance(held, Part | Mapping)]
        if head not in holders:
            raise SettingError(unknown("inner setting", head, holders))
        value = _with_setting(current[head], rest, value)
    return holder.changed(**{head: value}) if isinstance(holder, Part) else {**holder, head: value}


@dataclass(frozen=True)
class TunedFit(Fit):
    inner: Fit
    choice: SearchResult

    def predict(self, covariates: pd.DataFrame, treatment: Arms | None = None) -> Predictions:
        return self.inner.predict(covariates, treatment)

    def estimates(self, rows: Rows) -> tuple[Estimate, ...]:
        return self.inner.estimates(rows)

    def diagnostics(self) -> dict[str, float]:
        chosen = self.choice.settings.items()
        numbers = {f"tuned_{k}": float(v) for k, v in chosen if isinstance(v, int | float)}
        score = {f"tuning_{self.choice.metric}": self.choice.score}
        return {**self.inner.diagnostics(), **numbers, **score}
