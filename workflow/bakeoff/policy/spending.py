"""What each amount of money gains."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from bakeoff.core.by_offer import over_offers
from bakeoff.core.mean import Mean
from bakeoff.core.rows import Floats
from bakeoff.policy.choosing import Validation
from bakeoff.policy.decision import Decision
from bakeoff.policy.uncertainty import over_seeds

ALL_OFFERS, FLAT = -1, 0
# Shares of the most that could be spent. Curves bend most near zero.
STEPS = (np.arange(1, 13) / 12) ** 2
LAVISH = 1e6
"""With values this many times larger, costs only use up the money, so all of it gets spent."""


@dataclass(frozen=True)
class Point:
    spend: float
    value: Mean
    """The net gain. Both are per row."""
    share_treated: float = 0.0

    @classmethod
    def pooled(cls, seeds: Sequence[Point]) -> Point:
        spend, share = np.mean([(seed.spend, seed.share_treated) for seed in seeds], 0).tolist()
        return cls(spend, over_seeds([seed.value for seed in seeds]), share)


def counts_rows(decision: Decision) -> bool:
    """Whether the number treated says all: nothing costs money, or all rows cost the same."""
    return bool(not decision.counts_money or np.max(decision.cost) <= 0)


def spending_curves(outside: Validation, ranked: Floats, flat: Floats) -> dict[int, list[Point]]:
    """By the arm of an offer alone, `ALL_OFFERS` or `FLAT`, which gives all the same effects."""
    scores = outside.scores
    alone = ((arm, ranked * scores.only(arm)) for arm in scores.offers if len(scores.offers) > 1)
    effects = chain([(ALL_OFFERS, ranked), (FLAT, flat)], alone)
    return {key: _curve(outside, effect) for key, effect in effects}


def _curve(outside: Validation, effect: Floats) -> list[Point]:
    """The first point is where `effect` says to stop. The rest spend more and more, regardless."""
    decision, weights = outside.decision, outside.weights
    most = decision.budget * float(np.max(decision.on_average(weights).cost))
    lavish = replace(decision, value=decision.value * LAVISH)
    steps = (
        replace(lavish, budget=s) if counts_rows(decision) else replace(lavish, spend=most * s)
        for s in STEPS
    )
    points = []
    for rule in (replace(decision, spend=math.inf), *steps):
        policy = rule.policy_by_fold(effect, outside.folds, weights)
        spent, share = map(outside.scores.mean, (decision.spent(policy), over_offers(policy)))
        points.append(Point(spent.value, outside.value(policy), share.value))
    return points
