"""True effects, against closed forms, scipy's integration and brute-force intervention."""

from itertools import product

import numpy as np
import pytest
from scipy import integrate, stats
from scipy.special import expit

from bakeoff.errors import SettingError
from bakeoff.scenarios.simulated.scenario import Simulated
from bakeoff.scenarios.simulated.system import System, seeded_noise


class Known:
    def __init__(self, hidden=(), n_test=300, **variables):
        self.scenario = Simulated(
            variables=variables, treatment="z", outcome="y", hidden=hidden, n_test=n_test
        )
        self.setup = self.scenario.prepare()
        sample = self.scenario.draw(1, self.setup)
        self.rows, self.effect = sample.rows.take(sample.folds.test), sample.true_effect

    def __getitem__(self, name):
        return self.rows.covariates[name].to_numpy(float)

    @property
    def population(self):
        return self.scenario.population(self.setup)

    @property
    def propensity(self):
        return self.scenario.true_propensity(1, self.setup)


def test_three_winners():
    known = Known(
        x="uniform(0, 10)",
        z="bernoulli(expit(x - 5))",
        y="normal(0.1 + 0.2*x - 3*z + 0.4*x*z, 0.5)",
    )
    np.testing.assert_allclose(known.effect, -3 + 0.4 * known["x"], atol=1e-14)
    np.testing.assert_allclose(known.propensity, expit(known["x"] - 5))
    att = integrate.quad(lambda x: (-3 + 0.4 * x) * expit(x - 5) / 5, 0, 10)[0]
    assert (known.population.ate, known.population.error) == (-1, 0)
    assert known.population.att == pytest.approx(att, abs=1e-10)
    assert known.setup.design.notes == ()


def test_an_effect_through_a_curved_mediator():
    known = Known(
        x="normal(0, 1)", z="bernoulli(expit(x))", m="normal(z + x, 0.5)", y="normal(exp(m), 1)"
    )
    expected = (np.e - 1) * np.exp(known["x"] + 0.125)
    np.testing.assert_allclose(known.effect, expected, atol=1e-3)
    assert known.population.ate == pytest.approx((np.e - 1) * np.exp(0.625), abs=1e-6)
    assert "error of about" in known.setup.design.notes[0]


def test_a_threshold_outcome_is_a_probit():
    known = Known(x="normal(0, 1)", z="bernoulli(0.5)", y="x + z + 2*normal(0, 1) > 0")
    expected = stats.norm.cdf((known["x"] + 1) / 2) - stats.norm.cdf(known["x"] / 2)
    np.testing.assert_allclose(known.effect, expected, atol=1e-14)
    assert known.population.ate == pytest.approx(stats.norm.cdf(5**-0.5) - 0.5, abs=1e-9)


def test_a_step_inside_a_function_is_within_its_stated_error():
    known = Known(x="normal(0, 1)", z="bernoulli(0.5)", y="abs(normal(x + z, 1)) > 1")

    def outside(mean):
        return stats.norm.sf(1 - mean) + stats.norm.cdf(-1 - mean)

    error = np.sqrt(np.mean((known.effect - outside(known["x"] + 1) + outside(known["x"])) ** 2))
    assert error < 3 * known.setup.state[0].error < 3e-3


def test_no_causal_path_means_no_effect():
    known = Known(x="normal(0, 1)", z="bernoulli(expit(x))", y="exp(normal(x, 1))", w="y + 1")
    assert not known.effect.any()
    assert known.population.ate == known.population.att == 0
    assert known.setup.design.default_covariates == ("x",)


def test_an_additive_hidden_confounder_cancels_exactly():
    known = Known(
        hidden=["u"],
        u="normal(0, 1)",
        x="max(0, u + normal(0, 1))",
        z="bernoulli(expit(u))",
        y="normal(exp(u) + x*(z + u), 1)",
    )
    np.testing.assert_array_equal(known.effect, known["x"])


@pytest.mark.parametrize(
    ("proxy", "posterior_mean"),
    [
        ("normal(u, 0.5)", lambda x: 0.8 * x),
        ("normal(u, 0.05)", lambda x: x / 1.0025),
        ("1 - 2*u + normal(0, 1)", lambda x: 0.4 * (1 - x)),
        ("3 * exp(u + normal(0, 1))", lambda x: np.log(x / 3) / 2),
        ("lognormal(u, 1)", lambda x: np.log(x) / 2),
        ("normal(u, 0)", lambda x: x),
        ("2 * u", lambda x: x / 2),
        ("u + v", lambda x: x / 2),
        ("u > 0", lambda x: (2 * x - 1) * np.sqrt(2 / np.pi)),
        ("u + normal(0, 1) > 0", lambda x: (2 * x - 1) / np.sqrt(np.pi)),
        ("normal(v, 1)", lambda x: 0 * x),
    ],
)
def test_a_hidden_modifier_is_conditioned_on_its_proxy(proxy, posterior_mean):
    known = Known(
        hidden=["u", "v"],
        u="normal(0, 1)",
        v="normal(0, 1)",
        x=proxy,
        z="bernoulli(expit(u))",
        y="normal(z * (1 + u), 1)",
    )
    np.testing.assert_allclose(known.effect, 1 + posterior_mean(known["x"]), atol=2e-3)
    att = 1 + 2 * stats.norm.expect(lambda u: u * expit(u))
    assert (known.population.ate, known.population.att) == pytest.approx((1, att), abs=1e-8)


def test_a_count_proxy_gives_the_conjugate_posterior():
    known = Known(hidden=["u"], u="gamma(2, 1)", x="poisson(u)", z="bernoulli(0.5)", y="z * u")
    np.testing.assert_allclose(known.effect, (2 + known["x"]) / 2, atol=2e-3)


def test_a_proxy_of_another_hidden_cause_explains_away():
    known = Known(
        hidden=["u", "v"],
        u="normal(0, 1)",
        v="normal(0, 1)",
        a="normal(v, 1)",
        x="normal(u + v, 1)",
        z="bernoulli(0.5)",
        y="z * u",
    )
    np.testing.assert_allclose(known.effect, (2 * known["x"] - known["a"]) / 5, atol=1e-3)


def test_a_proxy_with_bounded_noise():
    known = Known(
        hidden=["u"], u="uniform(0, 1)", x="u + uniform(-1, 0)", z="bernoulli(0.5)", y="z * u"
    )
    np.testing.assert_allclose(known.effect, (known["x"] + 1) / 2, atol=5e-3)


@pytest.mark.parametrize("proxy", ["u^2", "where(u > 0, normal(1, 1), normal(0, 1))"])
def test_a_proxy_with_no_density_is_refused(proxy):
    with pytest.raises(SettingError, match="hidden cause of 'x'"):
        Known(hidden=["u"], u="normal(0, 1)", x=proxy, z="bernoulli(0.5)", y="z * u")


@pytest.mark.parametrize("seed", range(25))
def test_random_binary_worlds_agree_with_the_joint_table(seed):
    rng = np.random.default_rng(seed)
    names = ["u", "a", "v", "b", "z", "m", "w", "y"]
    slopes = np.tril(rng.normal(size=(8, 8)) * (rng.random((8, 8)) < 0.7), -1).round(2)
    slopes[5:, 4] = 1  # m, w and y descend from z
    variables = {
        name: f"bernoulli(expit(0.3 + {' + '.join(map('{}*{}'.format, row, names, strict=False))}))"
        for name, row in zip(names, slopes, strict=True)
    }
    known = Known(hidden=["u", "v", "w"], n_test=30, **variables)

    table = np.array(list(product([0, 1], repeat=8)))
    chance = expit(0.3 + table @ slopes.T)
    factors = np.where(table, chance, 1 - chance)
    joint, z, y = factors.prod(axis=1), table[:, 4], table[:, 7]
    contrast = joint / factors[:, 4] * (2 * z - 1) * y
    cells = [(table[:, 1] == a) & (table[:, 3] == b) for a, b in np.c_[known["a"], known["b"]]]
    np.testing.assert_allclose(known.effect, cells @ contrast / (cells @ joint), atol=1e-12)
    np.testing.assert_allclose(known.propensity, cells @ (joint * z) / (cells @ joint))
    att = contrast @ chance[:, 4] / (joint @ z)
    population = known.population
    assert (population.ate, population.att) == pytest.approx((contrast.sum(), att), abs=1e-11)
    assert population.error == 0


def test_a_tangled_world_agrees_with_brute_force_intervention():
    variables = {
        "u": "student_t(5, 0, 1)",
        "a": "normal(0, 1)",
        "b": "categorical(0.2, 0.3, 0.5)",
        "c": "exponential(2)",
        "z": "a + u + logistic(0, 1) > b",
        "m": "poisson(exp(0.3*z + 0.2*b))",
        "n": "normal(z*a, 1 + c)",
        "y": "bernoulli(expit(0.3*m + where(n > 0, sqrt(n), -c) + tanh(u)*z - 1))",
    }
    known = Known(hidden=["u"], n_test=400, **variables)
    n = 200_000
    system, noise = System(variables, {}), seeded_noise(7, "oracle", n)
    effect = system.draw(n, noise, {"z": 1})["y"] - system.draw(n, noise, {"z": 0})["y"]
    on_treated = effect[system.draw(n, noise)["z"] == 1]
    population = known.population
    assert population.ate == pytest.approx(effect.mean(), abs=4 * stats.sem(effect))
    assert population.att == pytest.approx(on_treated.mean(), abs=4 * stats.sem(on_treated))
    assert 0 < population.error < 3e-4
    assert known.effect.mean() == pytest.approx(population.ate, abs=4 * stats.sem(known.effect))
