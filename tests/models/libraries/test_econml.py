import pickle

import numpy as np
import pytest

from bakeoff.errors import BakeoffError
from bakeoff.models.base import Context
from bakeoff.models.libraries.econml import EconML
from harness import plan_of

OLS = {"estimator": "sklearn.linear_model.LinearRegression"}
LOGISTIC = {"estimator": "sklearn.linear_model.LogisticRegression"}
FOREST = {
    "estimator": "sklearn.ensemble.RandomForestRegressor",
    "params": {"n_estimators": 10, "min_samples_leaf": 10},
}
WORLD = {
    "variables": {"x": "normal(0, 1)", "z": "bernoulli(0.5)", "y": "normal(x + z, 1)"},
    "treatment": "z",
    "outcome": "y",
    "n_train": 100,
    "n_test": 100,
}


@pytest.mark.parametrize(
    ("estimator", "params"),
    [
        ("econml.dml.LinearDML", {"model_y": OLS, "model_t": LOGISTIC}),
        ("econml.dml.CausalForestDML", {"model_y": OLS, "model_t": LOGISTIC, "n_estimators": 40}),
        ("econml.dr.LinearDRLearner", {"model_regression": FOREST, "model_propensity": LOGISTIC}),
        (
            "econml.metalearners.TLearner",
            {"models": [OLS, {"estimator": "sklearn.linear_model.Ridge"}]},
        ),
        ("econml.grf.CausalForest", {"n_estimators": 40}),
    ],
)
def test_learns_the_effect_reproducibly(estimator, params, draw):
    rows, truth = draw(1_000, effect=lambda t: 1 + 2 * t.a)
    model = EconML(estimator=estimator, params=params)
    first, second = (model.fit(rows, Context(1)) for _ in range(2))
    effect = first.predict(rows.covariates).effect
    assert np.sqrt(np.mean((effect - truth) ** 2)) < truth.std() / 2
    reloaded = pickle.loads(pickle.dumps(second))
    np.testing.assert_array_equal(reloaded.predict(rows.covariates).effect, effect)


def test_gives_what_econml_gives(draw):
    from econml.metalearners import XLearner
    from sklearn.linear_model import Ridge

    rows, _ = draw(300)
    ridge = {"estimator": "sklearn.linear_model.Ridge", "params": {"alpha": 50}}
    model = EconML(estimator="econml.metalearners.XLearner", params={"models": ridge})
    peer, x = XLearner(models=Ridge(alpha=50)), rows.covariates.to_numpy()
    peer.fit(rows.outcome, rows.treatment, X=x)
    found = model.fit(rows, Context(1)).predict(rows.covariates).effect
    np.testing.assert_allclose(found, peer.effect(x))


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("outcome_model", [OLS, LOGISTIC])
def test_binary_outcomes_categories_and_gaps(outcome_model, draw_binary):
    rows, truth = draw_binary(6_000)
    params = {"model_y": outcome_model, "model_t": LOGISTIC}
    fit = EconML(estimator="econml.dml.LinearDML", params=params).fit(rows, Context(1))
    assert np.sqrt(np.mean((fit.predict(rows.covariates).effect - truth) ** 2)) < truth.std() / 3


@pytest.mark.parametrize(
    ("estimator", "params", "message"),
    [
        ("econml.dml.LinearDLM", {}, "Did you mean 'LinearDML'"),
        ("econml.dml.LinearDML", {"modl_y": OLS}, "Did you mean 'model_y'"),
        ("econml.dml.LinearDML", {"model_y": {**OLS, "params": {"postive": 1}}}, "'positive'"),
        ("econml.dml.LinearDML", {"model_y": {**OLS, "parms": {}}}, "Did you mean 'params'"),
        ("econml.dml.LinearDML", {"model_y": {"estimator": "nowhere.Model"}}, "install 'nowhere'"),
        ("econml.dml.LinearDML", {"model_y": {"kind": "lightgbm"}}, "write a model here as"),
        ("econml.metalearners.TLearner", {}, "models"),
        ("econml.metalearners.TLearner", {"models": LOGISTIC}, "classifier's labels"),
        ("econml.iv.dml.OrthoIV", {}, "needs Z"),
        ("sklearn.linear_model.Ridge", {}, "doesn't estimate effects"),
    ],
)
def test_bad_settings_are_refused_before_any_fit(estimator, params, message, tmp_path):
    model = {"kind": "econml", "estimator": estimator, "params": params}
    with pytest.raises(BakeoffError, match=message):
        plan_of({"seeds": 1, "scenarios": {"s": WORLD}, "models": {"m": model}}, tmp_path)


def test_nested_settings_are_in_the_cache_key():
    from bakeoff.cache.keys import Hasher

    def key(alpha):
        ridge = {"estimator": "sklearn.linear_model.Ridge", "params": {"alpha": alpha}}
        model = EconML(estimator="econml.metalearners.TLearner", params={"models": [ridge, ridge]})
        return Hasher().key(model).digest

    assert key(1) == key(1) != key(2)
