"""Choosing a model's settings by cross-validation inside its training rows."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, ValidationError, model_validator

from bakeoff.data import Arms, Design, Estimate, Floats, Predictions, Rows
from bakeoff.errors import FitError, SettingError, unknown
from bakeoff.models.base import Context, Fit, Model
from bakeoff.models.resampling import SHUFFLE, held_out_masks, predicted_outcome
from bakeoff.models.wrapper import Wrapper
from bakeoff.parts import Part

if TYPE_CHECKING:
    import pandas as pd

MAX_CANDIDATES = 1_000
SCORERS = {
    "auc": "roc_auc_score",
    "log_loss": "log_loss",
    "rmse": "root_mean_squared_error",
    "mae": "mean_absolute_error",
}
Candidate = dict[str, Any]


class Range(Part):
    """An interval for random search. It gives whole numbers if both ends are written as such."""

    low: int | float = Field(description="The smallest value.")
    high: int | float = Field(description="The largest value.")
    log: bool = Field(False, description="Draw evenly on the log scale.")

    @model_validator(mode="after")
    def _is_an_interval(self) -> Self:
        if self.low >= self.high:
            raise SettingError("low must be below high.", "low")
        if self.log and self.low <= 0:
            raise SettingError("low must be above 0 on the log scale.", "low")
        return self

    def draw(self, rng: np.random.Generator) -> float:
        whole = isinstance(self.low, int) and isinstance(self.high, int)
        low, high, share = self.low, self.high + whole, rng.random()
        value: float = low * (high / low) ** share if self.log else low + (high - low) * share
        return math.floor(value) if whole else value


def _values(given: Any) -> Any:
    if isinstance(given, Mapping):
        return Range.model_validate(given)
    if not isinstance(given, Range) and not (isinstance(given, list | tuple) and given):
        raise SettingError("give a list of values, such as [3, 5], or {low: 3, high: 8}.")
    return given


class Search(Part):
    """The `tune` key of a model."""

    grid: dict[str, Annotated[tuple[Any, ...] | Range, BeforeValidator(_values)]] = Field(
        min_length=1,
        description="For each setting, a list of values or (for random search) a range. "
        "`base.num_leaves` reaches into an inner model.",
    )
    method: Literal["grid", "random"] = Field(
        "grid", description="Try every combination, or `draws` of them."
    )
    draws: int = Field(10, ge=1, le=MAX_CANDIDATES, description="Candidates for random search.")
    metric: Literal["auto", "auc", "log_loss", "rmse", "mae"] = Field(
        "auto", description="`auto` is `log_loss` for a binary target, and otherwise `rmse`."
    )
    folds: int = Field(5, ge=2, le=100, description="Folds inside the training rows.")
    shuffle: bool = Field(True, description=SHUFFLE)

    @model_validator(mode="after")
    def _grid_is_finite(self) -> Self:
        if self.method == "random":
            return self
        for key, values in self.grid.items():
            if isinstance(values, Range):
                raise SettingError("a range needs `method: random`.", "grid", key)
        if self.size() > MAX_CANDIDATES:
            raise SettingError(
                f"the grid has {self.size():,} combinations; the limit is {MAX_CANDIDATES:,}. "
                "Use `method: random`.",
                "grid",
            )
        return self

    def size(self) -> float:
        return math.prod(math.inf if isinstance(v, Range) else len(v) for v in self.grid.values())

    def candidates(self, rng: np.random.Generator) -> list[Candidate]:
        keys = sorted(self.grid)
        axes = [self.grid[key] for key in keys]
        if self.method == "grid" or self.size() <= self.draws:
            return [dict(zip(keys, values, strict=True)) for values in itertools.product(*axes)]
        found: list[Candidate] = []
        # Repeats are drawn again, but a narrow range may hold fewer than `draws` values.
        for _ in range(20 * self.draws):
            values = [
                v.draw(rng) if isinstance(v, Range) else v[rng.integers(len(v))] for v in axes
            ]
            if (candidate := dict(zip(keys, values, strict=True))) not in found:
                found.append(candidate)
            if len(found) == self.draws:
                break
        return found

    def metric_for(self, rows: Rows) -> str:
        if self.metric == "auto":
            return "log_loss" if rows.binary_outcome else "rmse"
        if self.metric in ("auc", "log_loss") and not rows.binary_outcome:
            raise FitError(f"tuning by {self.metric} needs a binary target. Use `metric: auto`.")
        return self.metric


class Tuned(Wrapper):
    """Any model with a `tune` key."""

    tune: Search = Field(description="The settings to search, on training rows only.")

    def variants(self) -> list[tuple[str, Model]]:
        """The base with each listed value, and each end of a range, one at a time."""
        found = []
        for key, values in self.tune.grid.items():
            for value in (values.low, values.high) if isinstance(values, Range) else values:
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
                "this model predicts no outcomes to tune by. Put `tune` in a model inside it.",
                "tune",
            )
        never_binary = not design.binary_outcome and design.treatment is None
        if never_binary and self.tune.metric in ("auc", "log_loss"):
            message = f"{self.tune.metric} needs a binary outcome. Use rmse or mae."
            raise SettingError(message, "tune", "metric")
        for key, variant in self.variants():
            try:
                _check_all(variant, design)
            except SettingError as error:
                raise SettingError(str(error), "tune", "grid", key) from error

    def stan_programs(self) -> tuple[str, ...]:
        parts = [part for _, variant in self.variants() for part in variant.walk()]
        return tuple(sorted({s for p in parts if isinstance(p, Model) for s in p.stan_programs()}))

    def choose(self, rows: Rows, context: Context) -> Choice:
        return context.shared(search, self.base, self.tune, rows)

    def settle(self, rows: Rows, context: Context) -> Model:
        best = with_settings(self.base, self.choose(rows, context).settings)
        return best.model_copy(update={"covariates": self.covariates})

    def fit(self, rows: Rows, context: Context) -> TunedFit:
        choice = self.choose(rows, context)
        return TunedFit(with_settings(self.base, choice.settings).train(rows, context), choice)


def _check_all(model: Model, design: Design) -> None:
    for part in model.walk():
        if isinstance(part, Model):
            part.check(design)


@dataclass(frozen=True)
class Choice:
    settings: Candidate
    metric: str
    score: float
    tried: list[tuple[Candidate, float]]
    """Every candidate with its mean score over folds: NaN if a fit failed."""


def search(base: Model, tune: Search, rows: Rows, context: Context) -> Choice:
    """The candidate with the best mean score over folds; the first, if several tie."""
    metric = tune.metric_for(rows)
    masks = held_out_masks(rows, tune.folds, tune.shuffle, context.rng("tuning folds"))
    if metric == "auc":
        masks = [mask for mask in masks if np.ptp(rows.outcome[mask]) > 0]
        if not masks:
            raise FitError("no tuning fold holds both classes. Use `metric: log_loss`.")
    splits = [(rows.take(~mask), rows.take(mask)) for mask in masks]
    candidates = tune.candidates(context.rng("tuning candidates"))
    scores, failure = np.full(len(candidates), np.nan), None
    for i, candidate in enumerate(candidates):
        model = with_settings(base, candidate)
        try:
            outcomes = [predicted_outcome(model.train(a, context), b) for a, b in splits]
        except FitError as error:
            failure = error
            continue
        by_fold = [_score(metric, p, b) for p, (_, b) in zip(outcomes, splits, strict=True)]
        scores[i] = np.mean(by_fold)
    if np.isnan(scores).all():
        raise FitError(f"every tuning candidate failed: {failure}")
    best = int(np.nanargmax(scores) if metric == "auc" else np.nanargmin(scores))
    tried = list(zip(candidates, scores.tolist(), strict=True))
    return Choice(candidates[best], metric, float(scores[best]), tried)


def _score(metric: str, predicted: Floats, rows: Rows) -> float:
    from sklearn import metrics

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
        inside = [name for name, held in current.items() if isinstance(held, Part | Mapping)]
        if head not in inside:
            raise SettingError(unknown("inner setting", head, inside))
        value = _with_setting(current[head], rest, value)
    return holder.changed(**{head: value}) if isinstance(holder, Part) else {**holder, head: value}


@dataclass(frozen=True)
class TunedFit(Fit):
    inner: Fit
    choice: Choice

    def predict(self, covariates: pd.DataFrame, treatment: Arms | None = None) -> Predictions:
        return self.inner.predict(covariates, treatment)

    def estimates(self, rows: Rows) -> tuple[Estimate, ...]:
        return self.inner.estimates(rows)

    def diagnostics(self) -> dict[str, float]:
        chosen = self.choice.settings.items()
        numbers = {f"tuned_{k}": float(v) for k, v in chosen if isinstance(v, int | float)}
        score = {f"tuning_{self.choice.metric}": self.choice.score}
        return {**self.inner.diagnostics(), **numbers, **score}
