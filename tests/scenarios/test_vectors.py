"""Vectors in equations."""

import numpy as np
import pytest

from bakeoff.errors import SettingError
from bakeoff.scenarios.simulated.scenario import Simulated


def drawn(variables, n_train=200, **settings):
    scenario = Simulated(variables=variables, outcome="y", n_train=n_train, n_test=50, **settings)
    setup = scenario.prepare()
    return scenario, setup, scenario.draw(1, setup)


def test_a_vector_draws_what_its_elements_written_out_do():
    short = drawn({"x[3]": "normal(i, 1)", "y": "normal(sum(x[2:]), 1)"})[2].rows
    plain = {f"x{i}": f"normal({i}, 1)" for i in (1, 2, 3)} | {"y": "normal(x2 + x3, 1)"}
    long = drawn(plain)[2].rows
    assert short.covariates.equals(long.covariates) and np.allclose(short.outcome, long.outcome)


@pytest.mark.parametrize(
    ("equation", "by_numpy"),
    [
        ("dot(x, b)", lambda x: x @ [1, -2, 0, 0.5]),
        ("sum(b^2 * x)", lambda x: x @ [1, 4, 0, 0.25]),
        ("dot(x[:2], [3, x[d]])", lambda x: 3 * x[:, 0] + x[:, 1] * x[:, 3]),
        ("mean(max(x, 0)^2) - x1", lambda x: np.mean(x.clip(0) ** 2, axis=1) - x[:, 0]),
        ("sum(x / i)", lambda x: x @ (1 / np.arange(1, 5))),
        ("sum((x - mean(x))^2)", lambda x: 4 * x.var(axis=1)),
        ("sum(x[1:3] * x[2:4] > 0)", lambda x: (x[:, :3] * x[:, 1:] > 0).sum(axis=1)),
    ],
)
def test_totals_agree_with_numpy(equation, by_numpy):
    parameters = {"d": 4, "b": [1, -2, 0, 0.5]}
    rows = drawn({"x[d]": "normal(0, 1)", "y": equation}, parameters=parameters)[2].rows
    assert np.allclose(rows.outcome, by_numpy(rows.covariates.to_numpy()))


def test_a_correlation_holds_in_the_rows_and_in_the_truth():
    variables = {"x[3]": "normal(1, 2, correlation=0.4)", "z": "bernoulli(0.5)"}
    variables["y"] = "normal(z * x1 * x2, 1)"
    scenario, setup, sample = drawn(variables, 20_000, treatment="z")
    assert setup.design.default_covariates == ("x1", "x2", "x3")
    assert np.allclose(sample.rows.covariates.cov(), 1.6 + 2.4 * np.eye(3), atol=0.15)
    assert scenario.population(setup).ate == pytest.approx(1 + 1.6, abs=0.01)


@pytest.mark.parametrize(
    ("variables", "key", "message"),
    [
        ({"y": "2 * x"}, "y", "gives 3 values, for 1"),
        ({"y": "dot(x, [1, 2])"}, "y", "joins vectors of 2 and 3"),
        ({"y": "x[0]"}, "y", "whole number from 1 to 3"),
        ({"y": "sum(x1)"}, "y", "needs a vector"),
        ({"x2": "1"}, "x2", "defined twice"),
        ({"w[2.5]": "1"}, "w[2.5]", "whole number"),
        ({"w[2]": "uniform(0, 1, correlation=0.2)"}, "w[2]", "vector's normal"),
        ({"w[2]": "normal(0, -1)"}, "w[2]", "sd"),
    ],
)
def test_refusals_name_the_configs_own_key(variables, key, message):
    with pytest.raises(SettingError, match=message) as refusal:
        drawn({"x[3]": "normal(0, 1)", "y": "x1"} | variables)
    assert refusal.value.place == ("variables", key)
