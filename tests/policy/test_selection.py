"""The selection step, with least-squares candidates so that hundreds of campaigns are cheap."""

import numpy as np
import pytest

from bakeoff.core.crossfit import Folds
from bakeoff.core.fit import Predictions
from bakeoff.core.rows import Observed
from bakeoff.core.scores import Scores
from bakeoff.policy.choosing import Validation
from bakeoff.policy.cutoff import lottery
from bakeoff.policy.decision import Decision
from bakeoff.policy.recommendation import recommend
from bakeoff.policy.selection import select
from bakeoff.policy.uplift import SHARES, uplift_curve

FREE = Decision()
CANDIDATES = {"constant": [0], "first": [0, 1], "second": [0, 2], "both": [0, 1, 2]}


def campaign(seed, effect, n=500):
    rng = np.random.default_rng(seed)
    x = np.column_stack([np.ones(n), rng.normal(size=(n, 2))])
    z = rng.integers(0, 2, n).astype(np.int8)
    return x, z, z * (x @ effect) + rng.normal(size=n)


def selected(x, z, y, decision=FREE, held_out=(0, 1, 2, 3, 4), candidates=CANDIDATES):
    folds, scores = Folds(np.arange(len(y)).astype(np.int64) % 5, held_out), y * (4 * z - 2)

    def nuisance(rows):
        zeros = np.zeros((rows.sum(), 2))
        return Predictions(expected=zeros, chances=zeros + 0.5)

    def fitted(columns, left_out):
        own, training = x[:, columns], ~folds.mask(left_out)
        return own @ np.linalg.lstsq(own[training], scores[training])[0]

    def predicted(columns):
        outer = np.zeros(len(y))
        for left_out in folds.outer:
            outer += folds.mask(left_out) * fitted(columns, left_out)
        inner = {p: Predictions(effect=fitted(columns, p)[folds.mask(p)]) for p in folds.inner}
        return Predictions(effect=outer[folds.test]), inner

    inner = {pair: nuisance(folds.mask(pair)) for pair in folds.inner}
    answers = {name: predicted(c) if c else (None, None) for name, c in candidates.items()}
    return select(Observed(z, y), folds, (nuisance(folds.test), inner), answers, decision)


def action(*data, decision=FREE, **options):
    return recommend([selected(*data, decision, **options)], decision).action


def test_the_targeted_value_equals_a_naive_nested_cross_validation():
    x, z, y = campaign(0, [0.1, 1, 0])
    scores, label, value = y * (4 * z - 2), np.arange(500) % 5, 0
    for fold in range(5):
        slope, intercept = np.polyfit(x[label != fold, 1], scores[label != fold], 1)
        treat = 2 * (intercept + slope * x[:, 1]) > 0.3
        value += (2 * scores - 0.3)[treat & (label == fold)].sum() / 500
    found = selected(x, z, y, Decision(2, 0.3), candidates={"second": [0, 2], "first": [0, 1]})
    assert found.choice.model == "first"
    assert found.targeted.value.value == pytest.approx(value)
    assert found.everyone.value.value == pytest.approx(2 * scores.mean() - 0.3)
    assert found.everyone.value.se == pytest.approx(2 * scores.std(ddof=1) / 500**0.5)


@pytest.mark.parametrize("held_out", [(0, 1, 2, 3, 4), (0,)])
def test_a_folds_outcomes_have_no_part_in_its_choice(held_out):
    x, z, y = campaign(1, [0, 0.2, 0.2])
    tampered = np.where(np.arange(500) % 5 == 0, 100 * z * x[:, 2], y)
    before, after = (selected(x, z, outcome, held_out=held_out) for outcome in (y, tampered))
    assert before.fold_choices[0] == after.fold_choices[0]
    assert before.targeted != after.targeted


def test_noise_is_not_called_targeting_and_its_interval_covers():
    found = [selected(*campaign(seed, [0, 0, 0])) for seed in range(200)]
    assert np.mean([recommend([s], FREE).action == "target" for s in found]) <= 0.05
    assert np.mean([s.targeted.value.lower <= 0 <= s.targeted.value.upper for s in found]) >= 0.92


@pytest.mark.parametrize(
    ("effect", "decision", "expected"),
    [
        ([0, 1, 0], FREE, "target"),
        ([1, 0, 0], FREE, "everyone"),
        ([1, 0, 0], Decision(cost=2), "no_one"),
        ([-1, 0, 0], Decision(value=-1), "everyone"),
        ([4, 1, 0], FREE, "everyone"),
        ([4, 1, 0], Decision(budget=0.3), "target"),
    ],
)
def test_the_recommendation_follows_the_money(effect, decision, expected):
    assert action(*campaign(2, effect, 3000), decision=decision) == expected


def test_under_a_budget_a_weak_ranking_beats_a_lottery():
    rule = Decision(budget=0.3)
    actions = [action(*campaign(seed, [0.5, 0.1, 0]), decision=rule) for seed in range(40)]
    assert actions.count("probably") > 20 > 4 * actions.count("target")


def test_acting_on_the_best_bet_earns_more_than_waiting_for_proof():
    bet, proof = [], []
    for seed in range(100):
        x, z, y = campaign(seed, [0, 0.15, 0])
        advice = recommend([selected(x, z, y)], FREE)
        own = x[:, CANDIDATES[advice.model]]
        gain = np.mean(0.15 * x[:, 1] * (own @ np.linalg.lstsq(own, y * (4 * z - 2))[0] > 0))
        bet.append(gain * advice.targets)
        proof.append(gain * (advice.action == "target"))
    assert np.mean(bet) > 3 * np.mean(proof)
    assert np.mean(bet) > 0.4 * 0.15 / np.sqrt(2 * np.pi)  # of what the best policy gains


def test_a_noisy_model_is_not_worth_following_where_one_action_clearly_pays():
    rng = np.random.default_rng(0)
    z, noise = rng.integers(0, 2, 4_000).astype(np.int8), rng.normal(size=4_000)
    zeros = np.zeros((4_000, 2))
    scores = Scores(Observed(z, z + rng.normal(size=4_000)), zeros, zeros + 0.5)
    found = Validation(scores, [z >= 0], {"noisy": 1 + noise}, FREE).choose()
    assert (found.model, FREE.pays(found.constants), found.targets) == ("noisy", True, False)


def test_failed_candidates_leave_the_untargeted_choice():
    assert action(*campaign(2, [1, 1, 0]), candidates={"broken": None}) == "everyone"


def test_more_seeds_do_not_narrow_the_interval():
    x, z, y = campaign(3, [0, 1, 0])
    orders = (np.random.default_rng(seed).permutation(500) for seed in range(10))
    seeds = [selected(x[order], z[order], y[order]) for order in orders]
    assert recommend(seeds, FREE).targeted.value.se >= np.mean([s.targeted.value.se for s in seeds])


def test_a_few_rows_without_a_rare_purchase_prove_nothing():
    rng = np.random.default_rng(0)
    gain = np.where(rng.random(20_000) < 0.005, 100.0, 0) - 0.05 + rng.normal(0, 0.01, 20_000)
    policy = np.ones(20_000)
    policy[np.flatnonzero(gain < 1)[:100]] = 0
    arm = (np.arange(20_000) % 2).astype(np.int8)
    observed = Observed(arm, gain * (arm - 0.5))
    scores = Scores(observed, np.zeros((20_000, 2)), np.full((20_000, 2), 0.5))
    assert scores.mean((policy - 1) * gain).lower > 0
    assert Validation(scores, [], {}, FREE).contrast(policy, np.ones(20_000)).lower < 0


def test_uplift_is_the_gain_of_the_best_ranked_rows():
    effect, gain = np.random.default_rng(0).normal(size=(2, 100))
    whole, ones = [np.ones(100, bool)], np.ones(100)
    naive = [gain[np.argsort(-effect)][: round(100 * share)].sum() / 100 for share in SHARES]
    np.testing.assert_allclose(uplift_curve(effect, gain, ones, whole, FREE), naive, atol=1e-12)
    first = np.arange(100) < 50
    per_fold = uplift_curve(first.astype(float), gain, ones, [first, ~first], FREE)
    np.testing.assert_allclose(per_fold, SHARES * gain.mean(), atol=1e-12)


@pytest.mark.parametrize("seed", range(20))
def test_actions_fill_the_budget_best_first_in_any_row_order(seed):
    rng = np.random.default_rng(seed)
    n, percent = int(rng.integers(1, 300)), int(rng.integers(1, 101))
    effect, ids = rng.integers(-1, 4, n).astype(float), [f"{row:04}" for row in range(n)]
    decision = Decision(budget=percent / 100)
    treat = decision.arms(effect, lottery(ids, 1)) == 1
    assert treat.sum() == min(n * percent // 100, (effect > 0).sum())
    assert effect[treat].min(initial=9) >= effect[~treat].max(initial=0)
    backwards = decision.arms(effect[::-1], lottery(ids[::-1], 1))
    assert (backwards[::-1] == treat).all()


@pytest.mark.parametrize("seed", range(10))
def test_a_weighted_budget_is_that_of_repeated_rows_and_is_never_exceeded(seed):
    rng = np.random.default_rng(seed)
    effect, counts = 1.0 * rng.integers(-1, 6, 80), rng.integers(1, 5, 80)
    decision = Decision(budget=rng.uniform(0.05, 0.9))
    policy = decision.policy(effect, 1.0 * counts)
    np.testing.assert_allclose(policy.repeat(counts), decision.policy(effect.repeat(counts)))
    assert decision.arms(effect, rng.random(80), counts) @ counts <= decision.budget * counts.sum()
