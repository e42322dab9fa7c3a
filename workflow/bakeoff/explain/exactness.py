"""Telling from its settings, before any fit, whether a model can be explained exactly."""

from bakeoff.core.design import Design
from bakeoff.errors import SettingError
from bakeoff.explain.settings import MAX_ENUMERATED, ExplainSettings
from bakeoff.models.base import Model
from bakeoff.models.compose.features import Engineered
from bakeoff.models.compose.stack import Stack
from bakeoff.models.compose.tuning import Tuned
from bakeoff.models.learners.meta import CrossFittedLearner
from bakeoff.models.learners.s_learner import SLearner
from bakeoff.models.learners.t_learner import TLearner
from bakeoff.models.libraries.ensembles import GradientBoosting, RandomForest
from bakeoff.models.libraries.sklearn import Sklearn
from bakeoff.models.lightgbm.model import LightGBM
from bakeoff.models.lightgbm.parameters import NOT_NEGATIVE

AVERAGED = ("DecisionTree", "ExtraTrees", "RandomForest")
LEAST_SQUARES = ("LinearRegression", "Ridge", "RidgeCV")


def check_exact(settings: ExplainSettings, model: Model, design: Design) -> None:
    """Refuse `algorithm: exact` where it would take too many coalitions."""
    by_arm = settings.output == "outcome" and design.treatment is not None
    if settings.algorithm != "exact" or (by_arm and not model.predicts_outcomes):
        return
    n_features = len(model.columns(design))
    if settings.features == "terms" and isinstance(model, Engineered):
        n_terms = model.n_terms(design)
        n_features, model = min(n_terms, model.select.k if model.select else n_terms), model.base
    # A T-learner's outcome is one model's or the other's, according to a feature.
    switches = by_arm and any(isinstance(part, TLearner) for part in model.walk())
    n_features += by_arm
    if n_features > MAX_ENUMERATED and (switches or not sums_trees(model, design.binary_outcome)):
        raise SettingError(
            f"exact values need a sum of trees or at most {MAX_ENUMERATED} features, and this "
            f"model has {n_features}. Use `auto`, with a smaller `error` if need be.",
            "algorithm",
        )


def sums_trees(model: Model, binary: bool) -> bool:
    """Whether `structure` will read this model's fit as a sum of trees."""
    match model:
        case RandomForest():
            return True
        case GradientBoosting():
            return not binary and model.parameters().get("init") is None
        case LightGBM():
            curved = any(map(model.parameters().get, ("linear_tree", "reg_sqrt")))
            return not curved and model.objective(binary) not in {"binary", *NOT_NEGATIVE}
        case Sklearn():
            name = _sklearn_name(model)
            start = model.params.get("init", getattr(model.estimator, "init", None))
            boosted = name == "GradientBoostingRegressor" and start is None
            return name.startswith(AVERAGED) or (boosted and not binary)
        case Stack(meta=meta):
            name = _sklearn_name(meta) if isinstance(meta, Sklearn) and not meta.standardise else ""
            linear = meta is None or name in LEAST_SQUARES
            return linear and not binary and all(sums_trees(base, binary) for base in model.bases)
        case Tuned():
            return all(sums_trees(variant, binary) for _, variant in model.variants())
        case Engineered():
            return not model.interactions and sums_trees(model.base, binary)
        case SLearner() | TLearner():
            return sums_trees(model.base, binary)
        case CrossFittedLearner():
            # An effect on a binary outcome is clipped.
            return not binary and sums_trees(model.effect_model or model.base, False)
    return False


def _sklearn_name(model: Sklearn) -> str:
    cls = model.estimator_class(binary=False)
    return str(cls.__name__) if cls.__module__.startswith("sklearn.") else ""
