"""The table of scores, against its formula written out row by row."""

import numpy as np
import pytest

from bakeoff.core.rows import Observed
from bakeoff.core.scores import Scores


def world(n, n_arms, seed=0):
    """Confounded rows, with the true expected outcomes and chances."""
    rng = np.random.default_rng(seed)
    x, arms = rng.uniform(-1, 1, (n, 1)), np.arange(n_arms)
    chances = np.exp(x * arms) / np.exp(x * arms).sum(axis=1, keepdims=True)
    arm = (rng.random((n, 1)) > chances.cumsum(axis=1)).sum(axis=1).astype(np.int8)
    expected = 3 * x + arms * (1 + x)
    outcome = expected[np.arange(n), arm] + rng.normal(size=n)
    return Observed(arm, outcome, n_arms=n_arms), expected, chances


@pytest.mark.parametrize("n_arms", [2, 3, 5])
@pytest.mark.parametrize("clip", [0, 0.3])
def test_the_table_is_the_formula(n_arms, clip):
    rows, expected, chances = world(50, n_arms)
    scores = Scores(rows, expected, chances, clip)
    for i, k in np.ndindex(expected.shape):
        chance = min(max(chances[i, k], clip), 1 - clip)
        correction = (rows.outcome[i] - expected[i, k]) / chance if rows.arm[i] == k else 0
        assert scores.table[i, k] == pytest.approx(expected[i, k] + correction)
    assert scores.n_clipped == sum(min(row) < clip for row in chances)


@pytest.mark.parametrize("wrong", ["expected", "chances"])
def test_either_right_model_gives_each_arms_effect_on_everyone_and_on_the_treated(wrong):
    rows, expected, chances = world(100_000, 3)
    given = {"expected": expected, "chances": chances} | {wrong: np.full(expected.shape, 1 / 3)}
    scores = Scores(rows, **given)
    for arm in (1, 2):
        truth = expected[:, arm] - expected[:, 0]
        ate, att = scores.average_effect(arm), scores.effect_on_treated(arm)
        assert max(ate.se, att.se) < 0.04
        assert ate.value == pytest.approx(truth.mean(), abs=4 * ate.se)
        assert att.value == pytest.approx(truth[rows.arm == arm].mean(), abs=4 * att.se)


def test_a_weight_counts_as_copies_of_the_row():
    rows, expected, chances = world(80, 2)
    counts = np.arange(80) % 3 + 1
    copies = np.arange(80).repeat(counts)
    weighted = Scores(Observed(rows.arm, rows.outcome, 1.0 * counts), expected, chances)
    repeated = Observed(rows.arm[copies], rows.outcome[copies], clusters=copies)
    copied = Scores(repeated, expected[copies], chances[copies])
    for average in (lambda s: s.mean(s.effect()), Scores.effect_on_treated):
        found, wanted = average(weighted), average(copied)
        assert (found.value, found.se) == pytest.approx((wanted.value, wanted.se))


def test_the_residuals_are_robinsons():
    rows, expected, chances = world(50, 2)
    outcome, treatment = Scores(rows, expected, chances).residuals()
    np.testing.assert_allclose(outcome, rows.outcome - (chances * expected).sum(axis=1))
    np.testing.assert_allclose(treatment, rows.arm - chances[:, 1])
