"""Any estimator with scikit-learn's interface."""

from __future__ import annotations

import inspect
from abc import abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import Field

from bakeoff.data import Design, Floats, Rows
from bakeoff.errors import FitError, SettingError, unknown
from bakeoff.models.base import Context, Model, OutcomeFit
from bakeoff.models.encoding import Encoder
from bakeoff.parts import Importable, ImportPath

if TYPE_CHECKING:
    import pandas as pd

# Left alone, these libraries take every core, print, or write to the working folder.
WELL_BEHAVED: dict[str, dict[str, Any]] = {
    "catboost": {"thread_count": 1, "verbose": False, "allow_writing_files": False},
    "lightgbm": {"n_jobs": 1, "verbose": -1, "deterministic": True, "force_col_wise": True},
    "xgboost": {"n_jobs": 1},
}
# CatBoost refuses two names for one setting.
SYNONYMS = {"random_state": {"random_seed"}, "verbose": {"silent", "logging_level"}}


class EstimatorModel(Model):
    """A model that is fitted by a scikit-learn estimator."""

    @abstractmethod
    def estimator_class(self, binary: bool) -> type: ...

    @abstractmethod
    def parameters(self) -> dict[str, Any]: ...

    def scaling(self, features: Floats) -> tuple[Floats, Floats] | None:
        """What to subtract from each feature, and what to divide it by."""
        return None

    def build(self, binary: bool, context: Context) -> Any:
        """The unfitted estimator: seeded and on one thread, unless the user says otherwise."""
        cls, given = self.estimator_class(binary), self.parameters()
        defaults = dict(WELL_BEHAVED.get(cls.__module__.partition(".")[0], {}))
        if "random_state" in parameter_names(cls):
            defaults["random_state"] = context.random_state("sklearn")
        kept = {k: v for k, v in defaults.items() if not SYNONYMS.get(k, set()) & given.keys()}
        return cls(**{**kept, **given})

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
            estimator = self.build(binary, Context(1))
            if hasattr(estimator, "_parameter_constraints"):
                estimator._validate_params()
        except (TypeError, ValueError) as error:
            named = [name for name in self.parameters() if f"'{name}'" in str(error)]
            raise SettingError(str(error), *place, *named[:1]) from error

    def fit(self, rows: Rows, context: Context) -> SklearnFit:
        from sklearn import config_context
        from sklearn.utils.validation import has_fit_parameter

        encoder = Encoder.learn(rows.covariates)
        features = _with_treatment(encoder.matrix(rows.covariates), rows.treatment)
        scaling = self.scaling(features)
        estimator = _suited_to(rows, self.build(rows.binary_outcome, context), features.shape[1])
        weights = {} if rows.weights is None else {"sample_weight": rows.weights}
        if weights and not has_fit_parameter(estimator, "sample_weight"):
            name = type(estimator).__name__
            raise FitError(f"{name} takes no row weights, which this model needs. Use another.")
        target = rows.outcome.astype(int) if _gives_probabilities(estimator) else rows.outcome
        # `check` has validated the parameters; a forest would do so again for every tree.
        with config_context(skip_parameter_validation=True):
            estimator.fit(_scaled(features, scaling), target, **weights)
        has_treatment = rows.treatment is not None
        return SklearnFit(estimator, encoder, scaling, rows.binary_outcome, has_treatment)


class Sklearn(EstimatorModel):
    """Any regressor or classifier with scikit-learn's interface, such as XGBoost or CatBoost."""

    estimator: ImportPath = Field(description="Its class, such as `sklearn.linear_model.Ridge`.")
    params: dict[str, Any] = Field({}, description="Arguments for that class.")
    standardise: bool = Field(
        False, description="Scale each feature to mean 0 and SD 1 on the training rows."
    )

    def estimator_class(self, binary: bool) -> type:
        found: type = Importable(self.estimator).load()
        return found

    def parameters(self) -> dict[str, Any]:
        return self.params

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
        self.check_parameters(design.binary_outcome, "params")
        # With a treatment, this may be a propensity model, whatever the outcome is.
        never_binary = not design.binary_outcome and design.treatment is None
        if never_binary and _classifies(self.build(False, Context(1))):
            message = f"this is a classifier, but '{design.outcome}' isn't binary. Use a regressor."
            raise SettingError(message, "estimator")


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
        if _gives_probabilities(self.estimator):
            return np.asarray(self.estimator.predict_proba(features)[:, 1], np.float64)
        values = np.asarray(self.estimator.predict(features), np.float64).ravel()
        return values.clip(0, 1) if self.binary else values


def load_class(path: str) -> Any:
    """What an `estimator` setting names."""
    try:
        return Importable(path).load()
    except (AttributeError, ImportError, ValueError) as error:
        raise SettingError(_why_not_found(path, error), "estimator") from error


def parameter_names(cls: type) -> set[str]:
    """XGBoost lists its parameters only in `get_params`, and CatBoost only in its signature."""
    signature = inspect.signature(cls).parameters.values()
    names = {p.name for p in signature if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)}
    takes_more = len(names) < len(signature) and hasattr(cls, "get_params")
    return names | set(cls().get_params() if takes_more else ())


def _gives_probabilities(estimator: Any) -> bool:
    return hasattr(estimator, "predict_proba")


def _classifies(estimator: Any) -> bool:
    from sklearn.base import ClassifierMixin

    return isinstance(estimator, ClassifierMixin) or _gives_probabilities(estimator)


def _suited_to(rows: Rows, estimator: Any, n_features: int) -> Any:
    from sklearn.dummy import DummyRegressor

    classifies = _classifies(estimator)
    if classifies and not rows.binary_outcome:
        name = type(estimator).__name__
        raise FitError(f"{name} is a classifier, but its target isn't binary. Use a regressor.")
    if n_features == 0 or np.ptp(rows.outcome) == 0:
        return DummyRegressor()
    if classifies and not _gives_probabilities(estimator):
        from sklearn.calibration import CalibratedClassifierCV

        return CalibratedClassifierCV(estimator, ensemble=False)
    return estimator


def _with_treatment(features: Floats, treatment: Any) -> Floats:
    if treatment is None:
        return features
    return np.column_stack([features, np.broadcast_to(treatment, len(features))])


def _scaled(features: Floats, scaling: tuple[Floats, Floats] | None) -> Floats:
    return features if scaling is None else (features - scaling[0]) / scaling[1]


def _why_not_found(path: str, error: Exception) -> str:
    parent, _, name = path.replace(":", ".").rpartition(".")
    try:
        choices = [found for found in dir(Importable(parent).load()) if not found.startswith("_")]
    except (AttributeError, ImportError, ValueError):
        return f"can't import '{path}': {error}."
    return f"{parent}: {unknown('class', name, choices)}"
