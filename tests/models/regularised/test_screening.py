"""Files with many covariates, of which few matter."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2, f_oneway

from bakeoff.core.rows import Rows
from bakeoff.models.auto import Auto
from bakeoff.models.base import Context
from bakeoff.models.regularised.screening import WIDE, Bins, screened

RNG = np.random.default_rng


def wide(outcome, n=3_000, width=150, seed=0):
    rng = RNG(seed)
    table = pd.DataFrame(rng.normal(size=(n, width))).rename(columns="x{:03}".format)
    table["x005"] = pd.Categorical(rng.choice(["a", "b", "c", None], n))
    table["x006"] = np.where(rng.random(n) < 0.2, np.nan, table.x006)
    table["x007"] = 1.0 * (rng.random(n) < 0.97)
    table["x008"], table["x009"] = np.nan, 1.0
    arm = rng.integers(2, size=n, dtype=np.int8)
    values = np.asarray(outcome(table, arm) + rng.normal(size=n), float)
    return Rows(table, values, False, arm, chances=np.full((n, 2), 0.5))


@pytest.mark.parametrize(
    ("outcome", "wanted"),
    [
        (lambda t, z: 30 * t.x000 + t.x001 / 5, {"x000", "x001"}),
        (lambda t, z: t.x000**2, {"x000"}),
        (lambda t, z: (z - 0.5) * t.x001 / 2, {"x001"}),
        (lambda t, z: t.x002 * t.x003, {"x002", "x003"}),
        (lambda t, z: 0.5 * (t.x005 == "b") + 0.5 * t.x006.isna(), {"x005", "x006"}),
        (lambda t, z: t.x007, {"x007"}),
        (lambda t, z: 0, set()),
    ],
)
def test_what_matters_stays_and_little_else(outcome, wanted):
    kept = set(screened(wide(outcome), RNG(0)).covariates)
    assert wanted <= kept and len(kept - wanted) <= 3


def test_all_stay_if_many_matter_or_any_may_confound():
    dense = wide(lambda t, z: t.iloc[:, 10 : 30 + WIDE].sum(axis=1))
    unknown = replace(wide(lambda t, z: t.x000), chances=None)
    for rows in (dense, unknown):
        assert screened(rows, RNG(0)) is rows


def test_a_p_value_is_that_of_an_analysis_of_variance():
    rng = RNG(1)
    group = rng.integers(3, size=5_000)
    target = rng.normal(size=5_000) + 0.1 * (group == 1)
    (found,) = Bins.of(pd.DataFrame({"g": pd.Categorical(group)})).p_values(target)
    statistic = f_oneway(*(target[group == at] for at in range(3))).statistic
    assert found / 2 == pytest.approx(chi2.sf(2 * statistic, 2), rel=0.05)


@pytest.mark.parametrize("known", [True, False])
def test_auto_does_not_follow_the_luckiest_of_many_idle_columns(known):
    rows, new = (wide(lambda t, z: t.x000 + z * t.x001 / 2, 2_000, 200, seed) for seed in (0, 1))
    rows = rows if known else replace(rows, chances=None)
    fit = Auto().fit(rows, Context(1)).distilled(rows, RNG(0), intervals=False)
    error = fit.predict(new.covariates).effect - new.covariates.x001 / 2
    assert np.sqrt(np.mean(error**2)) < 0.2
