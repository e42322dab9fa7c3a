import pickle
from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble, feature_selection, linear_model, preprocessing

from bakeoff.core.fit import OutcomeFit
from bakeoff.core.rows import Rows
from bakeoff.errors import FitError
from bakeoff.models.base import Context, Model
from bakeoff.models.compose.resampling import holdout_mask
from bakeoff.models.compose.search import Search
from stacking_helpers import BOOSTING, FOREST, LIGHTGBM, MODELS, RIDGE, table, trained, world


def sklearn(path, **params):
    return {"kind": "sklearn", "estimator": f"sklearn.{path}", "params": params}


def test_an_estimator_gets_weights_and_the_treatment():
    rows = world(treated=True)
    rows = replace(rows, weights=np.random.default_rng(0).random(len(rows)))
    fit = pickle.loads(pickle.dumps(trained(RIDGE | {"params": {"alpha": 30}}, rows)))
    features = np.column_stack([rows.covariates, rows.treatment])
    direct = linear_model.Ridge(30).fit(features, rows.outcome, rows.weights)
    found = fit.predict(rows.covariates.assign(other=1.0), rows.treatment)
    np.testing.assert_allclose(found.outcome, direct.predict(features))
    np.testing.assert_allclose(found.effect, direct.coef_[-1])


@pytest.mark.parametrize(
    "path", ["svm.LinearSVC", "linear_model.LogisticRegression", "linear_model.Ridge"]
)
def test_a_binary_outcome_gets_probabilities_despite_gaps_and_categories(path):
    rows = world(binary=True, messy=True)
    chance = trained(sklearn(path), rows).predict(rows.covariates).outcome
    assert len(np.unique(chance)) > 100 and chance.min() >= 0 and chance.max() <= 1
    assert np.mean((chance > 0.5) == rows.outcome) > 0.75


def test_the_seed_decides_an_estimators_randomness():
    rows = world()
    a, b, c = (trained(FOREST, rows, s).predict(rows.covariates).outcome for s in (1, 1, 2))
    assert (a == b).all() and (a != c).any()


def test_one_class_predicts_that_class():
    rows = replace(world(binary=True), outcome=np.zeros(300))
    fit = trained(sklearn("linear_model.LogisticRegression"), rows)
    assert (fit.predict(rows.covariates).outcome == 0).all()


def test_what_an_estimator_cannot_do_is_refused():
    with pytest.raises(FitError, match="is a classifier"):
        trained(sklearn("svm.SVC"), world())
    with pytest.raises(FitError, match="no row weights"):
        trained(sklearn("neighbors.KNeighborsRegressor"), replace(world(), weights=np.ones(300)))


def test_calibration_hides_no_lack_of_weights_and_suits_a_rare_class(recwarn):
    rows = world(binary=True)
    unweighted = {"kind": "sklearn", "estimator": "stacking_helpers.Unweighted"}
    with pytest.raises(FitError, match="no row weights"):
        trained(unweighted, replace(rows, weights=np.ones(300)))
    trained(sklearn("svm.SVC"), replace(rows, outcome=1.0 * (np.arange(300) < 3)))
    assert not recwarn.list


def test_a_fit_validates_its_parameters():
    with pytest.raises(ValueError, match="'loss' parameter"):
        trained(BOOSTING | {"loss": "huber"}, world(binary=True))


def effect_of(model, rows):
    return trained(model, rows).predict(rows.covariates).effect


def test_least_squares_keeps_the_effect_beside_a_covariate_in_the_millions():
    rows = world(treated=True, messy=True)
    large = replace(rows, covariates=rows.covariates.assign(x004=1e7 * rows.covariates.x004))
    found = effect_of(sklearn("linear_model.LinearRegression"), large)
    np.testing.assert_allclose(found, effect_of("linear", rows), rtol=1e-6)


@pytest.mark.parametrize("model", [LIGHTGBM, FOREST, BOOSTING])
@pytest.mark.parametrize(("offset", "unit"), [(1e9, 1), (0, 1e-9)])
def test_trees_lose_nothing_to_single_precision(model, offset, unit):
    rows = world(treated=True)
    covariates = rows.covariates.assign(x001=offset + unit * rows.covariates.x001)
    moved = replace(rows, covariates=covariates, outcome=offset + rows.outcome)
    plain = effect_of(model, rows)
    assert np.abs(effect_of(model, moved) - plain).mean() < 0.1 * plain.std()


def test_lightgbms_own_class_takes_any_of_its_parameters():
    params = {"max_bin": 7, "verbose": -1, "force_row_wise": True, "n_estimators": 2}
    settings = {"kind": "sklearn", "estimator": "lightgbm.LGBMRegressor", "params": params}
    MODELS.validate_python(settings).check_parameters(False)
    assert "[max_bin: 7]" in trained(settings, world()).estimator.booster_.model_to_string()


def test_a_stack_keeps_the_effect_on_a_rare_event():
    rng, covariates = np.random.default_rng(0), table(8_000, 1)
    treatment = rng.integers(2, size=8_000).astype(np.int8)
    chance = 0.01 * np.exp(0.3 * covariates.x000.to_numpy() + treatment)
    rows = Rows(covariates, 1.0 * (rng.random(8_000) < chance), True, treatment, "z")
    stacked = trained({"kind": "stack", "bases": ["logit"]}, rows).predict(covariates, treatment)
    assert stacked.effect.mean() == pytest.approx(effect_of("logit", rows).mean(), rel=0.25)
    assert stacked.outcome.min() > 0


@pytest.mark.parametrize(
    ("package", "name", "params"),
    [
        ("lightgbm", "LGBMClassifier", {"n_estimators": 10}),
        ("xgboost", "XGBClassifier", {"n_estimators": 10}),
        pytest.param(
            "catboost",
            "CatBoostClassifier",
            {"iterations": 10, "random_seed": 3},
            marks=pytest.mark.skipif(
                not find_spec("catboost"), reason="CatBoost 1.2.10 has no build for Python 3.15"
            ),
        ),
    ],
)
def test_other_libraries_run_quietly(package, name, params, capfd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    settings = {"kind": "sklearn", "estimator": f"{package}.{name}", "params": params}
    MODELS.validate_python(settings).check_parameters(True)
    rows = world(binary=True, messy=True)
    rows = replace(rows, weights=np.ones(len(rows)))
    chance = trained(settings, rows).predict(rows.covariates).outcome
    assert len(np.unique(chance)) > 20 and np.mean((chance > 0.5) == rows.outcome) > 0.75
    assert capfd.readouterr() == ("", "") and not list(tmp_path.iterdir())


@pytest.mark.parametrize("binary", [True, False])
def test_anova_selects_scikit_learns_terms(binary):
    rows = world(width=12, binary=binary)
    products = preprocessing.PolynomialFeatures(interaction_only=True, include_bias=False)
    values = products.fit_transform(rows.covariates)
    test = feature_selection.f_classif if binary else feature_selection.f_regression
    kept = feature_selection.SelectKBest(test, k=20).fit(values, rows.outcome).get_support()
    fit = trained(RIDGE | {"interactions": True, "select": 20}, rows)
    assert {" ".join(term) for term in fit.terms} == set(products.get_feature_names_out()[kept])


@pytest.mark.parametrize("binary", [True, False])
def test_recursive_elimination_selects_scikit_learns_columns(binary):
    rows = world(100, 15, binary)
    judge = linear_model.LogisticRegression() if binary else linear_model.Ridge()
    direct = feature_selection.RFE(judge, n_features_to_select=5)
    direct.fit(preprocessing.scale(rows.covariates), rows.outcome)
    fit = trained(RIDGE | {"select": {"method": "rfe", "k": 5, "step": 0}}, rows)
    assert [name for (name,) in fit.terms] == list(rows.covariates.columns[direct.support_])


@pytest.mark.parametrize("method", ["anova", "rfe"])
def test_selection_keeps_a_telling_category_and_drops_empty_columns(method):
    rng = np.random.default_rng(0)
    group = rng.integers(4, size=300)
    covariates = table(300, 3).assign(
        flat=0.1,
        gaps=np.nan,
        group=pd.Categorical(group),
        noise=pd.Categorical(rng.integers(8, size=300)),
    )
    rows = Rows(covariates, (group % 2) + 0.5 * covariates.x001.to_numpy())
    fit = trained(RIDGE | {"select": {"method": method, "k": 2}}, rows)
    assert fit.terms == (("group",), ("x001",))


def test_covariates_name_original_columns():
    rows = world()
    rows = replace(rows, outcome=(rows.covariates.x000 * rows.covariates.x002).to_numpy())
    tune = {"grid": {"alpha": [1e-9, 1e3]}}
    settings = RIDGE | {"covariates": ["x002", "x000"], "interactions": True, "tune": tune}
    for model in (settings, {"kind": "stack", "bases": [settings]}):
        fit = trained(model, rows)
        predicted = fit.predict(rows.covariates[["x000", "x002"]]).outcome
        np.testing.assert_allclose(predicted, rows.outcome, atol=1e-6)


def test_a_regression_stack_is_scikit_learns():
    rows = world()
    bases = [FOREST | {"random_state": 0}, RIDGE]
    fit = trained({"kind": "stack", "bases": bases, "shuffle": False}, rows)
    forest = ensemble.RandomForestRegressor(6, max_depth=5, random_state=0)
    direct = ensemble.StackingRegressor(
        [("a", forest), ("b", linear_model.Ridge())], linear_model.LinearRegression(positive=True)
    ).fit(rows.covariates, rows.outcome)
    new = table(50, 6, seed=1)
    np.testing.assert_allclose(fit.predict(new).outcome, direct.predict(new))


class Memory(Model):
    """Predicts 1 for a row that it was trained on, and 0 for any other."""

    def fit(self, rows, context):
        return MemoryFit(rows)


class MemoryFit(OutcomeFit):
    has_treatment = False

    def __init__(self, rows):
        self.rows = rows

    def expected(self, covariates, arm):
        return np.isin(covariates.iloc[:, 0], self.rows.covariates.iloc[:, 0]) * 1.0


@pytest.mark.parametrize(("method", "meta", "base"), [("stack", 300, 300), ("blend", 75, 225)])
def test_the_meta_model_sees_only_predictions_of_unseen_rows(method, meta, base):
    fit = trained(
        {"kind": "stack", "bases": [Memory()], "meta": Memory(), "method": method}, world()
    )
    assert (fit.meta.rows.covariates == 0).all().all()
    assert (len(fit.meta.rows), len(fit.bases[0].rows)) == (meta, base)


def test_a_holdout_has_its_share_of_a_rare_class():
    rows = Rows(table(200, 1), (np.arange(200) < 20) * 1.0, True)
    held = holdout_mask(rows, 0.25, np.random.default_rng(0))
    assert (held.sum(), held[:20].sum()) == (50, 5)


@pytest.mark.parametrize("kind", ["s_learner", "t_learner", "r_learner"])
def test_a_stack_as_the_base_of_a_learner(kind):
    rows = world(1500, 5, treated=True)
    base = {"kind": "stack", "bases": [LIGHTGBM, RIDGE], "folds": 2}
    effect = trained({"kind": kind, "base": base}, rows).predict(rows.covariates).effect
    assert np.corrcoef(effect, rows.covariates.x001)[0, 1] > 0.8
    assert effect.mean() == pytest.approx(1, abs=0.3)


def test_a_model_of_effects_alone_is_tuned_by_r_loss():
    tune = {"grid": {"effect_model.alpha": [1e9, 1, 1e4]}, "folds": 2}
    model = {"kind": "dr_learner", "base": RIDGE, "effect_model": RIDGE, "folds": 2, "tune": tune}
    choice = trained(model, world(600, treated=True)).choice
    assert (choice.metric, choice.settings) == ("r_loss", {"effect_model.alpha": 1})


def test_random_search_draws_distinct_candidates_whatever_the_key_order():
    grid = {"a": {"low": 1, "high": 4}, "b": {"low": 0.001, "high": 10.0, "log": True}, "c": ["u"]}
    first, second = (
        Search(method="random", draws=400, grid=g).candidates(Context(1).rng("x"))
        for g in (grid, dict(reversed(grid.items())))
    )
    drawn = pd.DataFrame(first)
    assert first == second and len(drawn.drop_duplicates()) == 400
    assert set(drawn.a) == {1, 2, 3, 4} and drawn.b.between(0.001, 10).all()
    assert (drawn.b < 0.1).mean() == pytest.approx(0.5, abs=0.08)
    few = Search(method="random", grid={"a": grid["a"]}).candidates(Context(1).rng("x"))
    assert sorted(candidate["a"] for candidate in few) == [1, 2, 3, 4]
