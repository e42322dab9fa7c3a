"""The explainer against shap's PermutationExplainer

Both explain a stack's probability against the same 50 background rows. Errors are relative L1
errors on a few rows, against a far longer run of Bakeoff's sampler, which the tests compare with
enumeration. shap's error falls with the square root of its time, so its time at Bakeoff's error is
its measured time times the squared ratio of the errors. Bakeoff shares work between rows, so it is
timed both on a batch and on those few rows alone. Times are CPU times on one thread. The explainer
was tuned on the first stack and profiled on the second; the last two played no part in its design.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import shap
from measuring import print_table
from pydantic import TypeAdapter
from sklearn.datasets import make_classification
from threadpoolctl import threadpool_limits

from bakeoff.core.crossfit import fold_labels
from bakeoff.core.rows import Rows
from bakeoff.explain.run import explain
from bakeoff.explain.settings import ExplainSettings
from bakeoff.models.base import AnyModel, Context
from bakeoff.models.compose.features import EngineeredFit
from bakeoff.models.lightgbm.model import LightGBMFit
from bakeoff.scenarios.dataset import Dataset


@dataclass
class Trial:
    name: str
    rows: Callable[[], Rows]
    model: dict[str, Any]
    timed_rows: int
    compared_rows: int
    permutations: int


def bundled(name, positive=None):
    return lambda: Dataset(dataset=name, positive=positive).prepare().rows


def synthetic():
    x, y = make_classification(3000, 40, n_informative=12, n_redundant=8, random_state=0)
    return Rows(pd.DataFrame(x, columns=[f"x{i:02}" for i in range(40)]), y.astype(float), True)


def standardised(estimator):
    return {"kind": "sklearn", "estimator": f"sklearn.{estimator}", "standardise": True}


PUBLISHED = [
    {"kind": "random_forest", "max_depth": 8, "min_samples_leaf": 5},
    {"kind": "gradient_boosting", "max_depth": 3, "learning_rate": 0.2},
]
TRIALS = [
    Trial(
        "breast cancer: forest + boosting, 30 terms",
        bundled("breast_cancer"),
        {"bases": PUBLISHED, "interactions": True, "select": 30},
        timed_rows=114,
        compared_rows=5,
        permutations=256,
    ),
    Trial(
        "digits: forest + boosting + LightGBM, 64 pixels",
        bundled("digits", "8"),
        {"bases": ["random_forest", "gradient_boosting", "lightgbm"], "folds": 2},
        timed_rows=50,
        compared_rows=3,
        permutations=24,
    ),
    Trial(
        "synthetic: 200-tree forest + 200-tree LightGBM, 40 features, 3,000 rows",
        synthetic,
        {
            "bases": [
                {"kind": "random_forest", "n_estimators": 200, "max_depth": 6},
                {"kind": "lightgbm", "num_iterations": 200, "num_leaves": 16},
            ],
            "method": "blend",
        },
        timed_rows=40,
        compared_rows=3,
        permutations=24,
    ),
    Trial(
        "breast cancer: logistic + LDA + naive Bayes (no trees)",
        bundled("breast_cancer"),
        {
            "bases": [
                standardised("linear_model.LogisticRegression"),
                standardised("discriminant_analysis.LinearDiscriminantAnalysis"),
                standardised("naive_bayes.GaussianNB"),
            ]
        },
        timed_rows=50,
        compared_rows=3,
        permutations=128,
    ),
]


def timed(function, *arguments, **options):
    start = time.process_time()
    return function(*arguments, **options), time.process_time() - start


def on_arrays(stack):
    """The stack by its libraries' own calls, so that shap pays none of Bakeoff's overhead."""

    def chance(fit, x):
        if isinstance(fit, LightGBMFit):
            return fit.booster.predict(x, num_threads=1)
        scaled = x if fit.scaling is None else (x - fit.scaling[0]) / fit.scaling[1]
        return fit.estimator.predict_proba(scaled)[:, 1]

    return lambda x: chance(stack.meta, np.column_stack([chance(b, x) for b in stack.bases]))


def measure(trial):
    everyone, rng = trial.rows(), np.random.default_rng(1)
    held_out = fold_labels(everyone, 5, rng) == 0
    training, test = everyone.take(~held_out), everyone.take(held_out)
    model = TypeAdapter(AnyModel).validate_python({"kind": "stack", **trial.model})
    fit = model.train(training, Context(1))
    if isinstance(fit, EngineeredFit):
        fit, training, test = fit.inner, fit.as_terms(training), fit.as_terms(test)
    background = training.take(rng.permutation(len(training))[:50])
    rows = test.take(rng.permutation(len(test))[: trial.timed_rows])
    few = rows.take(np.arange(trial.compared_rows))

    def bakeoff(these, seed, error=0.05):
        (found,) = explain(ExplainSettings(error=error), [(fit, background, these)], Context(seed))
        return found.values["shapley"]

    reference = bakeoff(few, seed=1, error=0.0125)
    ours, our_time = timed(bakeoff, rows, seed=2)
    _, few_time = timed(bakeoff, few, seed=3)

    x, masker = (
        few.covariates.to_numpy(),
        shap.maskers.Independent(background.covariates.to_numpy()),
    )
    peer, each = shap.PermutationExplainer(on_arrays(fit), masker, seed=1), 2 * x.shape[1] + 1
    peer(x[:1], max_evals=each, silent=True)  # Compiles shap's kernels, off the clock.
    theirs, their_time = timed(peer, x, max_evals=trial.permutations * each, silent=True)

    our_error, their_error = (
        np.abs(values[: len(few)] - reference).sum() / np.abs(reference).sum()
        for values in (ours, theirs.values)
    )
    ms, their_ms = 1000 * our_time / len(rows), 1000 * their_time / len(few)
    equal_ms = their_ms * (their_error / our_error) ** 2
    return [
        trial.name,
        f"{our_error:.1%}",
        f"{ms:.1f} ({len(rows)} rows)",
        f"{their_error:.1%} ({trial.permutations})",
        f"{their_ms:,.0f}",
        f"{equal_ms / ms:,.0f}×",
        f"{equal_ms * len(few) / (1000 * few_time):,.0f}× ({len(few)} rows)",
    ]


def main():
    header = ["stack", "Bakeoff's error", "its ms a row", "shap's error (permutations)"]
    header += ["its ms a row", "speed-up at equal error", "the same, for a few rows alone"]
    with threadpool_limits(1):
        print_table(header, [measure(trial) for trial in TRIALS])


if __name__ == "__main__":
    main()
