"""The size of the next experiment, against closed forms."""

import numpy as np
import pytest
from scipy.stats import norm

from bakeoff.core.rows import Observed
from bakeoff.core.scores import Scores
from bakeoff.policy.decision import Decision
from bakeoff.policy.experiment import Experiments, leads, untargeted_policies
from bakeoff.verdict.rehearsal import on_sizes

SIZES = np.array([100.0, 400, 1600, 6400, 25_600])


def experiments(per_root):
    """In each world, the lead over everyone is this many errors times the root of the size."""
    lead = np.outer(SIZES**0.5, per_root)
    values = np.tile(1 + np.log10(SIZES)[:, None] / 10, len(per_root))
    return Experiments(SIZES, values, np.stack([100 + lead, lead], axis=-1), 1.5, 1, 0.5, 1000)


def test_a_lead_is_counted_in_the_errors_of_the_planned_size():
    rng, n = np.random.default_rng(0), 100_000
    effect, arm = np.resize([1.0, -1.0], n), rng.integers(2, size=n, dtype=np.int8)
    observed = Observed(arm, arm * effect + rng.normal(size=n))
    scores = Scores(observed, np.column_stack([0 * effect, effect]), np.full((n, 2), 0.5))
    rivals = untargeted_policies(effect, Decision(), None)
    found = leads(1.0 * (effect > 0), rivals, effect, scores, Decision(), 900)
    # Half the rows gain 1 with a variance of 4, so a row's variance is 2 + 1/4.
    assert found == pytest.approx([0.5 / (2.25 / 900) ** 0.5] * 2, rel=0.01)


def test_the_size_is_that_of_the_usual_power_formula():
    wanted = ((norm.ppf(0.975) + norm.ppf(0.8)) / 0.05) ** 2
    assert experiments([0.05]).enough == pytest.approx([wanted] * 3, rel=0.03)


def test_the_size_that_earns_most_is_that_of_a_plain_search():
    size = np.arange(100, 25_600)
    total = 0.5 * size + (50_000 - size) * (1 + np.log10(size) / 10)
    found = experiments([0.05]).richest(50_000)
    assert experiments([0.05]).without_testing == pytest.approx(1.3)
    assert found == pytest.approx((size[total.argmax()], total.max()), rel=0.03)


@pytest.mark.parametrize(
    ("per_root", "words"),
    [
        ([0.045, 0.05, 0.055], "four times in five from about 3,200 rows."),
        ([0, 0.05, 0.1], "from about 790 rows in a lucky world to over 25,600 rows in an unlucky"),
        ([0, 0, 0.001], "No size tried would do."),
    ],
)
def test_a_range_is_given_where_worlds_disagree(per_root, words):
    assert words in " ".join(on_sizes(experiments(per_root), "abcde", None))
