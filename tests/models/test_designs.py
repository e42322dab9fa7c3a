"""Weights and clusters in the models, against repeated rows and statsmodels."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from bakeoff.core.rows import Rows
from bakeoff.models.balance import balance
from bakeoff.models.base import Context
from bakeoff.models.constant import Constant
from bakeoff.models.estimators.difference import Difference
from bakeoff.models.estimators.ipw import IPW
from bakeoff.models.estimators.stratification import Stratification
from bakeoff.models.nuisance import Nuisance
from bakeoff.models.regression.linear import Linear
from bakeoff.models.strength import covariate_strengths

CONTEXT = Context(1)


def estimate(model, rows):
    return model.train(rows, CONTEXT).estimates(rows)[0]


@pytest.mark.parametrize("model", [Difference(), IPW(), Stratification()])
def test_a_weight_counts_as_copies_of_the_row(model, draw):
    rows, _ = draw(300)
    rows = replace(rows, covariates=1.0 * (rows.covariates > 0))
    counts = np.arange(300) % 4 + 1
    copied = rows.take(np.arange(300).repeat(counts))
    weighted = replace(rows, weights=counts / counts.mean())
    assert estimate(model, weighted).estimate == pytest.approx(estimate(model, copied).estimate)


@pytest.mark.parametrize(
    ("model", "columns"), [(Difference(), []), (Linear(formula="z + a + b"), ["a", "b"])]
)
def test_a_weighted_clustered_error_is_that_of_statsmodels(model, columns, draw):
    rng, (rows, _) = np.random.default_rng(0), draw(900)
    weights, clusters = rng.uniform(0.2, 1.8, 900), rng.integers(60, size=900)
    outcome = rows.outcome + rng.normal(size=60)[clusters] * rows.treatment
    found = estimate(model, replace(rows, outcome=outcome, weights=weights, clusters=clusters))
    table = rows.covariates[columns].assign(one=1, z=rows.treatment)
    theirs = sm.WLS(outcome, table, weights).fit(cov_type="cluster", cov_kwds={"groups": clusters})
    assert (found.estimate, found.se) == pytest.approx((theirs.params.z, theirs.bse.z), rel=0.005)


@pytest.mark.parametrize(
    ("mailing", "effect", "error"),
    [
        ("Civic Duty", 0.017899, 0.003237),
        ("Hawthorne", 0.025736, 0.003258),
        ("Self", 0.048513, 0.003300),
        ("Neighbors", 0.081310, 0.003370),
    ],
)
def test_the_voting_study_by_household(mailing, effect, error, reference_data):
    table = pd.read_csv(reference_data / "voting/social_pressure.csv.gz")
    table = table[table["treatment"].str.strip().isin([mailing, "Control"])].reset_index()
    arm = (table["treatment"].str.strip() == mailing).to_numpy("int8")
    voted = (table["voted"] == "Yes").to_numpy(float)
    rows = Rows(table[[]], voted, True, arm, clusters=pd.factorize(table.hh_id)[0])
    found = estimate(Difference(), rows)
    assert (found.estimate, found.se) == pytest.approx((effect, error), rel=0.002)


@pytest.mark.parametrize(
    "cause",
    [
        lambda t, town: t.a + t.b - t.c > 0,
        lambda t, town: t.b**2 + t.c**2 < 1.4,
        lambda t, town: (t.a > 0) * 1 + (t.b > 0.3) + (t.c > -0.3) > 1,
        lambda t, town: town % 2,
    ],
)
def test_confounding_that_is_slanted_round_stepped_or_by_hundreds_of_levels_is_removed(cause, draw):
    rng = np.random.default_rng(1)
    town = rng.integers(300, size=6_000)
    rows, _ = draw(6_000, effect=lambda t: 0.0, chance=lambda t: 0.25 + 0.5 * cause(t, town))
    outcome = rows.outcome + 2 * np.asarray(cause(rows.covariates, town))
    table = rows.covariates.assign(town=pd.Categorical(town.astype(str)))
    found = estimate(Constant(), replace(rows, covariates=table, outcome=outcome))
    assert abs(found.estimate) < 3 * found.se < 0.12


def test_a_slanted_region_that_is_always_treated_is_found(draw):
    def chance(table):
        return np.where(table.b - table.c > 1.5, 1, 0.5)

    fresh, _ = draw(4_000, seed=1, chance=chance)
    scores = Nuisance().fit(draw(4_000, chance=chance)[0], CONTEXT).scores(fresh)
    lacking, closed = scores.overlap.lacks(scores.chances), chance(fresh.covariates) == 1
    assert lacking[closed].mean() > 0.9 and lacking[~closed].mean() < 0.02


def test_balance_is_the_standardised_difference_of_means(draw):
    rows, _ = draw(500)
    weights, a, z = np.linspace(1, 3, 500), rows.covariates["a"].to_numpy(), rows.treatment == 1
    gaps = [np.average(a, weights=w * z) - np.average(a, weights=w * ~z) for w in (1, weights)]
    found = balance(rows, weights)[0]
    pooled = np.sqrt((a[z].var() + a[~z].var()) / 2)
    assert [found.before, found.after] == pytest.approx(gaps / pooled)


def test_a_covariates_strength_is_its_partial_r_squared(draw):
    found = covariate_strengths(draw(20_000, effect=lambda t: 1.0)[0], CONTEXT)
    # b adds a variance of 1 to noise of 1, and has no part in the treatment.
    assert (found["b"].outcome, found["b"].treatment) == pytest.approx((0.5, 0), abs=0.015)
    assert found["c"].outcome < 0.002
