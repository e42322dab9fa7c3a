"""Any estimator with scikit-learn's interface."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import Field
lazy import pandas as pd
lazy from sklearn.calibration import CalibratedClassifierCV
lazy from sklearn.dummy import DummyRegressor
lazy from sklearn.utils.validation import has_fit_parameter

from bakeoff.core.design import Design
from bakeoff.core.fit import OutcomeFit
from bakeoff.core.rows import Floats, Rows
from bakeoff.errors import FitError, Place, SettingError, unknown
from bakeoff.models.base import Context, Model, Target
from bakeoff.models.encoding import Encoder
from bakeoff.models.libraries.classes import (
    classifies,
    copied,
    gives_probabilities,
    ignores_target,
    is_live,
    load_class,
    parameter_names,
    unfitted,
)
from bakeoff.parts import Estimator

CALIBRATION_FOLDS = 5


class EstimatorModel(Model):
    """A model that is fitted by a scikit-learn estimator."""

    @abstractmethod
    def estimator_class(self, binary: bool) -> Any: ...

    @abstractmethod
    def parameters(self) -> dict[str, Any]: ...

    @abstractmethod
    def scaling(self, features: Floats) -> tuple[Floats, Floats] | None:
        """What to subtract from each feature and what to divide it by, if anything."""

    def build(self, binary: bool, context: Context) -> Any:
        return unfitted(self.estimator_class(binary), self.parameters(), context)

    def check_parameters(self, binary: bool, *place: str) -> None:
        cls = self.estimator_class(binary)
        try:
            known = parameter_names(cls)
        except TypeError as error:
            raise SettingError(f"can't make a {cls.__name__}: {error}") from error
        for name in self.parameters():
            if name not in known:
                choices = [*known, "covariates", "tune", "interactions", "select"]
                message = unknown(f"{cls.__name__} parameter", name, known if place else choices)
                raise SettingError(message, *place, name)
        try:
            self.build(binary, Context(1))
        except (TypeError, ValueError) as error:
            raise SettingError(f"can't make a {cls.__name__}: {error}", *place) from error

    def fit(self, rows: Rows, context: Context) -> OutcomeFit:
        encoder = Encoder.learn(rows.covariates)
        features = _with_treatment(encoder.matrix(rows.covariates), rows.treatment)
        scaling = self.scaling(features)
        estimator = self.build(rows.binary_outcome, context)
        target = Target("its target", rows.binary_outcome, weighted=rows.weights is not None)
        if problem := _why_unsuited(estimator, target):
            raise FitError(problem)
        estimator = _adapted_to(rows, estimator, features.shape[1])
        weights = {} if rows.weights is None else {"sample_weight": rows.weights}
        labels = rows.outcome.astype(int) if gives_probabilities(estimator) else rows.outcome
        estimator.fit(_scaled(features, scaling), labels, **weights)
        has_treatment = rows.treatment is not None
        return SklearnFit(estimator, encoder, scaling, rows.binary_outcome, has_treatment)


class Sklearn(EstimatorModel):
    """Any regressor or classifier with scikit-learn's interface, such as XGBoost or CatBoost."""

    estimator: Estimator = Field(description="Its class, such as `sklearn.linear_model.Ridge`.")
    params: dict[str, Any] = Field({}, description="Arguments for that class.")
    standardise: bool = Field(
        False, description="Scale each feature to mean 0 and SD 1 on the training rows."
    )

    def estimator_class(self, binary: bool) -> Any:
        return load_class(self.estimator)

    def parameters(self) -> dict[str, Any]:
        return self.params

    def build(self, binary: bool, context: Context) -> Any:
        if is_live(self.estimator):
            return copied(self.estimator, context)
        return super().build(binary, context)

    def scaling(self, features: Floats) -> tuple[Floats, Floats] | None:
        if not self.standardise:
            return None
        varies = np.ptp(features, axis=0) > 0
        return features.mean(axis=0), np.where(varies, features.std(axis=0), 1.0)

    def check(self, design: Design) -> None:
        cls = load_class(self.estimator)
        if not (isinstance(cls, type) and hasattr(cls, "fit") and hasattr(cls, "predict")):
            message = f"'{self.estimator}' must be a class with fit and predict methods."
            raise SettingError(message, "estimator")
        if ignores_target(cls):
            message = f"{cls.__name__} ignores the outcome. Use a regressor or a classifier."
            raise SettingError(message, "estimator")
        if not is_live(self.estimator):
            self.check_parameters(design.binary_outcome, "params")
        elif self.params:
            raise SettingError("set these on the estimator itself.", "params")

    def free_settings(self) -> list[Place]:
        return [*(("params", name) for name in self.params), ("estimator",)]

    def check_target(self, target: Target) -> None:
        if problem := _why_unsuited(self.build(target.binary, Context(1)), target):
            raise SettingError(problem, "estimator")


@dataclass(frozen=True)
class SklearnFit(OutcomeFit):
    estimator: Any
    encoder: Encoder
    scaling: tuple[Floats, Floats] | None
    binary: bool
    has_treatment: bool

    def matrix(self, covariates: pd.DataFrame, treatment: Any = None) -> Floats:
        """The estimator's features: the encoded covariates, then the treatment."""
        return _scaled(_with_treatment(self.encoder.matrix(covariates), treatment), self.scaling)

    def expected(self, covariates: pd.DataFrame, arm: int | None) -> Floats:
        if not len(covariates):
            return np.empty(0)
        features = self.matrix(covariates, arm)
        if gives_probabilities(self.estimator):
            return np.asarray(self.estimator.predict_proba(features)[:, 1], np.float64)
        values = np.asarray(self.estimator.predict(features), np.float64).ravel()
        return values.clip(0, 1) if self.binary else values


def _why_unsuited(estimator: Any, target: Target) -> str | None:
    name = type(estimator).__name__
    if classifies(estimator) and not target.binary:
        return f"{name} is a classifier, but {target.name} isn't binary. Use a regressor."
    if target.weighted and not has_fit_parameter(estimator, "sample_weight"):
        return f"{name} takes no row weights, which this model needs. Use another."
    return None


def _adapted_to(rows: Rows, estimator: Any, n_features: int) -> Any:
    """Calibrates a classifier without probabilities; predicts the mean if nothing varies."""
    if n_features == 0 or np.ptp(rows.outcome) == 0:
        return DummyRegressor()
    if classifies(estimator) and not gives_probabilities(estimator):
        rarer = int(np.bincount(rows.outcome.astype(int)).min())
        if rarer == 1:
            raise FitError("one row of a class is too few to calibrate this classifier by")
        return CalibratedClassifierCV(estimator, cv=min(CALIBRATION_FOLDS, rarer), ensemble=False)
    return estimator


def _with_treatment(features: Floats, treatment: Any) -> Floats:
    if treatment is None:
        return features
    return np.column_stack([features, np.broadcast_to(treatment, len(features))])


def _scaled(features: Floats, scaling: tuple[Floats, Floats] | None) -> Floats:
    return features if scaling is None else (features - scaling[0]) / scaling[1]
