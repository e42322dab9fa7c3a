import numpy as np
import pytest

from bakeoff.core.overlap import Overlap, lacks_overlap
from bakeoff.core.rows import two_arm_chances


@pytest.mark.parametrize(
    ("propensity", "poor"), [([0.02], False), ([0.002, 0.002, 0.6], True), ([0.5, 0.99], True)]
)
def test_a_small_arm_is_not_poor_overlap_but_a_separated_one_is(propensity, poor):
    chances = two_arm_chances(np.resize(propensity, 3000))
    assert Overlap.of(chances, chances.mean(axis=0)).poor == poor


@pytest.mark.parametrize("n_arms", [2, 4])
def test_a_row_lacks_overlap_under_five_percent_or_a_quarter_of_an_arms_share(n_arms):
    chances = np.random.default_rng(0).dirichlet(0.3 * 2.0 ** np.arange(n_arms), 500)
    shares = chances.mean(axis=0)
    naive = [any(row[k] < min(0.05, shares[k] / 4) for k in range(n_arms)) for row in chances]
    assert 0 < sum(naive) < 500
    assert lacks_overlap(chances, shares).tolist() == naive
    assert Overlap.of(chances, shares).lacking == np.mean(naive)
