"""The estimators, against published values and naive versions of themselves."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

from bakeoff.core.rows import Rows
from bakeoff.errors import FitError
from bakeoff.models.base import Context
from bakeoff.models.estimators.aipw import AIPW
from bakeoff.models.estimators.difference import Difference
from bakeoff.models.estimators.ipw import IPW
from bakeoff.models.estimators.matching import Matching
from bakeoff.models.estimators.stratification import Stratification
from bakeoff.models.regression.logit import Logit

ESTIMANDS = pytest.mark.parametrize("estimand", ["ate", "att"])
SCORE_ESTIMATORS = pytest.mark.parametrize("kind", [Matching, IPW, AIPW])


def simulated(n=300, seed=0, discrete=False, slope=0.7):
    rng = np.random.default_rng(seed)
    a, b = rng.integers(-1, 2, (2, n)) * 1.0 if discrete else rng.normal(size=(2, n))
    z = (rng.random(n) < expit(slope * a - 0.3)).astype(np.int8)
    y = a + 2 * b + z * (1 + a) + rng.normal(size=n)
    return Rows(pd.DataFrame({"a": a, "b": b}), y, treatment=z)


def fitted(model, rows):
    return model.train(rows, Context(1))


def estimate(model, rows):
    return fitted(model, rows).estimates(rows)[0]


def scores_of(rows):
    return fitted(Logit(), rows.supervised(rows.treatment, True)).predict(rows.covariates).outcome


def nearest(scores, i, candidates, k, within=np.inf):
    distance = np.abs(scores[candidates] - scores[i])
    return candidates[distance <= min(np.sort(distance)[k - 1], within) + 1e-13]


@ESTIMANDS
@pytest.mark.parametrize("discrete", [False, True])
@pytest.mark.parametrize(("k", "caliper"), [(1, None), (4, None), (40, None), (3, 0.02)])
def test_matching_agrees_with_a_search_of_every_pair(estimand, discrete, k, caliper):
    rows = simulated(discrete=discrete)
    z, y, scores = rows.treatment, rows.outcome, scores_of(rows)
    within = caliper * scores.std(ddof=1) if caliper else np.inf
    targets = np.flatnonzero((z == 1) | (estimand == "ate"))
    matches = {i: nearest(scores, i, np.flatnonzero(z != z[i]), k, within) for i in targets}
    effects = [(2 * z[i] - 1) * (y[i] - y[js].mean()) for i, js in matches.items() if len(js)]
    fit = fitted(Matching(estimand=estimand, k=k, caliper=caliper), rows)
    assert fit.estimate.estimate == pytest.approx(np.mean(effects), abs=1e-10)
    assert fit.diagnostics()["unmatched"] == len(targets) - len(effects)


@ESTIMANDS
def test_the_matching_error_agrees_with_abadie_and_imbens_written_out(estimand):
    rows = simulated(n=400)
    z, y, p, k = rows.treatment, rows.outcome, scores_of(rows), 2
    x, everyone = np.c_[np.ones(len(y)), rows.covariates], np.arange(len(y))
    target = (z == 1) | (estimand == "ate")
    uses, effect = np.zeros(len(y)), np.zeros(len(y))
    for i in everyone[target]:
        js = nearest(p, i, everyone[z != z[i]], k)
        uses[js] += 1 / k
        effect[i] = (2 * z[i] - 1) * (y[i] - y[js].mean())
    local = np.array(
        [np.cov(np.c_[x, y][nearest(p, i, everyone[z == z[i]], 2)].T)[-1] for i in everyone]
    )
    covariance, variance = local[:, :-1], local[:, -1]
    deviation = target * (effect - effect[target].mean())
    total = deviation @ deviation + (uses**2 + (2 * target - 1 / k) * uses) @ variance
    inverse = np.linalg.inv(x.T * (p * (1 - p)) @ x)
    c = uses @ covariance
    if estimand == "att":
        derivative = ((1 - p) * deviation) @ x - (uses * (1 - p)) @ covariance
        c = c + derivative
        total += derivative @ inverse @ derivative
    expected = np.sqrt(total - c @ inverse @ c) / target.sum()
    assert estimate(Matching(estimand=estimand, k=k), rows).se == pytest.approx(expected)


@ESTIMANDS
@pytest.mark.parametrize("clip", [0, 0.25])
def test_ipw_agrees_with_a_numerical_sandwich(estimand, clip):
    rows = simulated()
    z, y, p = rows.treatment, rows.outcome, scores_of(rows)
    x = np.c_[np.ones(len(y)), rows.covariates]

    def weights(p):
        p = p.clip(clip if estimand == "ate" else 0, 1 - clip)
        return np.c_[(1 - z) / (1 - p), z / p] * (1 if estimand == "ate" else p[:, None])

    def equations(theta):
        p = expit(x @ theta[:3])
        return np.c_[x * (z - p)[:, None], weights(p) * (y[:, None] - theta[3:])]

    means = y @ weights(p) / weights(p).sum(0)
    theta = np.r_[np.linalg.lstsq(x, np.log(p / (1 - p)))[0], means]
    slopes = [(equations(theta + h) - equations(theta - h)).sum(0) / 2e-7 for h in 1e-7 * np.eye(5)]
    influence = equations(theta) @ np.linalg.inv(slopes) @ [0, 0, 0, -1, 1]
    fit = fitted(IPW(estimand=estimand, clip=clip), rows)
    assert fit.estimate.estimate == pytest.approx(means[1] - means[0])
    assert fit.estimate.se == pytest.approx(np.linalg.norm(influence), rel=1e-5)
    assert fit.diagnostics()["clipped"] == np.sum((p > 1 - clip) | (p < clip) & (estimand == "ate"))


@ESTIMANDS
def test_stratification_is_the_adjustment_formula_and_exact_matching(estimand):
    rows = simulated(n=3000, discrete=True)
    table = rows.covariates.assign(z=rows.treatment, y=rows.outcome)
    means = table.groupby(["a", "b", "z"]).y.mean().unstack()
    shares = table[(table.z == 1) | (estimand == "ate")].value_counts(["a", "b"], normalize=True)
    found = estimate(Stratification(estimand=estimand), rows)
    matched = estimate(Matching(estimand=estimand), rows)
    assert found.estimate == pytest.approx(((means[1] - means[0]) * shares).sum())
    assert matched.estimate == pytest.approx(found.estimate)
    assert matched.se == pytest.approx(found.se, rel=0.01)


def test_the_difference_is_welchs():
    rows = simulated()
    welch = stats.ttest_ind(*(rows.outcome[rows.treatment == z] for z in (1, 0)), equal_var=False)
    for model in (Difference(), Stratification(covariates=())):
        found = estimate(model, rows)
        assert found.estimate / found.se == pytest.approx(welch.statistic)


@ESTIMANDS
def test_aipw_survives_either_model_being_wrong(estimand):
    rows = simulated(n=8000)
    truth = 1 + rows.covariates.a[(rows.treatment == 1) | (estimand == "ate")].mean()
    wrong_score = {"propensity": Logit(covariates=["b"])}
    wrong_outcome = {"base": {"kind": "lightgbm", "covariates": ["b"], "num_iterations": 5}}
    for wrong in (wrong_score, wrong_outcome):
        found = estimate(AIPW(estimand=estimand, **wrong), rows)
        assert abs(found.estimate - truth) < 3 * found.se < 0.2
    both = estimate(AIPW(estimand=estimand, **wrong_score, **wrong_outcome), rows)
    assert abs(both.estimate - truth) > 0.4


@ESTIMANDS
@pytest.mark.parametrize("discrete", [False, True])
@pytest.mark.parametrize(("kind", "seeds"), [(Matching, 300), (IPW, 300), (AIPW, 60)])
def test_intervals_cover(kind, seeds, discrete, estimand):
    a = np.array([-1.0, 0, 1]) if discrete else stats.norm.ppf(np.arange(0.5, 1e5) / 1e5)
    truth = 1 + np.average(a, weights=expit(0.7 * a - 0.3) if estimand == "att" else None)
    model = kind(estimand=estimand, folds=2)
    found = [estimate(model, simulated(800, seed, discrete)) for seed in range(seeds)]
    covered = sum(e.lower <= truth <= e.upper for e in found)
    assert stats.binomtest(covered, seeds, 0.95).pvalue > 0.002
    ratio = np.mean([e.se for e in found]) / np.std([e.estimate for e in found], ddof=1)
    assert ratio == pytest.approx(1, abs=3.2 / np.sqrt(2 * seeds))


@pytest.mark.parametrize("discrete", [False, True])
def test_shuffling_rows_changes_no_matching_estimate(discrete):
    rows = simulated(n=1000, discrete=discrete)
    shuffled = rows.take(np.random.default_rng(1).permutation(len(rows)))
    first, second = (estimate(Matching(), r) for r in (rows, shuffled))
    assert (first.estimate, first.se) == pytest.approx((second.estimate, second.se), abs=1e-10)


@pytest.mark.parametrize("kind", [Difference, Stratification, Matching, IPW, AIPW])
def test_one_arm_only(kind):
    rows = simulated(discrete=True)
    with pytest.raises(FitError, match="one arm only: there are no control rows"):
        fitted(kind(), rows.take(rows.treatment == 1))


@SCORE_ESTIMATORS
@ESTIMANDS
@pytest.mark.parametrize("score", ["logit", {"kind": "logit", "penalty": 10}, "lightgbm"])
def test_perfect_separation(kind, estimand, score):
    rows = simulated()
    rows = replace(rows, treatment=(rows.covariates.a > 0).to_numpy(np.int8))
    with pytest.raises(FitError, match=r"perfect separation|no overlap"):
        fitted(kind(estimand=estimand, propensity=score), rows)


@SCORE_ESTIMATORS
def test_no_overlap_fails_until_it_is_trimmed(kind):
    rows = simulated(n=2000, slope=10)
    with pytest.raises(FitError, match="no overlap"):
        fitted(kind(), rows)
    scores = scores_of(rows)
    fit = fitted(kind(trim=0.1), rows)
    assert fit.diagnostics()["trimmed"] == np.sum((scores < 0.1) | (scores > 0.9))
    assert abs(fit.estimate.estimate - 1) < 3 * fit.estimate.se


@pytest.mark.parametrize("kind", [Matching, IPW])
def test_a_category_of_controls_alone_stops_the_ate_but_not_the_att(kind):
    rows = simulated()
    apart = (rows.treatment == 0) & (np.arange(len(rows)) < 30)
    wider = replace(rows, covariates=rows.covariates.assign(c=1.0 * apart))
    with pytest.raises(FitError, match="perfect separation: c"):
        fitted(kind(), wider)
    found, expected = (estimate(kind(estimand="att"), r) for r in (wider, rows.take(~apart)))
    assert (found.estimate, found.se) == pytest.approx((expected.estimate, expected.se))


def test_a_caliper_that_matches_nobody():
    with pytest.raises(FitError, match="caliper"):
        fitted(Matching(caliper=1e-9), simulated())


def test_empty_strata_fail_or_are_counted():
    rows = simulated(discrete=True)
    corner = ((rows.covariates.a == -1) & (rows.covariates.b == 0)).to_numpy()
    gappy = rows.take(~corner | (rows.treatment == 0))
    with pytest.raises(FitError, match=r"^empty strata: 1 of 9 strata lack an arm\. \D+$"):
        fitted(Stratification(), gappy)
    rest, dropped = rows.take(~corner), fitted(Stratification(empty_strata="drop"), gappy)
    assert dropped.diagnostics()["dropped"] == len(gappy) - len(rest)
    assert dropped.estimate.estimate == pytest.approx(estimate(Stratification(), rest).estimate)
    on_treated = Stratification(estimand="att")
    assert estimate(on_treated, gappy).estimate == pytest.approx(
        estimate(on_treated, rest).estimate
    )


def test_continuous_covariates_need_bins():
    rows = simulated(n=5000).with_columns(["a"])
    with pytest.raises(FitError, match="Set bins"):
        fitted(Stratification(), rows)
    fit = fitted(Stratification(bins=20), rows)
    assert fit.diagnostics()["strata"] == 20
    assert abs(fit.estimate.estimate - 1) < 3 * fit.estimate.se


def test_balance_before_and_after():
    rows = simulated(discrete=True)
    arms = rows.covariates.a.groupby(rows.treatment)
    balance = fitted(Stratification(), rows).balance[0]
    gap = arms.mean()[1] - arms.mean()[0]
    assert balance.before == pytest.approx(gap / np.sqrt(arms.var(ddof=0).mean()))
    assert balance.after == pytest.approx(0, abs=1e-12)
