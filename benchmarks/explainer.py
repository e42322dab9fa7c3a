"""The explainer against shap's PermutationExplainer, at equal error.

Both explain a stack's probability against the same 50 background rows. Errors are measured on a
few rows, against a far longer run of Bakeoff's sampler (which the tests compare with enumeration).
shap averages independent permutations, so its time at Bakeoff's error is its measured time times
the squared ratio of the errors. All times are CPU times on one thread.
"""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np
import shap
from pydantic import TypeAdapter
from threadpoolctl import threadpool_limits

from bakeoff.explain.run import explain
from bakeoff.explain.settings import ExplainSettings
from bakeoff.models.base import AnyModel, Context
from bakeoff.models.features import EngineeredFit
from bakeoff.models.lightgbm import LightGBMFit
from bakeoff.scenarios.dataset import Dataset


@dataclass
class Trial:
    name: str
    data: Dataset
    model: dict[str, Any]
    timed_rows: int
    compared_rows: int
    permutations: int


def standardised(estimator):
    return {"kind": "sklearn", "estimator": f"sklearn.{estimator}", "standardise": True}


PUBLISHED = [
    {"kind": "random_forest", "max_depth": 8, "min_samples_leaf": 5},
    {"kind": "gradient_boosting", "max_depth": 3, "learning_rate": 0.2},
]
TRIALS = [
    Trial(
        "breast cancer: forest + boosting, 30 terms",
        Dataset(dataset="breast_cancer"),
        {"bases": PUBLISHED, "interactions": True, "select": 30},
        timed_rows=114,
        compared_rows=6,
        permutations=256,
    ),
    Trial(
        "digits: forest + boosting + LightGBM, 64 pixels",
        Dataset(dataset="digits", positive="8"),
        {"bases": ["random_forest", "gradient_boosting", "lightgbm"], "folds": 3},
        timed_rows=100,
        compared_rows=4,
        permutations=24,
    ),
    Trial(
        "breast cancer: logistic + LDA + naive Bayes (no trees)",
        Dataset(dataset="breast_cancer"),
        {
            "bases": [
                standardised("linear_model.LogisticRegression"),
                standardised("discriminant_analysis.LinearDiscriminantAnalysis"),
                standardised("naive_bayes.GaussianNB"),
            ]
        },
        timed_rows=114,
        compared_rows=6,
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
    sample = trial.data.draw(1, trial.data.prepare())
    held_out = sample.folds.label == 0
    training, test = sample.rows.take(~held_out), sample.rows.take(held_out)
    model = TypeAdapter(AnyModel).validate_python({"kind": "stack", **trial.model})
    fit = model.train(training, Context(1))
    if isinstance(fit, EngineeredFit):
        fit, training, test = fit.inner, fit.as_terms(training), fit.as_terms(test)
    rng = np.random.default_rng(1)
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
    return (
        f"| {trial.name} | {our_error:.1%} | {ms:.1f} ({len(rows)} rows) "
        f"| {their_error:.1%} ({trial.permutations}) | {their_ms:,.0f} | {equal_ms / ms:,.0f}× "
        f"| {equal_ms * len(few) / (1000 * few_time):,.0f}× ({len(few)} rows) |"
    )


def main():
    print(
        "| stack | Bakeoff's error | its ms a row | shap's error (permutations) | its ms a row "
        "| speed-up at equal error | the same, for a few rows alone |"
    )
    print("|---" * 7 + "|")
    with threadpool_limits(1):
        for trial in TRIALS:
            print(measure(trial), flush=True)


if __name__ == "__main__":
    main()
