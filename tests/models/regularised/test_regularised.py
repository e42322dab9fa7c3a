"""The self-tuning regressions behind `auto`, `constant` and the nuisance model."""

import numpy as np
import pandas as pd
import pytest

from bakeoff.core.rows import Rows
from bakeoff.models.regularised import basis, shrinkage
from bakeoff.models.regularised.additive import at_most, fit_additive
from bakeoff.models.regularised.boosting import booster_for
from bakeoff.models.regularised.columns import Columns
from bakeoff.models.regularised.fold_ensemble import convex_weights


def table_of(n, width, seed=0):
    values = np.random.default_rng(seed).normal(size=(n, width))
    return pd.DataFrame(values, columns=[f"x{i:03}" for i in range(width)])


def test_one_group_finds_the_penalty_of_bayesian_ridge(monkeypatch):
    from sklearn.linear_model import BayesianRidge

    monkeypatch.setattr(shrinkage, "LINEAR_STEPS", 100)
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 30))
    y = 5 + x @ rng.normal(0, 0.1, 30) + rng.normal(size=200)
    prior = shrinkage.Prior(np.r_[-1, np.zeros(30, int)], np.array([0]))
    columns = Columns.of(np.vstack([np.ones(200), x.T]), None, np.ones(200))
    found = shrinkage.linear(columns, y, np.ones(200), prior)
    np.testing.assert_allclose(found[1:], BayesianRidge().fit(x, y).coef_, atol=1e-3)


def test_sums_by_arm_are_those_of_the_full_columns():
    rng, treatment = np.random.default_rng(0), np.repeat(np.int8([0, 1]), [30, 20])
    basis, weights, coefficients = rng.normal(size=(4, 50)), rng.random(50), rng.normal(size=8)
    full = np.vstack([basis, basis * (treatment - np.average(treatment, weights=weights))])
    columns = Columns.of(basis, treatment, weights)
    np.testing.assert_allclose(columns.gram(weights), (full * weights) @ full.T)
    np.testing.assert_allclose(columns.moments(weights), full @ weights)
    np.testing.assert_allclose(columns.scores(coefficients), coefficients @ full)


def test_keeping_the_curvature_gives_newtons_answer(monkeypatch):
    """A small group with many events, among rare ones, is where an old curvature would mislead."""
    rng, table = np.random.default_rng(0), table_of(6_000, 3)
    table["group"] = pd.Categorical(np.arange(6_000) < 15)
    chance = np.where(table.group, 0.5, 1 / (1 + np.exp(4 - 0.3 * table.x000)))
    rows = Rows(table, 1.0 * (rng.random(6_000) < chance), True)
    quick = fit_additive(rows, rng).scores(table)
    monkeypatch.setattr(shrinkage, "STALE_SHARE", -1)
    np.testing.assert_allclose(quick, fit_additive(rows, rng).scores(table), atol=0.05)
    assert quick[0, :15].mean() > -1.5


@pytest.mark.parametrize(
    ("mean", "learn_link"),
    [
        (lambda t: np.abs(t.x000) + np.tanh(2 * t.x001), False),
        (lambda t: t.x000 * t.x007, False),
        (lambda t: np.exp(0.4 * (t.x000 + t.x001 - t.x002 + t.x003)), True),
    ],
)
def test_additive_finds_curves_products_and_multiplication(mean, learn_link):
    rng, table, fresh = np.random.default_rng(0), table_of(2_000, 10), table_of(1_000, 10, 1)
    rows = Rows(table, mean(table).to_numpy() + 0.5 * rng.normal(size=2_000))
    (found,) = fit_additive(rows, rng, learn_link).scores(fresh)
    assert np.std(found - mean(fresh)) < 0.2 * mean(fresh).std()


def test_wide_tables_keep_the_columns_that_matter():
    rng, table = np.random.default_rng(0), table_of(300, 400)
    model = fit_additive(Rows(table, 2 * table.x399.to_numpy() + rng.normal(size=300)), rng)
    assert sum(len(term.table) for term in model.terms) <= basis.MAX_WIDTH + basis.MAX_PRODUCTS
    fresh = table_of(500, 400, 1)
    assert np.std(model.scores(fresh)[0] - 2 * fresh.x399) < 0.8


def test_trees_stop_on_noise_and_grow_on_signal():
    rng, table = np.random.default_rng(0), table_of(3_000, 3)
    noise, step = rng.normal(size=3_000), 2.0 * (table.x000 > 0).to_numpy()
    starts = [(np.arange(3_000) % 3 == k, np.full(3_000, 1e9)) for k in range(3)]
    assert booster_for(Rows(table, 1e9 + noise), 1)(starts)[0].scores(table).std() < 0.05
    trees = booster_for(Rows(table, 1e9 + step + noise), 1)(starts)[0]
    assert np.std(trees.scores(table) - step) < 0.25


@pytest.mark.parametrize("seed", range(10))
def test_convex_weights_meet_the_optimality_conditions(seed):
    rng = np.random.default_rng(seed)
    target, weights = rng.normal(size=50), rng.random(50)
    guesses = target * rng.normal(size=(5, 1)) + rng.normal(size=(5, 50))
    guesses[4] = guesses[3]
    mix = convex_weights(guesses, target, weights)
    gradient = guesses @ (weights * (mix @ guesses - target))
    assert mix.min() >= 0
    assert mix.sum() == pytest.approx(1)
    np.testing.assert_allclose(gradient[mix > 1e-9], gradient.min(), atol=1e-8)


def test_sampling_spares_the_smaller_arm(draw):
    rows, _ = draw(2_000, chance=lambda t: 0.02)
    sample = at_most(rows, 500, np.random.default_rng(0))
    assert (len(sample), sample.treatment.sum()) == (500, rows.treatment.sum())
