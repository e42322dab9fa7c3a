"""From every seed's evidence to one recommendation."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from bakeoff.core.mean import Mean
from bakeoff.core.overlap import Overlap
from bakeoff.core.sensitivity import Sensitivity
from bakeoff.policy.decision import Decision
from bakeoff.policy.selection import Selection, Valued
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
    effect: Mean
    constant: float
    """The one effect for all rows that an untargeted recommendation rests on."""
    refitted_constants: tuple[float, ...]
    overlap: Overlap
    effect_scale: float
    effect_on_treated: Mean
    treated_lacking: float
    earlier_effect: Mean | None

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
        """Of the average effect, and of the recommended policy's lead over an untargeted rival."""
        found = {"average effect": Sensitivity(self.effect, self.effect_scale)}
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
    effect = over_seeds([s.effect for s in selections])
    constant = float(np.mean([s.choice.effect for s in selections]))
    earlier = [s.earlier_effect for s in selections if s.earlier_effect]
    edge = np.mean([s.choice.edge for s in agreeing])
    action: Action
    if not identified:
        action = "unidentified"
    elif overlap.poor:
        action = "poor_overlap"
    elif model is not None and min(targeted.over_no_one.lower, targeted.over_everyone.lower) > 0:
        action = "target"
    elif edge > LEAST_EDGE and not targeted.from_targeting.upper < 0:
        action = "probably"
    else:
        action = "everyone" if decision.net_gain(np.array(constant)) > 0 else "no_one"
    names = dict.fromkeys(name for s in selections for name in s.models)
    return Recommendation(
        action,
        decision,
        model,
        targeted,
        _pooled([s.untargeted for s in selections]),
        everyone,
        {name: _pooled([s.models[name] for s in selections if name in s.models]) for name in names},
        {
            name: over_seeds(found)
            for name in names
            if (found := [s.behind_choice[name] for s in agreeing if name in s.behind_choice])
        },
        effect,
        constant,
        tuple(effect for s in selections for effect in s.refitted_constants),
        overlap,
        float(np.mean([s.effect_scale for s in selections])),
        over_seeds([s.effect_on_treated for s in selections]),
        max(s.treated_lacking for s in selections),
        over_seeds(earlier) if 2 * len(earlier) >= len(selections) else None,
    )


def _pooled(seeds: Sequence[Valued]) -> Valued:
    return Valued(
        float(np.mean([seed.share_treated for seed in seeds])),
        over_seeds([seed.value for seed in seeds]),
        over_seeds([seed.over_no_one for seed in seeds]),
        over_seeds([seed.over_everyone for seed in seeds]),
        tuple(np.mean([seed.bias_scales for seed in seeds], axis=0).tolist()),
    )
