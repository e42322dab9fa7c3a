"""What each offer does, and what it adds to a policy."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bakeoff.core.mean import Mean
from bakeoff.core.overlap import TOLERATED
from bakeoff.core.rows import Floats, weights_of
from bakeoff.core.scores import Scores
from bakeoff.core.sensitivity import Sensitivity
from bakeoff.policy.choosing import Validation
from bakeoff.policy.uncertainty import over_seeds

LEAST_SHARE = 0.005
"""An offer that goes to fewer of the rows is not worth running."""


@dataclass(frozen=True)
class Effects:
    """One offer's average effects. They leave out the rows that lack overlap."""

    on_all: Mean
    bias_scale: float
    """The `Sensitivity.scale` of that."""
    on_treated: Mean
    treated_lacking: float
    """The share of the treated who had almost no chance to be controls."""
    earlier: Mean | None
    """That of the training rows, if a test file's differs from it by more than chance."""

    @classmethod
    def of(cls, every_row: Scores, arm: int, earlier: Mean | None) -> Effects:
        scores = every_row.with_overlap
        effect = scores.average_effect(arm)
        closed = every_row.chances[:, 0] < every_row.overlap.cutoffs[0]
        treated = weights_of(every_row.observed) * (every_row.observed.arm == arm)
        lacking = float(np.average(closed, weights=treated))
        comparable = every_row if lacking > TOLERATED else every_row.counting(~closed)
        scale = Sensitivity.of(effect, scores, scores.only(arm)).scale
        return cls(effect, scale, comparable.effect_on_treated(arm), lacking, earlier)

    @classmethod
    def pooled(cls, seeds: Sequence[Effects]) -> Effects:
        earlier = [seed.earlier for seed in seeds if seed.earlier]
        return cls(
            over_seeds([seed.on_all for seed in seeds]),
            float(np.mean([seed.bias_scale for seed in seeds])),
            over_seeds([seed.on_treated for seed in seeds]),
            max(seed.treated_lacking for seed in seeds),
            over_seeds(earlier) if 2 * len(earlier) >= len(seeds) else None,
        )


@dataclass(frozen=True)
class Use:
    """One of several offers' part in a policy."""

    share: float
    spend: float
    adds: Mean
    """What the policy would lose on held-out rows, if it had to make do with the other offers."""

    @classmethod
    def pooled(cls, seeds: Sequence[Use], n_offers: int) -> Use:
        share, spend = np.mean([(seed.share, seed.spend) for seed in seeds], axis=0).tolist()
        return cls(share, spend, over_seeds([seed.adds for seed in seeds]).one_of(n_offers))

    @property
    def call(self) -> str:
        if self.share < LEAST_SHARE or self.adds.upper < 0:
            return "drop"
        return "keep" if self.adds.lower > 0 else "unproven"


def uses(outside: Validation, followed: Floats, final: Floats) -> tuple[Use, ...]:
    """`followed` is the effects that each fold acted on, and `final` the policy to be used."""
    scores, decision = outside.scores, outside.decision
    if len(scores.offers) == 1:
        return ()
    whole, found = decision.policy_by_fold(followed, outside.folds, outside.weights), []
    for arm in scores.offers:
        only = scores.only(arm)
        without = decision.policy_by_fold(followed * (1 - only), outside.folds, outside.weights)
        share, spend = scores.mean(final[:, arm - 1]), scores.mean(decision.spent(final * only))
        found.append(Use(share.value, spend.value, outside.contrast(whole, without)))
    return tuple(found)
