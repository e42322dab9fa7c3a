"""Small models and tables for the tests of stacks and explanations."""

import itertools
import math

import numpy as np
import pandas as pd
from pydantic import TypeAdapter
from sklearn.linear_model import RidgeClassifier

from bakeoff.core.rows import Rows
from bakeoff.explain.run import explain
from bakeoff.explain.settings import ExplainSettings
from bakeoff.models.base import AnyModel, Context

MODELS = TypeAdapter(AnyModel)
FOREST = {"kind": "random_forest", "n_estimators": 6, "max_depth": 5}
BOOSTING = {"kind": "gradient_boosting", "n_estimators": 10, "learning_rate": 0.5}
LIGHTGBM = {"kind": "lightgbm", "num_iterations": 10, "learning_rate": 0.4, "num_leaves": 8}
RIDGE = {"kind": "sklearn", "estimator": "sklearn.linear_model.Ridge"}


class Unweighted(RidgeClassifier):
    def fit(self, features, target):
        return super().fit(features, target)


def trained(settings, rows, seed=1):
    return MODELS.validate_python(settings).train(rows, Context(seed))


def table(n, width, seed=0):
    values = np.random.default_rng(seed).normal(size=(n, width))
    return pd.DataFrame(values, columns=[f"x{i:03}" for i in range(width)])


def world(n=300, width=6, binary=False, treated=False, messy=False, seed=0):
    """Rows with a three-way interaction; if `messy`, with gaps, zeros and a category too."""
    rng, covariates = np.random.default_rng([seed, 1]), table(n, width, seed)
    x = covariates.to_numpy(copy=True).T
    signal = x[0] + 2 * (x[1] > 0) * (x[2] > 0) * x[3] + 0.4 * x[4:].sum(axis=0)
    if messy:
        group = rng.integers(5, size=n)
        gap = rng.random(n) < 0.2
        signal += 1.5 * np.isin(group, [1, 3]) - 1.5 * gap
        covariates.loc[gap, "x000"] = np.nan
        covariates.loc[rng.random(n) < 0.2, "x001"] = 0.0
        codes = np.where(rng.random(n) < 0.1, -1, group)
        covariates[covariates.columns[-1]] = pd.Categorical.from_codes(codes, list("abcde"))
    treatment = rng.integers(2, size=n).astype(np.int8) if treated else None
    if treated:
        signal += treatment * (1 + 2 * x[1])
    outcome = signal + 0.3 * rng.normal(size=n)
    return Rows(covariates, (outcome > 0) * 1.0 if binary else outcome, binary, treatment, "z")


def explained(fit, background, rows, seed=1, **settings):
    asked = ExplainSettings(background=len(background), rows=len(rows), **settings)
    (found,) = explain(asked, [(fit, background, rows)], Context(seed))
    return found


def by_definition(function, background, rows):
    """Shapley values straight from their formula, sharing no code with the explainer."""
    names = list(rows.columns)
    subsets = [s for size in range(len(names) + 1) for s in itertools.combinations(names, size)]
    both = pd.concat([rows, background], ignore_index=True)
    ours = np.repeat(np.arange(len(rows)), len(background))
    theirs = len(rows) + np.tile(np.arange(len(background)), len(rows))
    mixtures = {
        name: both[name].array[np.concatenate([ours if name in s else theirs for s in subsets])]
        for name in names
    }
    means = function(pd.DataFrame(mixtures)).reshape(len(subsets), len(rows), -1).mean(axis=2)
    worth = dict(zip(map(frozenset, subsets), means, strict=True))
    values = np.zeros((len(rows), len(names)))
    for subset, (i, name) in itertools.product(worth, enumerate(names)):
        if name not in subset:
            ways = math.factorial(len(subset)) * math.factorial(len(names) - len(subset) - 1)
            gain = worth[subset | {name}] - worth[subset]
            values[:, i] += ways / math.factorial(len(names)) * gain
    return values


def relative_error(values, truth):
    return np.abs(values - truth).sum() / np.abs(truth).sum()
