import numpy as np
import pytest

from bakeoff.core.overlap import Overlap, floors, lacks_overlap
from bakeoff.core.rows import Observed, two_arm_chances


def assigned(propensity, **design):
    arm = np.random.default_rng(0).random(len(propensity)) < propensity
    return Observed(arm.astype(np.int8), np.zeros(len(arm)), **design)


@pytest.mark.parametrize(
    ("propensity", "poor"), [([0.02], False), ([0.002, 0.002, 0.6], True), ([0.5, 0.99], True)]
)
def test_a_small_arm_is_not_poor_overlap_but_a_separated_one_is(propensity, poor):
    propensity = np.resize(propensity, 3000)
    assert Overlap.of(two_arm_chances(propensity), assigned(propensity)).poor == poor


@pytest.mark.parametrize("n_arms", [2, 4])
def test_a_row_lacks_overlap_under_five_percent_or_a_quarter_of_an_arms_share(n_arms):
    chances = np.random.default_rng(0).dirichlet(0.3 * 2.0 ** np.arange(n_arms), 500)
    shares = chances.mean(axis=0)
    naive = [any(row[k] < min(0.05, shares[k] / 4) for k in range(n_arms)) for row in chances]
    assert 0 < sum(naive) < 500
    assert lacks_overlap(chances, floors(shares)).tolist() == naive


def test_a_closed_region_is_found_though_the_model_hedges():
    chances = two_arm_chances(np.resize([0.5, 0.5, 0.5, 0.9], 2000))
    assert Overlap.of(chances, assigned(chances[:, 1])).lacking == 0
    assert Overlap.of(chances, assigned(np.resize([0.5, 0.5, 0.5, 1], 2000))).lacking == 0.25


def test_a_known_chance_is_trusted_down_to_one_percent():
    chances = two_arm_chances(np.resize([0.5, 0.5, 0.97, 0.995], 2000))
    assert Overlap.of(chances, assigned(chances[:, 1], chances=chances)).lacking == 0.25
