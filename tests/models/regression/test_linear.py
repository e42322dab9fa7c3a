import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special

from bakeoff.core.rows import Rows
from bakeoff.errors import FitError
from bakeoff.models.base import Context
from bakeoff.models.regression.formula import FormulaicTerms, Products, parse, terms_for
from bakeoff.models.regression.linear import Linear
from compiled import context_with
from harness import compute, plan_of
from small_study import WORLD, small_study


@pytest.fixture(scope="module")
def context(tmp_path_factory):
    sources = Linear(inference="nuts").stan_programs(may_be_binary=True)
    return context_with(sources, tmp_path_factory.mktemp("stan"))


def draw(n, seed=0, binary=False, scale=1.0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 4, n)
    z = (rng.random(n) < special.expit(x - 2)).astype(np.int8)
    mean = 0.3 - 0.2 * x - z + 0.6 * x * z
    y = (rng.random(n) < special.expit(mean)) * 1.0 if binary else scale * rng.normal(mean, 0.5)
    rows = Rows(pd.DataFrame({"x": x * scale}), y, binary, z, "z")
    return rows, np.column_stack([np.ones(n), x * scale, z, x * scale * z])


def test_exact_is_weighted_least_squares():
    rows, matrix = draw(200)
    weights = np.random.default_rng(1).uniform(0.5, 2, 200)
    fit = Linear(formula="y ~ x * z").fit(replace(rows, weights=weights), Context(1))
    normal_equations = np.linalg.solve(
        matrix.T * weights @ matrix, matrix.T * weights @ rows.outcome
    )
    assert fit.coefficients.mean == pytest.approx(normal_equations, rel=1e-10)


def test_intervals_cover_the_population_effect():
    found = [
        Linear(formula="x * z").fit(rows, Context(1)).estimates(rows)[0]
        for rows, _ in (draw(150, seed) for seed in range(600))
    ]
    assert np.mean([e.lower < -1 + 0.6 * 2 < e.upper for e in found]) == pytest.approx(
        0.95, abs=0.025
    )


@pytest.mark.parametrize("scale", [1.0, 1e4])
@pytest.mark.parametrize("inference", ["nuts", "laplace"])
def test_stan_finds_the_exact_posterior(context, inference, scale):
    rows, _ = draw(500, scale=scale)
    exact = Linear(formula="x * z").fit(rows, context).coefficients
    fit = Linear(formula="x * z", inference=inference).fit(rows, context)
    spread = np.sqrt(np.diag(exact.covariance))
    gap = np.abs(fit.coefficients.mean - exact.mean) / spread
    assert fit.diagnostics()["distance_from_exact"] == pytest.approx(gap.max())
    assert gap.max() < 0.1
    assert np.sqrt(np.diag(fit.coefficients.covariance)) == pytest.approx(spread, rel=0.1)
    assert ("r_hat" in fit.diagnostics()) == (inference == "nuts")


def test_a_normal_prior_matches_integration_over_sigma(context):
    rows, matrix = draw(40)
    means, log_weights = [], []
    for sigma in np.linspace(0.2, 2, 400):
        marginal = sigma**2 * np.eye(40) + 0.2**2 * matrix @ matrix.T
        solved = np.linalg.solve(marginal, rows.outcome)
        means.append(0.2**2 * matrix.T @ solved)
        log_weights.append(-0.5 * (np.linalg.slogdet(marginal)[1] + rows.outcome @ solved))
    fit = Linear(formula="x * z", prior="normal(0, 0.2)").fit(rows, context)
    assert fit.coefficients.mean == pytest.approx(special.softmax(log_weights) @ means, abs=0.015)


@pytest.mark.parametrize(
    ("n", "inference", "tolerance"), [(5000, None, 0.005), (1000, "nuts", 0.05)]
)
def test_logistic_is_near_maximum_likelihood(context, n, inference, tolerance):
    rows, matrix = draw(n, binary=True)
    best = optimize.root(
        lambda b: matrix.T @ (rows.outcome - special.expit(matrix @ b)), np.zeros(4)
    )
    fit = Linear(formula="x * z", inference=inference).fit(rows, context)
    assert fit.coefficients.mean == pytest.approx(best.x, abs=tolerance)
    predicted = fit.predict(rows.covariates, rows.treatment).outcome
    assert predicted == pytest.approx(special.expit(matrix @ best.x), abs=tolerance)


def test_laplace_has_the_inverse_information_as_its_covariance(context):
    rows, matrix = draw(2000, binary=True)
    found = Linear(formula="x * z", inference="laplace").fit(rows, context).coefficients
    chance = special.expit(matrix @ found.mean)
    information = matrix.T * (chance * (1 - chance)) @ matrix
    assert found.covariance == pytest.approx(np.linalg.inv(information), rel=1e-5)


@pytest.mark.parametrize("inference", ["laplace", "nuts"])
def test_separation_is_a_failure_with_a_cause(context, inference):
    rows, _ = draw(60, binary=True)
    rows = replace(rows, outcome=(rows.covariates.x > 2).to_numpy(float))
    with pytest.raises(FitError, match="perfect separation"):
        Linear(inference=inference).fit(rows, context)


def test_advi_failures_have_the_same_cause_each_time(context):
    rows, _ = draw(50_000, scale=1e150)

    def cause():
        with pytest.raises(FitError, match="advi failed") as caught:
            Linear(formula="x * z", inference="advi").fit(rows, context)
        return str(caught.value)

    assert cause() == cause()


def test_a_redundant_column_is_dropped_unless_the_effect_depends_on_it():
    rows, _ = draw(100)
    doubled = replace(rows, covariates=rows.covariates.assign(x2=2 * rows.covariates.x, zero=0.0))
    plain, wide = (Linear().fit(r, Context(1)).estimates(r)[0] for r in (rows, doubled))
    assert (wide.estimate, wide.se) == pytest.approx((plain.estimate, plain.se))
    copied = replace(rows, covariates=rows.covariates.assign(zz=rows.treatment * 1.0))
    with pytest.raises(FitError, match="no overlap"):
        Linear().fit(copied, Context(1))


@pytest.mark.parametrize("formula", ["x * z", "0 + z:x + x", "(x + `w 1` + z)**3"])
def test_the_fast_design_matrix_is_formulaics(formula):
    rows, _ = draw(50)
    rows = replace(rows, covariates=rows.covariates.assign(**{"w 1": rows.outcome}))
    fast, plain = terms_for(formula, rows), FormulaicTerms.learn(parse(formula), rows)
    assert isinstance(fast, Products)
    for treatment in (rows.treatment, 0, 1):
        expected = plain.matrix(rows.covariates, treatment)
        assert fast.matrix(rows.covariates, treatment) == pytest.approx(expected, rel=1e-15)


def test_transforms_and_categories_keep_their_training_state():
    rows, _ = draw(300)
    group = pd.Categorical(np.arange(300) % 3).rename_categories(["a", "b", "c"])
    rows = replace(rows, covariates=rows.covariates.assign(group=group))
    fit = Linear(formula="(scale(x) + group + sqrt(x)) * C(z)").fit(rows, Context(1))
    whole = fit.predict(rows.covariates).effect
    few = pickle.loads(pickle.dumps(fit)).predict(rows.covariates[:2]).effect
    assert few == pytest.approx(whole[:2])
    assert whole == pytest.approx(-1 + 0.6 * rows.covariates.x.to_numpy(), abs=1)


@pytest.mark.parametrize(
    ("outcome", "kind", "key", "settings"),
    [
        ("normal(z, 1)", "ipw", "propensity", {"family": "logistic"}),
        ("bernoulli(expit(z))", "dr_learner", "effect_model", {"inference": "exact"}),
    ],
)
def test_inside_another_model_its_own_target_counts(outcome, kind, key, settings, tmp_path):
    world = WORLD | {"variables": WORLD["variables"] | {"y": outcome}}
    model = {"kind": kind, key: {"kind": "linear", **settings}}
    assert plan_of(small_study(scenarios={"w": world}, models={"m": model}), tmp_path).pending()


def test_coefficients_are_cached_in_place_of_the_predictions_that_they_give_back(tmp_path):
    formulas = {"products": "x * z", "transformed": "I(x + 0) * z"}
    models = {name: {"kind": "linear", "formula": own} for name, own in formulas.items()}
    scenarios = {"world": WORLD | {"n_test": 20_000}}
    (case,) = compute(small_study(seeds=1, scenarios=scenarios, models=models), tmp_path).cases
    quick, stored = (case.entry(name) for name in formulas)
    for part in ("outcome", "effect"):
        found, wanted = (getattr(entry.predictions(1), part) for entry in (quick, stored))
        np.testing.assert_allclose(found, wanted, atol=1e-10)
    sizes = [sum(f.stat().st_size for f in e.fit_blocks.folder.iterdir()) for e in (quick, stored)]
    assert sizes[0] < sizes[1] / 20
