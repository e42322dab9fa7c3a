"""Reading the trees inside a fit. Any fit that isn't recognised here is explained by running it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn import ensemble, linear_model, tree

from bakeoff.core.fit import Fit, OutcomeFit, Predictions
from bakeoff.core.rows import Arms, Floats
from bakeoff.explain.forest import Forest, LightGBMForest, SklearnForest
from bakeoff.explain.outputs import BlackBox, Combined, Linked, Output, Sum, TreeOutput
from bakeoff.models.compose.features import EngineeredFit
from bakeoff.models.compose.stack import StackFit, outcome_in
from bakeoff.models.compose.tuning import TunedFit
from bakeoff.models.learners.meta import EffectRegression, MetaFit
from bakeoff.models.learners.t_learner import ArmModels
from bakeoff.models.libraries.sklearn import SklearnFit
from bakeoff.models.lightgbm.model import LightGBMFit
from bakeoff.models.pairs import FitByOffer
from bakeoff.models.precision import Shifted
from bakeoff.numerics import expit

# Past this, running the trees on each mixture is faster than reading every leaf.
MAX_LEAVES = 100_000

SINGLE_TREES = (tree.DecisionTreeClassifier, tree.DecisionTreeRegressor)
AVERAGED_TREES = (
    ensemble.ExtraTreesClassifier,
    ensemble.ExtraTreesRegressor,
    ensemble.RandomForestClassifier,
    ensemble.RandomForestRegressor,
)
BOOSTED_TREES = (ensemble.GradientBoostingClassifier, ensemble.GradientBoostingRegressor)
LEAST_SQUARES = (linear_model.LinearRegression, linear_model.Ridge, linear_model.RidgeCV)
LIGHTGBM_LINKS: dict[str, Callable[[Floats], Floats] | None] = {
    **dict.fromkeys(("regression", "regression_l1", "huber", "fair", "quantile", "mape")),
    **dict.fromkeys(("binary sigmoid:1", "cross_entropy"), expit),
    **dict.fromkeys(("poisson", "gamma", "tweedie"), np.exp),
}

type Arm = int | str | None
"""The treatment at which an outcome is taken: a fixed arm, a column of the table, or none."""


@dataclass(frozen=True)
class OneOffer(Fit):
    fit: Fit
    offer: int

    def predict(self, covariates: pd.DataFrame, treatment: Arms | None = None) -> Predictions:
        effects = self.fit.predict(covariates).effect
        return Predictions(effect=None if effects is None else effects[:, self.offer - 1])


def of_offer(fit: Fit, offer: int) -> Fit:
    """The part of a fit that gives the effect of one of several offers."""
    match fit:
        case MetaFit():
            return of_offer(fit.learned.effects, offer)
        case FitByOffer():
            return fit.fits[offer - 1]
    return OneOffer(fit, offer)


def run_outcome(fit: Fit, arm: Arm = None) -> Output:
    """The fit's expected outcome, as a black box."""
    return BlackBox(lambda table: outcome_in(fit, table, _treatment(table, arm)))


def run_effect(fit: Fit) -> Output:
    return BlackBox(lambda table: np.asarray(fit.predict(table).effect))


def outcome(fit: Fit, arm: Arm = None) -> Output:
    """The fit's expected outcome, with as much of its structure as can be read."""
    match fit:
        case TunedFit():
            return outcome(fit.inner, arm)
        case EngineeredFit() if _has_no_products(fit):
            return outcome(fit.inner, arm)
        case Shifted():
            return Sum.of([outcome(fit.inner, arm)], [1], fit.offset)
        case MetaFit():
            return outcome(fit.learned.effects, arm)
        case ArmModels() if isinstance(arm, int):
            return outcome(fit.fits[arm])
        case StackFit():
            return _stack(fit, arm)
        case SklearnFit():
            return _sklearn(fit, arm)
        case LightGBMFit():
            return _lightgbm(fit, arm)
    return run_outcome(fit, arm)


def effect(fit: Fit) -> Output:
    """The fit's estimated effect, with as much of its structure as can be read."""
    match fit:
        case TunedFit():
            return effect(fit.inner)
        case EngineeredFit() if _has_no_products(fit):
            return effect(fit.inner)
        case MetaFit():
            return effect(fit.learned.effects)
        case EffectRegression():
            total = outcome(fit.regression)
            return _clipped(total, -1) if fit.binary_outcome else total
        case OneOffer(OutcomeFit() as whole, offer):
            return Sum.of([outcome(whole, offer), outcome(whole, 0)], [1, -1])
        case OutcomeFit():
            return Sum.of([outcome(fit, 1), outcome(fit, 0)], [1, -1])
    return run_effect(fit)


def _treatment(table: pd.DataFrame, arm: Arm) -> int | Arms | None:
    return table[arm].to_numpy(np.int8) if isinstance(arm, str) else arm


def _clipped(output: Output, lowest: float) -> Output:
    return Linked.of(output, lambda values: values.clip(lowest, 1))


def _has_no_products(fit: EngineeredFit) -> bool:
    """A split on a product depends on two players at once, so it can't be read as a rule."""
    return all(len(term) == 1 for term in fit.terms)


def _stack(fit: StackFit, arm: Arm) -> Output:
    bases, meta = [outcome(base, arm) for base in fit.bases], fit.meta
    if isinstance(meta, SklearnFit) and meta.scaling is None:
        kind = type(meta.estimator)
        if kind is linear_model.LogisticRegression:
            return Linked.of(_linear(meta.estimator, bases), expit)
        if kind in LEAST_SQUARES and not meta.binary:
            return _linear(meta.estimator, bases)
    return Combined(bases, fit.combine)


def _linear(estimator: Any, parts: Sequence[Output]) -> Output:
    return Sum.of(parts, estimator.coef_.ravel().tolist(), np.ravel(estimator.intercept_)[0])


def _sklearn(fit: SklearnFit, arm: Arm) -> Output:
    estimator, kind = fit.estimator, type(fit.estimator)
    boosted = kind in BOOSTED_TREES and estimator.init is None
    if kind in SINGLE_TREES:
        members, scale = [estimator], 1.0
    elif kind in AVERAGED_TREES:
        members, scale = estimator.estimators_, 1 / len(estimator.estimators_)
    elif boosted:
        members, scale = estimator.estimators_[:, 0], estimator.learning_rate
    else:
        return run_outcome(fit, arm)
    if sum(member.tree_.n_leaves for member in members) > MAX_LEAVES:
        return run_outcome(fit, arm)
    forest = SklearnForest.read(members, scale)
    total = _trees(forest, fit.matrix, [name for name, _ in fit.encoder.features], arm)
    if not boosted:
        return total

    classifies = kind is ensemble.GradientBoostingClassifier
    anywhere = np.zeros((1, estimator.n_features_in_))
    raw = estimator.decision_function(anywhere) if classifies else estimator.predict(anywhere)
    total = Sum.of([total], [1], (raw - forest.predict(anywhere))[0])
    if classifies:
        steepness = 2 if estimator.loss == "exponential" else 1
        return Linked.of(total, lambda score: expit(steepness * score))
    return _clipped(total, 0) if fit.binary else total


def _lightgbm(fit: LightGBMFit, arm: Arm) -> Output:
    dump = fit.booster.dump_model()
    too_large = sum(tree["num_leaves"] for tree in dump["tree_info"]) > MAX_LEAVES
    has_slopes = fit.booster.params.get("linear_tree")
    if too_large or has_slopes or dump.get("objective") not in LIGHTGBM_LINKS:
        return run_outcome(fit, arm)
    total = _trees(LightGBMForest.read(dump), fit.layout.matrix, fit.layout.columns, arm)
    link = LIGHTGBM_LINKS[dump["objective"]]
    return total if link is None else Linked.of(total, link)


def _trees(
    forest: Forest, matrix: Callable[[pd.DataFrame, Any], Floats], columns: Sequence[str], arm: Arm
) -> Output:
    treatment = [] if arm is None else [arm if isinstance(arm, str) else None]
    return TreeOutput(
        forest, lambda rows: matrix(rows, _treatment(rows, arm)), [*columns, *treatment]
    )
