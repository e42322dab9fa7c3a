"""Selection among several offers, with least-squares candidates."""

from dataclasses import replace

import numpy as np
import pytest

from bakeoff.core.crossfit import Folds
from bakeoff.core.fit import Predictions
from bakeoff.core.rows import Observed
from bakeoff.policy.decision import Decision
from bakeoff.policy.recommendation import recommend
from bakeoff.policy.selection import select
from bakeoff.policy.spending import ALL_OFFERS, FLAT
from bakeoff.verdict.advice import decision_sentence, offer_sentences, winner


def advice_on(seed, coefficients, n=1_000, for_report=True, **money):
    """`coefficients` has an intercept and a slope for each offer. Also gives the rows' scores."""
    rng, n_arms = np.random.default_rng(seed), len(coefficients) + 1
    x, arm = np.column_stack([np.ones(n), rng.normal(size=n)]), rng.integers(n_arms, size=n)
    y = np.choose(arm, [0, *(coefficients @ x.T)]) + rng.normal(size=n)
    table = n_arms * y[:, None] * (arm[:, None] == np.arange(n_arms))
    scores, folds = table[:, 1:] - table[:, :1], Folds(np.arange(n) % 5, tuple(range(5)))

    def nuisance(rows):
        zeros = np.zeros((rows.sum(), n_arms))
        return Predictions(expected=zeros, chances=zeros + 1 / n_arms)

    def fitted(left_out):
        training = ~folds.mask(left_out)
        return x @ np.linalg.lstsq(x[training], scores[training])[0]

    outer = sum(folds.mask(own)[:, None] * fitted(own) for own in folds.outer)
    inner = {pair: Predictions(effect=fitted(pair)[folds.mask(pair)]) for pair in folds.inner}
    known = nuisance(folds.test), {pair: nuisance(folds.mask(pair)) for pair in folds.inner}
    decision = Decision(**money, offers=tuple("abcde"[: n_arms - 1]))
    observed = Observed(arm.astype(np.int8), y, n_arms=n_arms)
    models = {"line": (Predictions(effect=outer), inner)}
    found = select(observed, folds, known, models, decision, for_report)
    return recommend([found], decision), outer, scores


def test_the_value_and_each_offers_part_equal_naive_ones():
    cost = np.array([0.5, 0.5, 2])
    advice, effect, scores = advice_on(0, [[0.5, 1], [0.5, -1], [0, 0]], 4_000, cost=cost)

    def gained(offers):
        expected, true = (
            np.pad((own - cost)[:, offers], ((0, 0), (1, 0))) for own in (effect, scores)
        )
        return true[np.arange(4_000), expected.argmax(axis=1)]

    assert advice.action == "target"
    assert advice.policy.value.value == pytest.approx(gained([0, 1, 2]).mean())
    assert advice.policy.uses[0].adds.value == pytest.approx(
        np.mean(gained([0, 1, 2]) - gained([1, 2]))
    )
    assert [use.call for use in advice.policy.uses] == ["keep", "keep", "drop"]
    assert advice.spending[ALL_OFFERS][0].value.value == pytest.approx(advice.policy.value.value)
    assert advice.spending[2][0].value.value == pytest.approx(gained([1]).mean())
    assert "Not worth its cost here, beside the other choices: c." in offer_sentences(advice)


def test_the_untargeted_plan_mixes_two_offers_where_both_limits_bind():
    money = {"cost": np.array([1.0, 5.0]), "budget": 0.5, "spend": 1.5}
    advice = advice_on(1, [[4, 0], [10, 0]], 6_000, **money)[0]
    assert advice.everyone.value.value == pytest.approx(0.25 * 3 + 0.25 * 5, abs=0.2)
    untargeted = replace(advice, action="everyone")
    assert winner(untargeted) == "treat at random with a and with b"
    assert "25% at random with a and 25% at random with b" in decision_sentence(untargeted)
    assert max(point.spend for point in advice.spending[FLAT]) == pytest.approx(2.5)


def test_five_offers_that_just_cover_their_costs_are_seldom_said_to_gain():
    found = [advice_on(seed, np.zeros((5, 2)), 600, False)[0] for seed in range(200)]
    assert np.mean([advice.action == "target" for advice in found]) <= 0.05
    assert np.mean([any(use.call == "keep" for use in a.policy.uses) for a in found]) <= 0.05
    assert np.mean([advice.everyone.value.lower > 0 for advice in found]) <= 0.05
    assert np.mean([a.policy.value.lower <= 0 <= a.policy.value.upper for a in found]) >= 0.93
