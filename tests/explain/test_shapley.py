from dataclasses import replace

import numpy as np
import pytest

from bakeoff.errors import BakeoffError
from bakeoff.explain import structure
from bakeoff.explain.outputs import BlackBox
from bakeoff.explain.pairs import Pairs
from bakeoff.explain.shapley import shapley
from stacking_helpers import (
    BOOSTING,
    FOREST,
    LIGHTGBM,
    RIDGE,
    by_definition,
    explained,
    relative_error,
    trained,
    world,
)

SVC = {"kind": "sklearn", "estimator": "sklearn.svm.SVC", "standardise": True}
EXTRA = {"kind": "sklearn", "estimator": "sklearn.ensemble.ExtraTreesRegressor"}
CATEGORIES = LIGHTGBM | {"min_data_per_group": 5, "cat_smooth": 1, "max_cat_to_onehot": 2}


def stack(*bases, **settings):
    return {"kind": "stack", "bases": bases, "folds": 2, **settings}


def split(rows, n_background=6, n_rows=8):
    return rows.take(np.arange(n_background)), rows.take(np.arange(100, 100 + n_rows))


def outcome_of(fit):
    return lambda table: fit.predict(table).outcome


def assert_adds_up(found):
    total = found.values["shapley"].sum(axis=1)
    np.testing.assert_allclose(total, found.predictions - found.baseline, rtol=0, atol=1e-9)


def on_thresholds(rows, fit):
    """Every number sits on a split of one of the bases, or one float either side of it."""
    forest, boosting, lightgbm = fit.bases
    splits = {name: [0.0] for name in rows.covariates.select_dtypes("number")}
    for base, trees in (
        (forest, forest.estimator),
        (boosting, boosting.estimator.estimators_[:, 0]),
    ):
        for tree in trees:
            for feature, threshold in zip(tree.tree_.feature, tree.tree_.threshold, strict=True):
                if feature >= 0:
                    splits.get(base.encoder.features[feature][1], []).append(threshold)
    for node in lightgbm.booster.trees_to_dataframe().itertuples():
        if node.decision_type == "<=" and abs(node.threshold) < 1e9:
            splits[lightgbm.layout.columns[int(node.split_feature[7:])]].append(node.threshold)
    rng, covariates = np.random.default_rng(0), rows.covariates.copy()
    for name, values in splits.items():
        chosen = rng.choice(values, len(rows))
        nudged = np.nextafter(chosen, chosen + rng.integers(-1, 2, len(rows)))
        covariates[name] = np.where(covariates[name].isna(), np.nan, nudged)
    return replace(rows, covariates=covariates)


@pytest.fixture(scope="module")
def awkward():
    """A stack on 12 features, with gaps, categories and inputs on its thresholds."""
    rows = world(400, 12, binary=True, messy=True)
    fit = trained(stack(FOREST, BOOSTING, CATEGORIES), rows)
    assert "==" in set(fit.bases[2].booster.trees_to_dataframe().decision_type)
    background, chosen = split(on_thresholds(rows, fit))
    assert chosen.covariates.isna().any().sum() == 2
    truth = by_definition(outcome_of(fit), background.covariates, chosen.covariates)
    return fit, background, chosen, truth


@pytest.mark.parametrize("error", [0.1, 0.03, 0.01])
def test_sampled_values_are_within_the_stated_error_and_add_up(awkward, error):
    fit, background, rows, truth = awkward
    found = explained(fit, background, rows, algorithm="sampled", error=error)
    assert not found.exact
    assert relative_error(found.values["shapley"], truth) <= error
    assert found.absolute_error("shapley") / found.size <= error
    assert_adds_up(found)


def test_the_reported_error_is_the_error_that_occurs(awkward):
    fit, background, rows, truth = awkward
    runs = [explained(fit, background, rows, s, algorithm="sampled", error=0.03) for s in range(15)]
    occurred = np.mean([np.abs(run.values["shapley"] - truth).sum() for run in runs])
    reported = np.mean([run.absolute_error("shapley") for run in runs])
    assert occurred == pytest.approx(reported, rel=0.15)


def test_enumeration_is_the_definition(awkward):
    fit, background, rows, truth = awkward
    found = explained(fit, background, rows.take(np.arange(2)), algorithm="exact")
    np.testing.assert_allclose(found.values["shapley"], truth[:2], atol=1e-12)


def assert_same_walks(fit, background, rows, arm=None):
    read, run = structure.outcome(fit, arm), structure.run_outcome(fit, arm)
    assert read.n_leaves > 0
    pairs, rng = Pairs(rows.covariates, background.covariates), np.random.default_rng(0)
    steps = np.array([rng.permutation(len(pairs.players)) + 1 for _ in range(5)], np.int16)
    fast, plain, which = read.walks(pairs), run.walks(pairs), np.arange(1, len(rows))
    for b in range(len(background)):
        np.testing.assert_allclose(fast(b)(which, steps), plain(b)(which, steps), atol=1e-11)


def test_reading_trees_gives_what_running_them_gives_on_thresholds(awkward):
    assert_same_walks(*awkward[:3])


@pytest.mark.parametrize(
    ("model", "binary"),
    [
        (BOOSTING | {"loss": "exponential"}, True),
        (BOOSTING | {"loss": "huber"}, False),
        (EXTRA | {"params": {"n_estimators": 3}, "standardise": True}, False),
        ({"kind": "sklearn", "estimator": "sklearn.tree.DecisionTreeClassifier"}, True),
        (LIGHTGBM | {"zero_as_missing": True}, False),
        (LIGHTGBM | {"use_missing": False, "objective": "poisson"}, True),
        (LIGHTGBM | {"boosting": "rf", "bagging_freq": 1, "bagging_fraction": 0.7}, True),
        (LIGHTGBM | {"min_data_in_leaf": 1000}, False),
        (FOREST | {"select": 4, "tune": {"grid": {"max_depth": [2, 3]}, "folds": 2}}, False),
        (stack(FOREST | {"covariates": ["x001"]}, SVC, meta=LIGHTGBM), True),
    ],
)
def test_reading_trees_gives_what_running_them_gives(model, binary):
    rows = world(binary=binary, messy=True)
    assert_same_walks(trained(model, rows), *split(rows, 3))


def test_reading_trees_with_more_features_than_fit_in_a_word():
    rows = world(200, 140, binary=True, treated=True)
    assert_same_walks(trained(FOREST, rows), *split(rows, 2, 4), arm=1)


def test_trees_that_are_misread_are_run_instead():
    rows = world()
    fit, other = trained(FOREST, rows), trained(FOREST, rows, seed=2)
    background, chosen = (part.covariates for part in split(rows))
    run, misread = BlackBox(outcome_of(fit)), structure.outcome(other)
    found = shapley(run, misread, Pairs(chosen, background), "auto", 0.05, None)
    np.testing.assert_allclose(found.values, by_definition(run, background, chosen), atol=1e-12)


def test_a_sum_of_trees_is_exact_with_any_number_of_features():
    rows = world(width=9, messy=True)
    fit = trained(stack(FOREST, BOOSTING, CATEGORIES), rows)
    background, chosen = split(rows)
    found = explained(fit, background, chosen)
    truth = by_definition(outcome_of(fit), background.covariates, chosen.covariates)
    assert found.exact
    np.testing.assert_allclose(found.values["shapley"], truth, atol=1e-12)
    wide = world(width=40)
    found = explained(trained(LIGHTGBM, wide), *split(wide, n_rows=150))
    assert found.exact
    assert_adds_up(found)


def test_bases_that_are_not_trees():
    rows = world(200, 9, binary=True, messy=True)
    fit = trained(stack(SVC, RIDGE), rows)
    background, chosen = split(rows, 4, 6)
    found = explained(fit, background, chosen, error=0.02)
    truth = by_definition(outcome_of(fit), background.covariates, chosen.covariates)
    assert not found.exact
    assert relative_error(found.values["shapley"], truth) <= 0.02
    assert_adds_up(found)


def test_a_linear_model_has_its_closed_form_and_no_sampling_error():
    rows = world(width=20)
    fit = trained(RIDGE, rows)
    background, chosen = split(rows)
    found = explained(fit, background, chosen)
    truth = (chosen.covariates - background.covariates.mean()) * fit.estimator.coef_
    np.testing.assert_allclose(found.values["shapley"], truth, atol=1e-12)
    assert found.absolute_error("shapley") / found.size < 1e-6
    with pytest.raises(BakeoffError, match=r"2\^20 coalitions"):
        explained(fit, background, chosen, algorithm="exact")


@pytest.mark.parametrize(
    ("model", "binary"),
    [
        (LIGHTGBM, False),
        ({"kind": "t_learner", "base": stack(FOREST, LIGHTGBM)}, False),
        ({"kind": "dr_learner", "base": LIGHTGBM, "folds": 2}, True),
        ({"kind": "x_learner", "base": RIDGE}, False),
    ],
)
@pytest.mark.parametrize("algorithm", ["auto", "sampled"])
def test_a_causal_model_has_its_effect_explained(model, binary, algorithm):
    rows = world(400, 5, binary, treated=True)
    fit, (background, chosen) = trained(model, rows), split(rows)
    found = explained(fit, background, chosen, algorithm=algorithm)
    truth = by_definition(lambda t: fit.predict(t).effect, background.covariates, chosen.covariates)
    assert found.output == "effect"
    assert relative_error(found.values["shapley"], truth) <= (1e-9 if found.exact else 0.05)
    assert_adds_up(found)


def test_the_treatment_is_a_feature_of_the_outcome():
    rows = world(width=5, treated=True)
    fit, (background, chosen) = trained(LIGHTGBM, rows), split(rows)
    found = explained(fit, background, chosen, output="outcome")
    tables = [part.covariates.assign(z=part.treatment) for part in (background, chosen)]
    truth = by_definition(lambda t: fit.predict(t, t.z.to_numpy()).outcome, *tables)
    assert found.features[-1] == "z"
    np.testing.assert_allclose(found.values["shapley"], truth, atol=1e-12)


def test_terms_or_columns():
    rows = world(width=5)
    fit = trained(FOREST | {"interactions": True, "select": 6}, rows)
    background, chosen = split(rows)
    columns = explained(fit, background, chosen)
    terms = explained(fit, background, chosen, features="terms")
    truth = by_definition(outcome_of(fit), background.covariates, chosen.covariates)
    np.testing.assert_allclose(columns.values["shapley"], truth, atol=1e-12)
    assert len(terms.features) == 6 and any(" * " in name for name in terms.features)
    np.testing.assert_array_equal(terms.predictions, columns.predictions)
    assert_adds_up(terms)


@pytest.mark.parametrize("covariates", [[], ["x000"]])
@pytest.mark.parametrize("algorithm", ["auto", "sampled"])
def test_no_feature_or_one(covariates, algorithm):
    rows = world().with_columns(covariates)
    for model in (RIDGE, LIGHTGBM):
        assert_adds_up(explained(trained(model, rows), *split(rows), algorithm=algorithm))


def test_the_weighted_sum_mixes_probabilities_with_log_odds():
    rows = world(width=5, binary=True)
    fit, (background, chosen) = trained(stack(FOREST, BOOSTING), rows), split(rows, n_rows=12)
    found = explained(fit, background, chosen, methods=["shapley", "weighted_sum"])
    forest, boosting = (base.estimator for base in fit.bases)
    scales = (lambda x: forest.predict_proba(x)[:, 1], boosting.decision_function)
    tables = background.covariates, chosen.covariates
    by_base = [by_definition(lambda t, f=f: f(t.to_numpy()), *tables) for f in scales]
    expected = np.average(by_base, axis=0, weights=found.base_weights)
    np.testing.assert_allclose(found.values["weighted_sum"], expected, atol=1e-10)
    measured = relative_error(expected, by_definition(outcome_of(fit), *tables))
    assert found.absolute_error("weighted_sum") / found.size == pytest.approx(measured)


def test_trees_are_read_when_the_outcome_is_far_from_zero():
    rows = world()
    fit = trained(LIGHTGBM, replace(rows, outcome=1e9 + rows.outcome))
    read = structure.outcome(fit)
    assert read.is_sum_of_trees
    np.testing.assert_allclose(read(rows.covariates), fit.expected(rows.covariates, None), 1e-14)
