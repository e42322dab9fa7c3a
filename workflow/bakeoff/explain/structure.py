"""Reading the trees inside a fit. Any fit that isn't recognised here is explained by running it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import singledispatch
from typing import Any

import numpy as np
import pandas as pd
from sklearn import ensemble, linear_model, tree

from bakeoff.core.fit import Fit, OutcomeFit
from bakeoff.core.rows import Arms, Floats
from bakeoff.explain.forest import Forest, LightGBMForest, SklearnForest
from bakeoff.explain.outputs import Combined, Linked, Opaque, Output, Sum, TreeOutput
from bakeoff.models.compose.features import EngineeredFit
from bakeoff.models.compose.stack import StackFit, outcome_in
from bakeoff.models.compose.tuning import TunedFit
from bakeoff.models.learners.meta import EffectRegression, MetaFit
from bakeoff.models.learners.t_learner import ArmModels
from bakeoff.models.libraries.sklearn import SklearnFit
from bakeoff.models.lightgbm.model import LightGBMFit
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


@dataclass(frozen=True)
class Arm:
    """The treatment at which an outcome is taken: none, a fixed arm, or a column of the table."""

    fixed: int | None = None
    column: str | None = None

    def of(self, table: pd.DataFrame) -> int | Arms | None:
        return self.fixed if self.column is None else table[self.column].to_numpy(np.int8)

    @property
    def owners(self) -> list[str | None]:
        return [] if self == Arm() else [self.column]


def run_outcome(fit: Fit, arm: Arm) -> Output:
    return Opaque(lambda table: outcome_in(fit, table, arm.of(table)))


def run_effect(fit: Fit) -> Output:
    return Opaque(lambda table: np.asarray(fit.predict(table).effect))


@singledispatch
def outcome(fit: Fit, arm: Arm) -> Output:
    """The fit's expected outcome, with as much of its structure as can be read."""
    return run_outcome(fit, arm)


@singledispatch
def effect(fit: Fit) -> Output:
    return run_effect(fit)


@effect.register
def _difference_of_arms(fit: OutcomeFit) -> Output:
    return Sum.of([outcome(fit, Arm(1)), outcome(fit, Arm(0))], [1, -1])


@outcome.register
def _tuned(fit: TunedFit, arm: Arm) -> Output:
    return outcome(fit.inner, arm)


@effect.register
def _tuned_effect(fit: TunedFit) -> Output:
    return effect(fit.inner)


@outcome.register
def _shifted(fit: Shifted, arm: Arm) -> Output:
    return Sum.of([outcome(fit.inner, arm)], [1], fit.offset)


@outcome.register
def _learner(fit: MetaFit, arm: Arm) -> Output:
    return outcome(fit.learned.effects, arm)


@effect.register
def _learner_effect(fit: MetaFit) -> Output:
    return effect(fit.learned.effects)


@outcome.register
def _one_model_an_arm(fit: ArmModels, arm: Arm) -> Output:
    return run_outcome(fit, arm) if arm.fixed is None else outcome(fit.fits[arm.fixed], Arm())


@effect.register
def _regressed_effect(fit: EffectRegression) -> Output:
    total = outcome(fit.regression, Arm())
    return _clipped(total, -1) if fit.binary_outcome else total


def _clipped(output: Output, lowest: float) -> Output:
    return Linked.of(output, lambda values: values.clip(lowest, 1))


def only_selects(fit: EngineeredFit) -> bool:
    """A split on a product depends on two players at once, so it can't be read as a rule."""
    return all(len(term) == 1 for term in fit.terms)


@outcome.register
def _engineered(fit: EngineeredFit, arm: Arm) -> Output:
    return outcome(fit.inner, arm) if only_selects(fit) else run_outcome(fit, arm)


@effect.register
def _engineered_effect(fit: EngineeredFit) -> Output:
    return effect(fit.inner) if only_selects(fit) else run_effect(fit)


@outcome.register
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


@outcome.register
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


@outcome.register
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
    return TreeOutput(forest, lambda table: matrix(table, arm.of(table)), [*columns, *arm.owners])
