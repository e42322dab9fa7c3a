"""Splitting residuals by the shape of their noise."""

import numpy as np
import pandas as pd
import pytest

from bakeoff.core.rows import Rows
from bakeoff.models.bayesian.noise import whole_and_parts

N = 50_000


def split(outcome, level, binary=False):
    rows = Rows(pd.DataFrame(index=range(N)), outcome, binary)
    scale = level * (1 - level) if binary else level
    return whole_and_parts(rows, outcome - level, outcome - level, level, scale / scale.mean())


def test_a_binary_outcome_has_its_bernoulli_variance_drawn_towards_the_average():
    rng = np.random.default_rng(0)
    chance = rng.uniform(0.02, 0.7, N)
    whole, parts = split(1.0 * (rng.random(N) < chance), chance, binary=True)
    truth = chance * (1 - chance)
    assert len(parts) == 1
    np.testing.assert_allclose(whole.variance, 0.8 * truth + 0.2 * truth.mean(), atol=0.01)


def test_buying_holds_the_share_of_the_variance_that_a_lognormal_amount_leaves():
    rng = np.random.default_rng(0)
    chance = rng.uniform(0.05, 0.15, N)
    spend = (rng.random(N) < chance) * rng.lognormal(-0.32, 0.8, N)
    _, (buying, amount) = split(spend, chance)
    assert buying.noise.var() == pytest.approx(0.09, rel=0.1)
    assert amount.noise.var() == pytest.approx(0.1 * np.expm1(0.64), rel=0.15)
    assert np.isclose(buying.outcome + amount.outcome, spend - chance, atol=0.01).mean() > 0.999


@pytest.mark.parametrize(("freedom", "n_parts"), [(3, 2), (1_000, 1)])
def test_only_heavy_tails_are_set_apart(freedom, n_parts):
    rng = np.random.default_rng(0)
    level = rng.uniform(5, 6, N)
    assert len(split(level + rng.standard_t(freedom, N), level)[1]) == n_parts
