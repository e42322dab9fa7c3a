"""Finding and making classes that have scikit-learn's interface."""

import inspect
from collections.abc import Mapping
from typing import Any

lazy from sklearn import base
lazy from sklearn.base import ClassifierMixin

from bakeoff.errors import SettingError, unknown
from bakeoff.models.base import Context
from bakeoff.parts import Importable

# By the start of the path of a class.
DEFAULTS: dict[str, dict[str, Any]] = {
    # Left alone, these libraries take every core, print, or write to the working folder.
    "catboost.": {"thread_count": 1, "verbose": False, "allow_writing_files": False},
    "lightgbm.": {"n_jobs": 1, "verbose": -1, "deterministic": True, "force_col_wise": True},
    "xgboost.": {"n_jobs": 1},
    # At its own 1e-6, one covariate in the millions silently zeroes the other coefficients.
    "sklearn.linear_model._base.LinearRegression": {"tol": 1e-12},
}
# A default that can't be given together with any of these.
CONFLICTS = {
    "force_col_wise": {"force_row_wise"},
    "random_state": {"random_seed"},
    "verbose": {"silent", "logging_level"},
}


def load_class(path: Any) -> Any:
    """What an `estimator` setting names."""
    if not isinstance(path, str):
        return path if isinstance(path, type) else type(path)
    try:
        return Importable(path).load()
    except (AttributeError, ImportError, ValueError) as error:
        raise SettingError(_why_not_found(path, error), "estimator") from error


def parameter_names(cls: type) -> set[str]:
    """XGBoost lists them only in `get_params`, CatBoost in its signature, LightGBM in neither."""
    signature = inspect.signature(cls).parameters.values()
    names = {p.name for p in signature if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)}
    if len(names) < len(signature) and hasattr(cls, "get_params"):
        names |= set(cls().get_params())
        if cls.__module__.startswith("lightgbm."):
            # Not imported, or every estimator's cache key would hold LightGBM's version.
            main_names = Importable("bakeoff.models.lightgbm.parameters:main_names").load()
            # Only a main name is sure to override the class's own argument for the same thing.
            names |= {*main_names().values(), "verbose"}
    return names


def unfitted(cls: type, given: Mapping[str, Any], context: Context) -> Any:
    """An instance: seeded and on one thread, unless `given` says otherwise."""
    path = f"{cls.__module__}.{cls.__name__}"
    defaults = {k: v for at, own in DEFAULTS.items() if path.startswith(at) for k, v in own.items()}
    if "random_state" in parameter_names(cls):
        defaults["random_state"] = context.random_state("sklearn")
    kept = {k: v for k, v in defaults.items() if not CONFLICTS.get(k, set()) & given.keys()}
    return cls(**{**kept, **given})


def is_live(estimator: Any) -> bool:
    return not isinstance(estimator, str | type)


def copied(estimator: Any, context: Context) -> Any:
    """An unfitted copy of a live estimator: on one thread, and seeded unless it has a seed."""
    copy = base.clone(estimator, safe=False)
    is_nested = hasattr(copy, "get_params") and hasattr(copy, "set_params")
    changes = {}
    for name, value in (copy.get_params() if is_nested else vars(copy)).items():
        if name.rpartition("__")[2] == "random_state" and value is None:
            changes[name] = context.random_state("sklearn")
        elif name.rpartition("__")[2] == "n_jobs":
            changes[name] = 1
    if is_nested:
        return copy.set_params(**changes)
    vars(copy).update(changes)
    return copy


def gives_probabilities(estimator: Any) -> bool:
    return hasattr(estimator, "predict_proba")


def classifies(estimator: Any) -> bool:
    """scikit-learn's `is_classifier` fails on a class that doesn't derive from its own."""
    return isinstance(estimator, ClassifierMixin) or gives_probabilities(estimator)


def ignores_target(cls: type) -> bool:
    """Clusterers and the like have `fit` and `predict` too."""
    return issubclass(cls, base.ClusterMixin | base.DensityMixin | base.OutlierMixin)


def _why_not_found(path: str, error: Exception) -> str:
    parent, _, name = path.replace(":", ".").rpartition(".")
    try:
        choices = [found for found in dir(Importable(parent).load()) if not found.startswith("_")]
    except AttributeError, ImportError, ValueError:
        return f"can't import '{path}': {error}."
    return f"{parent}: {unknown('class', name, choices)}"
