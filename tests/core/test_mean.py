"""The mean and its error, against textbook formulas and repeated sampling."""

import numpy as np
import pytest
from scipy import stats

from bakeoff.core.mean import Mean
from bakeoff.core.rows import Observed, two_arm_chances
from bakeoff.core.scores import Scores


def test_a_plain_mean_has_the_textbook_error_and_interval():
    values = np.random.default_rng(0).lognormal(size=50)
    found = Mean.of(values)
    assert (found.value, found.se) == pytest.approx((values.mean(), stats.sem(values)))
    interval = stats.norm.interval(0.95, values.mean(), stats.sem(values))
    assert (found.lower, found.upper) == pytest.approx(interval)


def test_too_few_rows_have_no_error():
    assert Mean.of(np.array([3.0])).value == 3
    assert np.isnan([Mean.of(np.array([3.0])).se, Mean.of(np.array([])).value]).all()


@pytest.mark.parametrize("seed", range(5))
def test_weights_and_clusters_give_the_sandwich_of_a_regression_on_a_constant(seed):
    rng = np.random.default_rng(seed)
    values, weights = rng.normal(size=60), rng.uniform(0.1, 3, 60)
    clusters = rng.choice([0, 4, 7, 8, 30, 900], 60)
    value = np.average(values, weights=weights)
    pulls = [(weights * (values - value))[clusters == name].sum() for name in set(clusters)]
    variance = len(pulls) / (len(pulls) - 1) * np.dot(pulls, pulls) / weights.sum() ** 2
    found = Mean.of(values, weights, clusters)
    assert (found.value, found.variance) == pytest.approx((value, variance))


def test_copies_of_a_row_in_its_cluster_add_no_certainty():
    values = np.random.default_rng(0).normal(size=40)
    copied = Mean.of(values.repeat(7), clusters=np.arange(40).repeat(7))
    assert copied.se == pytest.approx(Mean.of(values).se)


def test_the_error_of_a_clustered_ratio_is_its_spread_between_samples():
    rng, clusters, found = np.random.default_rng(0), np.arange(100).repeat(4), []
    for _ in range(2000):
        bottom = rng.uniform(1, 2, 400)
        found.append(Mean.ratio(bottom * rng.normal(2, 1, 100)[clusters], bottom, clusters))
    spread = np.std([mean.value for mean in found])
    assert np.mean([mean.se for mean in found]) == pytest.approx(spread, rel=0.05)


def effect_of(arm, outcome, clusters=None):
    expected = np.full((len(arm), 2), outcome.mean())
    chances = two_arm_chances(np.full(len(arm), arm.mean()))
    observed = Observed(arm.astype(np.int8), outcome, clusters=clusters)
    return Scores(observed, expected, chances).average_effect()


def test_few_clusters_give_students_interval():
    store = np.arange(400) % 10
    found = effect_of(store % 2, np.random.default_rng(0).normal(size=10)[store], store)
    interval = stats.t.interval(0.95, 9, found.value, found.se)
    assert (found.lower, found.upper) == pytest.approx(interval)


def test_an_interval_covers_with_a_small_arm_and_a_rare_skewed_outcome():
    rng, arm = np.random.default_rng(0), 1 * (np.arange(4_000) < 200)
    outcomes = (rng.random((1_000, 4_000)) < 0.05) * rng.lognormal(size=(1_000, 4_000))
    found = [effect_of(arm, outcome) for outcome in outcomes]
    assert np.mean([abs(mean.value) < 1.96 * mean.se for mean in found]) < 0.9
    assert np.mean([mean.lower < 0 < mean.upper for mean in found]) > 0.94


def test_too_few_events_give_no_interval():
    found = effect_of(1 * (np.arange(4_000) < 200), 1.0 * (np.arange(4_000) % 100 == 0))
    assert np.isnan([found.lower, found.upper]).all() and not found.differs_from_zero
