"""Choose a policy inside the training folds, and value that choice on the held-out fold."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from bakeoff.core.crossfit import Folds
from bakeoff.core.fit import Predictions
from bakeoff.core.overlap import Overlap
from bakeoff.core.rows import Arms, Floats
from bakeoff.metrics.base import Reference
from bakeoff.policy.choosing import Choice, Inner, Validation, trial_inside
from bakeoff.policy.decision import Decision
from bakeoff.policy.uncertainty import Interval, policy_contrast, refitting_variance
from bakeoff.policy.uplift import uplift_curve

type Candidates = Mapping[str, tuple[Predictions | None, Inner | None]]


@dataclass(frozen=True)
class Valued:
    """A policy on the held-out rows. Values are net gains per row, over treating no one."""

    share_treated: float
    value: Interval
    over_no_one: Interval
    over_everyone: Interval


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
    behind_choice: dict[str, Interval]
    """How far each model's value is behind that of `choice.model`."""
    curves: dict[str, Floats]
    effect: Interval
    overlap: Overlap


def select(
    reference: Reference,
    folds: Folds,
    observed: tuple[Arms, Floats],
    nuisance: Inner,
    candidates: Candidates,
) -> Selection:
    scores, decision = reference.pseudo_effect, reference.decision
    assert scores is not None and reference.treatment is not None
    assert reference.nuisance is not None and reference.nuisance.propensity is not None
    effects = {
        name: outer.effect
        for name, (outer, _) in candidates.items()
        if outer is not None and outer.effect is not None
    }
    inner = {name: found for name in effects if (found := candidates[name][1])}
    held_out = [folds.label[folds.test] == label for label in folds.held_out]
    trial = Validation(scores, held_out, effects, decision)
    gain, policies = trial.gain, {name: trial.policy(name) for name in effects}

    choices = []
    targeted, untargeted, targeted_flips, untargeted_flips = np.zeros((4, len(gain)))
    for label, fold in zip(folds.held_out, held_out, strict=True):
        inside = trial_inside(label, folds, observed, nuisance, inner, decision)
        choices.append(chosen := inside.choose())
        untargeted[fold] = targeted[fold] = decision.budget * chosen.everyone
        flips = [inside.pays(~own) != chosen.everyone for own in inside.folds]
        untargeted_flips[fold] = targeted_flips[fold] = decision.budget**2 * np.mean(flips)
        if chosen.model is not None:
            targeted[fold] = policies[chosen.model][fold]
            refits = _refitted_policies(label, folds, inner[chosen.model], decision)
            targeted_flips[fold] = np.square(refits - targeted[fold]).mean(axis=0)
    # A test file only judges. Among K folds, every row may have its say in the final choice.
    eligible = Validation(scores, held_out, {name: effects[name] for name in inner}, decision)
    final = inside if len(choices) == 1 else eligible
    choice = final.choose()
    everyone = np.full(len(gain), decision.budget)

    def valued(policy: Floats, flips: Floats | None = None) -> Valued:
        rivals = (policy_contrast(policy, rival, gain) for rival in (0 * everyone, everyone))
        extra = 0.0 if flips is None else refitting_variance(flips, gain, len(held_out))
        intervals = (found.widened(extra) for found in (Interval.of(policy * gain), *rivals))
        return Valued(float(policy.mean()), *intervals)

    leader = untargeted if choice.model is None else policies[choice.model]
    return Selection(
        fold_choices=tuple(choices),
        choice=choice,
        refitted_constants=tuple(float(final.scores[~fold].mean()) for fold in final.folds),
        targeted=valued(targeted, targeted_flips),
        untargeted=valued(untargeted, untargeted_flips),
        everyone=valued(everyone),
        models={name: valued(policy) for name, policy in policies.items()},
        behind_choice={name: policy_contrast(leader, own, gain) for name, own in policies.items()},
        curves={
            name: uplift_curve(effect, gain, held_out, decision) for name, effect in effects.items()
        },
        effect=Interval.of(scores),
        overlap=Overlap.of(reference.nuisance.propensity, reference.treatment),
    )


def _refitted_policies(held_out: int, folds: Folds, inner: Inner, decision: Decision) -> Floats:
    """A fold's policy under each fit that lacked one further fold."""
    policies = []
    for pair, predictions in inner.items():
        if held_out in pair and predictions.effect is not None:
            own = folds.label[folds.mask(pair)] == held_out
            policies.append(decision.policy(predictions.effect[own]))
    return np.array(policies)
