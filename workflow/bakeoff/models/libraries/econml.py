"""Any EconML estimator of effects, named by its import path."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from pydantic import Field, ValidationError, ValidationInfo, field_validator
lazy import pandas as pd

from bakeoff.core.design import Design
from bakeoff.core.fit import Fit, Predictions
from bakeoff.core.rows import Arms, Rows
from bakeoff.errors import Place, SettingError, unknown
from bakeoff.models.base import NO_WEIGHTS, Context, Model, Target, inside
from bakeoff.models.encoding import Encoder
from bakeoff.models.learners.nuisances import every_arm
from bakeoff.models.learners.overlap import require_overlap
from bakeoff.models.libraries.classes import (
    classifies,
    copied,
    is_live,
    load_class,
    parameter_names,
    unfitted,
)
from bakeoff.parts import Estimator, Part

# Set where the estimator has the parameter and the user doesn't give it.
DEFAULTS = {"discrete_treatment": True, "n_jobs": 1, "verbose": 0}
# EconML takes probabilities from a classifier in the first, but labels in the second.
OUTCOME_MODELS = ("model_y", "model_regression", "model_Y")
NEED_REGRESSORS = ("models", "overall_model", "cate_models", "final_models", "model_final")


class Constructor(Part):
    """A class and its arguments, such as a model that an EconML estimator takes as a parameter."""

    estimator: Estimator = Field(description="Its class, such as `econml.dml.LinearDML`.")
    params: dict[str, Any] = Field(
        {},
        description="Arguments for that class. One that is itself an estimator is written "
        "`{estimator: lightgbm.LGBMRegressor, params: {...}}`.",
    )

    @field_validator("params")
    @classmethod
    def _find_estimators(cls, params: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        return {name: _parsed(value, info, name) for name, value in params.items()}

    def build(self, context: Context, defaults: Mapping[str, Any] | None = None) -> Any:
        """The unfitted object: seeded and on one thread, unless the user says otherwise."""
        if is_live(self.estimator):
            if self.params:
                raise SettingError("set these on the estimator itself.", "params")
            return copied(self.estimator, context)
        known = parameter_names(load_class(self.estimator))
        arguments = {name: value for name, value in (defaults or {}).items() if name in known}
        for name, value in self.params.items():
            if name not in known:
                message = unknown(f"{self.estimator} parameter", name, known)
                raise SettingError(message, "params", name)
            arguments[name] = _built(value, context, "params", name)
        try:
            return unfitted(load_class(self.estimator), arguments, context)
        except (AttributeError, TypeError, ValueError) as error:
            raise SettingError(f"can't make {self.estimator}: {error}", "params") from error


def _parsed(value: Any, info: ValidationInfo, *place: str | int) -> Any:
    if isinstance(value, list):
        return [_parsed(item, info, *place, i) for i, item in enumerate(value)]
    if isinstance(value, Mapping) and value.keys() & {"estimator", "kind"}:
        if "estimator" not in value:
            message = "write a model here as {estimator: lightgbm.LGBMRegressor, params: {...}}."
            raise SettingError(message, *place)
        try:
            return Constructor.model_validate(value, context=info.context)
        except ValidationError as error:
            first = error.errors()[0]
            cause = first.get("ctx", {}).get("error", first["msg"])
            inner = (*first["loc"], *getattr(cause, "place", ()))
            raise SettingError(str(cause), *place, *inner) from error
    return value


def _built(value: Any, context: Context, *place: str | int) -> Any:
    if isinstance(value, list):
        return [_built(item, context, *place, i) for i, item in enumerate(value)]
    with inside(*place):
        return value.build(context) if isinstance(value, Constructor) else value


class EconML(Constructor, Model):
    """An EconML estimator. Needs the `econml` extra."""

    needs_treatment: ClassVar[bool] = True
    predicts_outcomes: ClassVar[bool] = False

    def _classifies(self, name: str) -> list[bool]:
        """For each estimator given as this parameter, whether it is a classifier."""
        given = self.params.get(name)
        listed = given if isinstance(given, list) else [given]
        return [classifies(e.build(Context(1))) for e in listed if isinstance(e, Constructor)]

    def for_outcome(self, binary: bool, context: Context) -> Any:
        discrete = binary and all(all(self._classifies(name)) for name in OUTCOME_MODELS)
        return self.build(context, {**DEFAULTS, "discrete_outcome": discrete})

    def check(self, design: Design) -> None:
        cls = load_class(self.estimator)
        wanted = inspect.signature(cls.fit).parameters if hasattr(cls, "fit") else {}
        # The forests of econml.grf spell the outcome in lower case, and predict effects.
        if "T" not in wanted or not (hasattr(cls, "effect") or "y" in wanted):
            message = f"'{self.estimator}' doesn't estimate effects. Try econml.dml.LinearDML."
            raise SettingError(message, "estimator")
        for name in ("Z", "groups"):
            if name in wanted and wanted[name].default is inspect.Parameter.empty:
                message = f"'{self.estimator}' needs {name}, which a study doesn't have."
                raise SettingError(message, "estimator")
        self.build(Context(1), DEFAULTS)
        for name in NEED_REGRESSORS:
            if any(self._classifies(name)):
                message = f"EconML would use this classifier's labels. Give {name} a regressor."
                raise SettingError(message, "params", name)

    def check_target(self, target: Target) -> None:
        wanted = inspect.signature(load_class(self.estimator).fit).parameters
        if target.weighted and "sample_weight" not in wanted:
            raise SettingError(f"{self.estimator} {NO_WEIGHTS}", "estimator")

    def free_settings(self) -> list[Place]:
        return [*(("params", name) for name in self.params), ("estimator",)]

    def fit(self, rows: Rows, context: Context) -> EconMLFit:
        overlap = require_overlap(rows, context)
        estimator = self.for_outcome(rows.binary_outcome, context)
        wanted = inspect.signature(estimator.fit).parameters
        encoder = Encoder.learn(rows.covariates, drop_first=True)
        data = {
            "Y" if "Y" in wanted else "y": rows.outcome,
            "T": every_arm(rows).astype(np.int64),
            "X": _features(encoder, rows.covariates),
        }
        if rows.weights is not None:
            data["sample_weight"] = rows.weights
        if rows.clusters is not None and "groups" in wanted:
            data["groups"] = rows.clusters
        positional = [data.pop(name) for name in list(wanted)[:2]]
        estimator.fit(*positional, **data)
        return EconMLFit(estimator, encoder, overlap)


def _features(encoder: Encoder, covariates: pd.DataFrame) -> Any:
    return encoder.matrix(covariates) if encoder.features else None


@dataclass(frozen=True)
class EconMLFit(Fit):
    estimator: Any
    encoder: Encoder
    overlap: dict[str, float]

    def predict(self, covariates: pd.DataFrame, treatment: Arms | None = None) -> Predictions:
        method = getattr(self.estimator, "effect", None) or self.estimator.predict
        effect = np.ravel(method(_features(self.encoder, covariates)))
        return Predictions(effect=np.broadcast_to(effect, len(covariates)).astype(np.float64))

    def diagnostics(self) -> dict[str, float]:
        return self.overlap
