"""Choose a policy inside the training folds, and value that choice on the held-out fold."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from bakeoff.core.crossfit import Folds
from bakeoff.core.fit import Predictions
from bakeoff.core.mean import Mean
from bakeoff.core.overlap import Overlap
from bakeoff.core.rows import Floats, Observed
from bakeoff.policy.choosing import Choice, Inner, Validation, validation_inside
from bakeoff.policy.decision import Decision
from bakeoff.policy.uncertainty import refitting_variance
from bakeoff.policy.uplift import uplift_curve

type Candidates = Mapping[str, tuple[Predictions | None, Inner | None]]
"""Each model's predictions for the test rows, and its inner ones. None where a fit failed."""


@dataclass(frozen=True)
class Valued:
    """A policy on the held-out rows. Values are net gains per row, over treating no one."""

    share_treated: float
    value: Mean
    over_no_one: Mean
    over_everyone: Mean

    @property
    def from_targeting(self) -> Mean:
        """The gain over the harder of the two untargeted policies to beat."""
        return min(self.over_no_one, self.over_everyone, key=lambda gain: gain.value)


@dataclass(frozen=True)
class Selection:
    """One seed's evidence."""

    fold_choices: tuple[Choice, ...]
    """Each made without its held-out fold."""
    choice: Choice
    """The same rule, on all the rows that it may use."""
    refitted_constants: tuple[float, ...]
    """The constant effect of `choice`, less one fold of its rows at a time."""
    targeted: Valued
    untargeted: Valued
    """Each fold follows its own choice, so these two are free of the winner's curse."""
    everyone: Valued
    models: dict[str, Valued]
    behind_choice: dict[str, Mean]
    """How far each model's value is behind that of `choice.model`."""
    curves: dict[str, Floats]
    effect: Mean
    overlap: Overlap


def select(
    observed: Observed,
    folds: Folds,
    nuisance: tuple[Predictions, Inner],
    candidates: Candidates,
    decision: Decision,
) -> Selection:
    known, known_inside = nuisance
    scores = known.scores(observed.take(folds.test))
    decision = decision.for_outcomes(scores.observed.outcome)
    effects = {
        name: outer.effect
        for name, (outer, _) in candidates.items()
        if outer is not None and outer.effect is not None
    }
    inner = {name: found for name in effects if (found := candidates[name][1])}
    outside = Validation(scores, folds.among_test, effects, decision)
    gain, policies = outside.gain, {name: outside.policy(name) for name in effects}

    choices = []
    targeted, untargeted, targeted_flips, untargeted_flips = np.zeros((4, len(gain)))
    for label, fold in zip(folds.held_out, outside.folds, strict=True):
        inside = validation_inside(label, folds, observed, known_inside, inner, decision)
        choices.append(chosen := inside.choose())
        untargeted[fold] = targeted[fold] = decision.budget * chosen.everyone
        flips = [inside.pays(without=own) != chosen.everyone for own in inside.folds]
        untargeted_flips[fold] = targeted_flips[fold] = decision.budget**2 * np.mean(flips)
        if chosen.model is not None:
            targeted[fold] = policies[chosen.model][fold]
            refits = _refitted_policies(label, folds, inner[chosen.model], decision)
            targeted_flips[fold] = np.square(refits - targeted[fold]).mean(axis=0)
    # A test file only judges. Among K folds, every row may have its say in the final choice.
    eligible = replace(outside, effects={name: effects[name] for name in inner})
    final = inside if len(choices) == 1 else eligible
    choice = final.choose()
    everyone = np.full(len(gain), decision.budget)

    def valued(policy: Floats, flips: Floats | None = None) -> Valued:
        rivals = (outside.contrast(policy, rival) for rival in (0 * everyone, everyone))
        extra = 0.0 if flips is None else refitting_variance(flips, gain, len(outside.folds))
        means = (found.widened(extra) for found in (scores.mean(policy * gain), *rivals))
        return Valued(scores.mean(policy).value, *means)

    leader = untargeted if choice.model is None else policies[choice.model]
    return Selection(
        fold_choices=tuple(choices),
        choice=choice,
        refitted_constants=tuple(final.average_effect(without=fold) for fold in final.folds),
        targeted=valued(targeted, targeted_flips),
        untargeted=valued(untargeted, untargeted_flips),
        everyone=valued(everyone),
        models={name: valued(policy) for name, policy in policies.items()},
        behind_choice={name: outside.contrast(leader, own) for name, own in policies.items()},
        curves={
            name: uplift_curve(effect, gain, outside.folds, decision)
            for name, effect in effects.items()
        },
        effect=scores.mean(scores.effect()),
        overlap=Overlap.of(scores.chances, scores.observed.arm_shares),
    )


def _refitted_policies(held_out: int, folds: Folds, inner: Inner, decision: Decision) -> Floats:
    """A fold's policy under each fit that lacked one further fold."""
    policies = []
    for pair, predictions in inner.items():
        if held_out in pair and predictions.effect is not None:
            own = folds.label[folds.mask(pair)] == held_out
            policies.append(decision.policy(predictions.effect[own]))
    return np.array(policies)
