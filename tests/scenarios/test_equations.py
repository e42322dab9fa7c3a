"""Reading equations, drawing from them, and refusing bad ones."""

import numpy as np
import pytest
from scipy import stats

from bakeoff.errors import SettingError
from bakeoff.scenarios.simulated.distributions import DISTRIBUTIONS
from bakeoff.scenarios.simulated.scenario import Simulated

WORLD = {
    "x": "uniform(0, 10)",
    "z": "bernoulli(expit(slope * (x - 5)))",
    "y": "normal(0.1 + 0.2*x - 3*z + 0.4*x*z, 0.5)",
}


def world(variables=WORLD, **settings):
    defaults = {"parameters": {"slope": 1}, "treatment": "z", "outcome": "y"}
    return Simulated(variables=variables, **defaults | settings)


def drawn(scenario, seed=1):
    return scenario.draw(seed, scenario.prepare())


def values_of(equation, n=1000, **others):
    scenario = Simulated(variables={"y": equation, **others}, outcome="y", n_train=n, n_test=1)
    return drawn(scenario).rows


@pytest.mark.parametrize(
    ("equation", "expected"),
    [
        ("1 + 2*x^2 - -x", lambda x: 1 + 2 * x**2 + x),
        ("-x^2 + 2^3^2 + 1e-2*x + 1.5E3", lambda x: -(x**2) + 512 + 0.01 * x + 1500),
        ("0 < x <= 1", lambda x: (x > 0) & (x <= 1)),
        ("x > 1 or not x > -1", lambda x: (x > 1) | (x <= -1)),
        ("where(x > 0, log(x), 7)", lambda x: np.where(x > 0, np.log(abs(x)), 7)),
        ("sqrt(x) if x > 0 else x", lambda x: np.where(x > 0, np.sqrt(abs(x)), x)),
        ("x > 0 and log(x) > 0", lambda x: x > 1),
        ("max(x, 0, -x/2) + clip(x, 0, 1)", lambda x: np.maximum(x, -x / 2) + x.clip(0, 1)),
        ("logit(expit(x)) + floor(x) % 2", lambda x: x + np.floor(x) % 2),
        ("（ｘ ＋ １）＊ pi", lambda x: (x + 1) * np.pi),
        ("3", lambda x: 3 + 0 * x),
    ],
)
def test_arithmetic(equation, expected):
    rows = values_of(equation, x="normal(0, 1)")
    np.testing.assert_allclose(rows.outcome, expected(rows.covariates.x.to_numpy()), atol=1e-12)


LAWS = {
    "normal(sd=2, mean=1)": stats.norm(1, 2),
    "uniform(-1, 3)": stats.uniform(-1, 4),
    "bernoulli(0.3)": stats.bernoulli(0.3),
    "categorical(0.2, 0.5, 0.3)": stats.rv_discrete(values=([0, 1, 2], [0.2, 0.5, 0.3])),
    "binomial(12, 0.9)": stats.binom(12, 0.9),
    "poisson(0.7)": stats.poisson(0.7),
    "poisson(5000)": stats.poisson(5000),
    "exponential(4)": stats.expon(scale=0.25),
    "lognormal(1, 0.5)": stats.lognorm(0.5, scale=np.e),
    "gamma(2, 3)": stats.gamma(2, scale=1 / 3),
    "beta(2, 5)": stats.beta(2, 5),
    "student_t(4, 1, 2)": stats.t(4, 1, 2),
    "logistic(1, 2)": stats.logistic(1, 2),
}


def test_every_distribution_is_tested():
    assert {equation.partition("(")[0] for equation in LAWS} == set(DISTRIBUTIONS)


@pytest.mark.parametrize(("equation", "law"), LAWS.items())
def test_distributions_have_the_right_law_mean_and_tail(equation, law):
    values = values_of(equation, n=20_000).outcome
    points = law.ppf([0.05, 0.25, 0.5, 0.75, 0.95])
    np.testing.assert_allclose((values[:, None] <= points).mean(0), law.cdf(points), atol=0.012)

    def effect(of):
        scenario = world({"z": "bernoulli(0.5)", "m": equation, "y": f"z * ({of})"})
        return scenario.population(scenario.prepare()).ate

    assert effect("m") == pytest.approx(law.mean())
    assert effect(f"m > {points[1]}") == pytest.approx(law.sf(points[1]))
    assert effect(f"m < {points[1]}") == pytest.approx(law.cdf(points[1] - 1e-9))


@pytest.mark.parametrize("largest_rate", [30, 300])
def test_counts_are_exact_quantiles(largest_rate):
    noise, share = np.random.default_rng(0).random((2, 5000))
    rate, n = largest_rate * share**3, np.arange(5000) % largest_rate
    poisson, binomial = (DISTRIBUTIONS[name].transform for name in ("poisson", "binomial"))
    np.testing.assert_array_equal(poisson(noise, rate), stats.poisson.ppf(noise, rate))
    np.testing.assert_array_equal(binomial(noise, n, share), stats.binom.ppf(noise, n, share))


def test_japanese_names_and_named_categories():
    variables = {
        "地域": "categorical(東=0.25, 西=0.75)",
        "ｸｰﾎﾟﾝ": "bernoulli(0.5)",
        "売上": 'ｸｰﾎﾟﾝ * (1 + 4*(地域 == "東"))',
    }
    scenario = Simulated(variables=variables, treatment="ｸｰﾎﾟﾝ", outcome="売上")
    setup, sample = scenario.prepare(), drawn(scenario)
    region = sample.rows.covariates["地域"]
    assert setup.design.categorical == ("地域",)
    assert list(region.cat.categories) == ["東", "西"]
    np.testing.assert_array_equal(sample.true_effect, 1 + 4 * (region[sample.folds.test] == "東"))
    assert scenario.population(setup).ate == 2


def test_the_cells_of_a_grid_share_their_noise():
    small = drawn(world(n_train=100, n_test=50))
    large = drawn(world(n_train=300, n_test=80, parameters={"slope": 2}))

    def noise(sample, test):
        rows = sample.rows.take(sample.folds.test == test)
        x, z = rows.covariates.x.to_numpy(), rows.treatment
        return np.c_[x, rows.outcome - (0.1 + 0.2 * x - 3 * z + 0.4 * x * z)]

    np.testing.assert_allclose(noise(small, False), noise(large, False)[:100], atol=1e-12)
    np.testing.assert_allclose(noise(small, True), noise(large, True)[:50], atol=1e-12)
    assert not np.isin(noise(small, True), noise(small, False)).any()


def test_key_order_and_other_variables_change_nothing_but_the_seed_does():
    first = drawn(world())
    second = drawn(world({"a": "poisson(3)", **dict(reversed(WORLD.items()))}))
    np.testing.assert_array_equal(first.rows.outcome, second.rows.outcome)
    np.testing.assert_array_equal(first.true_effect, second.true_effect)
    assert not np.isin(first.rows.outcome, drawn(world(), seed=2).rows.outcome).any()


def test_two_draws_in_one_equation_are_independent():
    assert values_of("normal(0, 1) - normal(0, 1)", n=5000).outcome.var() == pytest.approx(2, 0.1)


def test_a_zero_parameter_removes_its_edge():
    assert ("x", "z") in world().prepare().design.edges
    assert ("x", "z") not in world(parameters={"slope": 0}).prepare().design.edges


def test_hidden_variables_reach_no_model():
    scenario = world(hidden=["x"])
    assert scenario.prepare().design.covariates == ()
    assert drawn(scenario).rows.covariates.shape == (2000, 0)


@pytest.mark.parametrize(
    ("equation", "binary"),
    [("bernoulli(0.001)", True), ("x + normal(0, 1) > 0", True), ("poisson(0.001)", False)],
)
def test_a_binary_outcome_is_recognised(equation, binary):
    assert values_of(equation, x="normal(0, 1)").binary_outcome is binary


@pytest.mark.parametrize(
    ("variable", "equation", "message"),
    [
        ("y", "normal(slop * x, 1)", "Did you mean 'slope'"),
        ("y", "nromal(x, 1)", "Did you mean 'normal'"),
        ("y", "normal(x)", "write normal(mean, sd)"),
        ("y", "normal(x, sdd=1)", "Did you mean 'sd'"),
        ("y", "exp(x, 1)", "exp takes 1"),
        ("y", "normal(2x, 1)", "as in 2*x"),
        ("y", "normal(x, 1", "never closed"),
        ("y", "", "can't read"),
        ("y", "np.exp(x)", "bare name"),
        ("y", "x.real", "not allowed"),
        ("y", "[x][0]", "not allowed"),
        ("y", "open('notes.txt')", "unknown distribution or function 'open'"),
        ("y", "(x > 1) & (x < 2)", "'and'"),
        ("y", "x == 'a'", "is a number"),
        ("y", "normal(x, -1)", "sd must not be negative"),
        ("y", "normal(0, x - 1)", "on some rows, but sd"),
        ("y", "log(x - 5)", "gives nan where x ="),
        ("y", "log(x - 5) > 0", "gives nan"),
        ("y", "9^9^9^9", "gives inf"),
        ("y", "+".join(["x"] * 5000), "too long"),
        ("y", "poisson(-x)", "rate must not be negative"),
        ("y", "categorical(a=0.5, b=0.5)", "must be a number"),
        ("x", "categorical(0.5, 0.6)", "add up to 1"),
        ("z", "bernoulli(x / 9)", "between 0 and 1"),
        ("z", "normal(x, 1)", "must be 0 or 1"),
        ("z", "bernoulli(0)", "one arm only"),
    ],
    ids=lambda text: text[:25],
)
def test_a_bad_equation_is_refused_at_its_place(variable, equation, message):
    with pytest.raises(SettingError) as caught:
        world(WORLD | {variable: equation}).prepare()
    assert message in str(caught.value)
    assert caught.value.place == ("variables", variable)


@pytest.mark.parametrize(
    ("settings", "place", "message"),
    [
        ({"variables": WORLD | {"x": "normal(y, 1)"}}, "variables", "is a cycle"),
        ({"variables": WORLD | {"x": "x + 1"}}, "variables", "x -> x"),
        ({"variables": WORLD | {"my x": "1"}}, "variables", "letters, digits"),
        ({"variables": WORLD | {"lambda": "1"}}, "variables", "reserved"),
        ({"parameters": {"slope": 1, "x": 2}}, "parameters", "already defined"),
        ({"treatment": "zz"}, "treatment", "Did you mean 'z'"),
        ({"outcome": "x"}, "outcome", "swapped"),
        ({"outcome": "z"}, "outcome", "must differ"),
        ({"hidden": ["y"]}, "hidden", "can't be hidden"),
        ({"hidden": ["X"]}, "hidden", "Did you mean 'x'"),
        ({"n_train": 20_000_000}, "n_train", "at most"),
    ],
)
def test_bad_settings_are_refused(settings, place, message):
    with pytest.raises(SettingError, match=message) as caught:
        world(**settings).prepare()
    assert caught.value.place[0] == place


def test_a_value_too_rare_for_a_plain_pilot_is_refused_if_the_study_would_meet_it():
    variables = {"x": "normal(0, 1)", "z": "bernoulli(0.5 + x / 8.6)", "y": "z"}
    with pytest.raises(SettingError, match="between 0 and 1"):
        world(variables, n_train=100_000).prepare()


def test_a_value_that_is_impossible_only_under_intervention_is_refused():
    variables = {"x": "bernoulli(0.5)", "z": "1 - x", "y": "bernoulli(0.6*x + 0.6*z)"}
    with pytest.raises(SettingError, match="with z set to 1"):
        world(variables).prepare()
