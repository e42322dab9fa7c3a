"""The allocation, against SciPy's linear programme."""

import math

import numpy as np
import pytest
from scipy.optimize import linprog

from bakeoff.policy.decision import Decision


def problem(seed):
    """Whole numbers make ties, and some costs are zero."""
    rng = np.random.default_rng(seed)
    n, n_offers = rng.integers(1, 60), rng.integers(2, 6)
    shape = (n if seed % 2 else 1), n_offers
    if seed % 3:
        gain, cost = 1.0 * rng.integers(-2, 5, (n, n_offers)), 1.0 * rng.integers(0, 4, shape)
    else:
        gain, cost = rng.normal(0.5, 1, (n, n_offers)), rng.exponential(size=shape)
    budget, spend = rng.choice([1, rng.uniform(0.05, 0.9)]), rng.choice([math.inf, *rng.random(3)])
    decision = Decision(1.0, cost, budget, spend, tuple("abcde"[:n_offers]))
    weights = rng.integers(0, 4, n) + 0.5 if seed % 5 == 0 else None
    return decision, gain + cost, weights, rng


def optimum(decision, effect, weights, room):
    (n, n_offers), cost = effect.shape, np.broadcast_to(decision.cost, effect.shape)
    units = weights.repeat(n_offers)
    rows = [*np.eye(n).repeat(n_offers, axis=1), units, units * cost.ravel()]
    limits = [*np.ones(n), room, min(decision.spend * weights.sum(), 1e9)]
    return -linprog(-units * (effect - cost).ravel(), rows, limits).fun


@pytest.mark.parametrize("seeds", np.split(np.arange(400), 4))
def test_the_policy_is_the_linear_programmes(seeds):
    for seed in seeds:
        decision, effect, given, _ = problem(seed)
        policy, weights = decision.policy(effect, given), np.ones(len(effect))
        weights = weights if given is None else given
        room = decision.budget * weights.sum()
        assert policy.min() >= 0 and policy.sum(axis=1).max() <= 1 + 1e-12
        assert weights @ policy.sum(axis=1) <= room + 1e-9
        assert weights @ decision.spent(policy) <= decision.spend * weights.sum() + 1e-9
        gained = weights @ (policy * (effect - decision.cost)).sum(axis=1)
        assert gained == pytest.approx(optimum(decision, effect, weights, room), abs=1e-6), seed


@pytest.mark.parametrize("seeds", np.split(np.arange(400), 4))
def test_the_arms_keep_both_limits_and_lose_at_most_one_rows_gain(seeds):
    for seed in seeds:
        decision, effect, given, rng = problem(seed)
        tickets, weights = rng.random(len(effect)), np.ones(len(effect)) if given is None else given
        arms, room = decision.arms(effect, tickets, given), decision.budget * weights.sum()
        taken = (arms[:, None] == np.arange(1, effect.shape[1] + 1)) * weights[:, None]
        gain = effect - decision.cost
        assert taken.sum() <= room + 1e-9
        assert np.sum(taken * decision.cost) <= decision.spend * weights.sum() + 1e-9
        # Rows of unequal weight may leave a gap under each limit.
        gaps = 2 if given is not None and decision.budget < 1 and decision.spend < math.inf else 1
        best = optimum(decision, effect, weights, math.floor(room) if given is None else room)
        assert np.sum(taken * gain) >= best - gaps * max((gain.T * weights).max(), 0) - 1e-5, seed


def test_equal_rows_share_two_offers_at_both_limits_by_their_tickets():
    n, decision = 200_000, Decision(1.0, np.array([1.0, 5.0]), 0.5, 1.5, ("cheap", "dear"))
    effect, tickets = np.tile([4.0, 10.0], (n, 1)), np.random.default_rng(0).random(n)
    np.testing.assert_allclose(decision.policy(effect), 0.25)
    np.testing.assert_allclose(decision.best_lottery((4, 10)), 0.25)
    arms = decision.arms(effect, tickets)
    assert arms[np.argsort(tickets)].tolist() == [2] * 50_000 + [1] * 50_000 + [0] * 100_000


def test_money_that_fits_exactly_is_all_spent():
    effect, decision = np.linspace(3, 9, 777), Decision(cost=2.5, spend=500 / 777)
    assert decision.arms(effect, np.arange(777.0)).tolist() == [0] * 577 + [1] * 200


@pytest.mark.parametrize("seed", range(0, 60, 2))
def test_the_best_lottery_is_the_policy_of_equal_effects(seed):
    decision, effect, _, _ = problem(seed)
    decision = Decision(1.0, decision.cost[0], decision.budget, decision.spend, decision.offers)
    gain = effect[0] - decision.cost
    best = max(decision.best_lottery(tuple(effect[0])) @ gain, 0)
    assert best == pytest.approx(decision.policy(effect[:1])[0] @ gain)


@pytest.mark.parametrize("budget", [1, 0.3])
def test_a_first_guess_at_the_price_changes_nothing(budget, monkeypatch):
    rng = np.random.default_rng(0)
    cost = rng.exponential(size=(40_000, 3))
    effect = cost + rng.normal(size=cost.shape)
    decision = Decision(1.0, cost, budget, 0.1, ("a", "b", "c"))
    quick = decision.policy(effect)
    monkeypatch.setattr("bakeoff.policy.allocation.MANY_ROWS", math.inf)
    np.testing.assert_allclose(quick, decision.policy(effect), atol=1e-6)


@pytest.mark.parametrize("limits", [(0.5, math.inf), (1, 0.5)])
def test_a_huge_cost_bars_its_own_offer_and_nothing_else(limits):
    effect = np.linspace(1.1, 2, 10)[:, None] * [1, 3]
    decision = Decision(1.0, np.array([1, 1e12]), *limits, ("open", "barred"))
    assert decision.arms(effect, np.arange(10.0)).tolist() == [0] * 5 + [1] * 5
