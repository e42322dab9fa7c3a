"""From every seed's evidence to one recommendation."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from bakeoff.core.mean import Mean
from bakeoff.core.overlap import Overlap
from bakeoff.core.sensitivity import Sensitivity
from bakeoff.policy.decision import Constants, Decision
from bakeoff.policy.offers import Effects, Use
from bakeoff.policy.selection import Selection, Valued
from bakeoff.policy.spending import Point
from bakeoff.policy.uncertainty import over_seeds

Action = Literal["target", "probably", "everyone", "no_one", "poor_overlap", "unidentified"]
LEAST_EDGE = 0.01
"""An unproven gain from targeting is not worth a model if its `Choice.edge` is below this."""


@dataclass(frozen=True)
class Recommendation:
    action: Action
    decision: Decision
    model: str | None
    """The best model to target with, whether or not targeting pays."""
    targeted: Valued
    untargeted: Valued
    everyone: Valued
    models: dict[str, Valued]
    behind_model: dict[str, Mean]
    effects: tuple[Effects, ...]
    constants: Constants
    """The effects that an untargeted recommendation rests on."""
    refitted_constants: tuple[Constants, ...]
    overlap: Overlap
    spending: dict[int, list[Point]]
    baselines: tuple[Valued, ...] = ()

    @property
    def withheld(self) -> bool:
        return self.action in ("poor_overlap", "unidentified")

    @property
    def targets(self) -> bool:
        return self.action in ("target", "probably")

    @property
    def winning_model(self) -> str | None:
        return self.model if self.targets else None

    @property
    def policy(self) -> Valued:
        """The recommended way of choosing, valued on rows that had no part in the choice."""
        return self.targeted if self.targets else self.untargeted

    @property
    def sensitivities(self) -> dict[str, Sensitivity]:
        """Of each average effect, and of the recommended policy's lead over an untargeted rival."""
        names = [f"average effect of {offer}" for offer in self.decision.offers]
        found = {
            name if len(names) > 1 else "average effect": Sensitivity(own.on_all, own.bias_scale)
            for name, own in zip(names, self.effects, strict=True)
        }
        if self.targets:
            leads = self.targeted.over_no_one, self.targeted.over_everyone
            rivals = map(_lead, leads, self.targeted.bias_scales, strict=True)
            found["recommendation"] = min(rivals, key=lambda lead: lead.robustness)
        elif not self.withheld:
            lead = self.everyone.value if self.action == "everyone" else -self.everyone.value
            found["recommendation"] = _lead(lead, self.everyone.bias_scales[0])
        return found


def _lead(gain: Mean, scale: float) -> Sensitivity:
    """The held-out rows may lean against the best bet. Then it has no lead to lose."""
    return Sensitivity(replace(gain, value=max(gain.value, 0)), scale)


def recommend(
    selections: Sequence[Selection], decision: Decision, identified: bool = True
) -> Recommendation:
    votes = Counter(s.choice.model for s in selections if s.choice.model is not None)
    model = votes.most_common(1)[0][0] if votes else None
    agreeing = [s for s in selections if s.choice.model == model]
    targeted = _pooled([s.targeted for s in selections])
    overlap = max((s.overlap for s in selections), key=lambda overlap: overlap.lacking)
    everyone = _pooled([s.everyone for s in selections])
    constants = tuple(np.mean([s.choice.constants for s in selections], axis=0).tolist())
    # Targeting must beat every untargeted policy, so however many there are, no correction is due.
    lotteries = map(over_seeds, zip(*(s.over_lotteries for s in selections), strict=True))
    leads = [targeted.over_no_one, targeted.over_everyone, *lotteries]
    edge = np.mean([s.choice.edge for s in agreeing])
    action: Action
    if not identified:
        action = "unidentified"
    elif overlap.poor:
        action = "poor_overlap"
    elif model is not None and all(lead.lower > 0 for lead in leads):
        action = "target"
    elif edge > LEAST_EDGE and not targeted.from_targeting.upper < 0:
        action = "probably"
    else:
        action = "everyone" if decision.pays(constants) else "no_one"
    names = dict.fromkeys(name for s in selections for name in s.models)
    return Recommendation(
        action,
        decision,
        model,
        targeted,
        _pooled([s.untargeted for s in selections]),
        replace(everyone, value=everyone.value.one_of(len(leads) - 2)),
        {name: _pooled([s.models[name] for s in selections if name in s.models]) for name in names},
        {
            name: over_seeds(found)
            for name in names
            if (found := [s.behind_choice[name] for s in agreeing if name in s.behind_choice])
        },
        tuple(map(Effects.pooled, zip(*(s.effects for s in selections), strict=True))),
        constants,
        tuple(own for s in selections for own in s.refitted_constants),
        overlap,
        {
            key: [*map(Point.pooled, zip(*(s.spending[key] for s in selections), strict=True))]
            for key in selections[0].spending
        },
        tuple(map(_pooled, zip(*(s.baselines for s in selections), strict=True))),
    )


def _pooled(seeds: Sequence[Valued]) -> Valued:
    return Valued(
        float(np.mean([seed.share_treated for seed in seeds])),
        over_seeds([seed.value for seed in seeds]),
        over_seeds([seed.over_no_one for seed in seeds]),
        over_seeds([seed.over_everyone for seed in seeds]),
        tuple(np.mean([seed.bias_scales for seed in seeds], axis=0).tolist()),
        tuple(
            Use.pooled(own, len(seeds[0].uses))
            for own in zip(*(s.uses for s in seeds), strict=True)
        ),
        *np.mean([(seed.spend, seed.outcome) for seed in seeds], axis=0).tolist(),
    )
