"""Choose a policy inside the training folds, and value that choice on the held-out fold."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from bakeoff.core.crossfit import Folds
from bakeoff.core.fit import Predictions
from bakeoff.core.mean import Mean
from bakeoff.core.overlap import TOLERATED, Overlap
from bakeoff.core.rows import Floats, Observed, weights_of
from bakeoff.core.scores import Scores
from bakeoff.core.sensitivity import Sensitivity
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
    bias_scales: tuple[float, float]
    """The `Sensitivity.scale` of those two."""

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
    """Like every value here, it leaves out the rows that lack overlap."""
    effect_scale: float
    effect_on_treated: Mean
    treated_lacking: float
    """The share of the treated who had almost no chance to be controls."""
    earlier_effect: Mean | None
    """That of the training rows, if a test file's differs from it by more than chance."""
    overlap: Overlap


def select(
    observed: Observed,
    folds: Folds,
    nuisance: tuple[Predictions, Inner],
    candidates: Candidates,
    decision: Decision,
) -> Selection:
    known, known_inside = nuisance
    every_row = known.scores(observed.take(folds.test))
    scores = every_row.with_overlap
    decision = decision.for_outcomes(scores.observed.outcome)
    effects = {
        name: outer.effect
        for name, (outer, _) in candidates.items()
        if outer is not None and outer.effect is not None
    }
    inner = {name: found for name in effects if (found := candidates[name][1])}
    outside = Validation(scores, folds.among_test, effects, decision)
    gain, policies = outside.gain, {name: outside.policy(name) for name in effects}

    effect, choices, earlier = scores.average_effect(), [], None
    targeted, untargeted, targeted_flips, untargeted_flips = np.zeros((4, len(gain)))
    for label, fold in zip(folds.held_out, outside.folds, strict=True):
        inside = validation_inside(label, folds, observed, known_inside, inner, decision)
        chosen = inside.choose()
        if len(folds.held_out) == 1:
            chosen, earlier = _after_test(chosen, inside.scores.average_effect(), outside)
        choices.append(chosen)
        untargeted[fold] = targeted[fold] = decision.budget * chosen.everyone
        flips = [inside.pays(without=own) != chosen.everyone for own in inside.folds]
        untargeted_flips[fold] = targeted_flips[fold] = decision.budget**2 * np.mean(flips)
        if chosen.model is not None and chosen.targets:
            targeted[fold] = policies[chosen.model][fold]
            weights = None if outside.weights is None else outside.weights[fold]
            refits = _refitted_policies(label, folds, inner[chosen.model], decision, weights)
            targeted_flips[fold] = np.square(refits - targeted[fold]).mean(axis=0)
    # A test file picks no model. Among K folds, every row may have its say in the final choice.
    eligible = replace(outside, effects={name: effects[name] for name in inner})
    final, choice = (inside, chosen) if len(choices) == 1 else (eligible, eligible.choose())
    overruled_by = choice.effect - final.average_effect()
    everyone = np.full(len(gain), decision.budget)

    def valued(policy: Floats, flips: Floats | None = None) -> Valued:
        rivals = (outside.contrast(policy, rival) for rival in (0 * everyone, everyone))
        extra = 0.0 if flips is None else refitting_variance(flips, gain, scores, len(choices))
        means = (found.widened(extra) for found in (outside.value(policy), *rivals))
        value, over_no_one, over_everyone = means
        first, second = (
            Sensitivity.of(value, scores, decision.value * gap).scale
            for gap in (policy, policy - everyone)
        )
        return Valued(scores.mean(policy).value, value, over_no_one, over_everyone, (first, second))

    on_treated, treated_lacking = _on_treated(every_row)
    leader = untargeted if choice.model is None else policies[choice.model]
    return Selection(
        fold_choices=tuple(choices),
        choice=choice,
        refitted_constants=tuple(
            overruled_by + final.average_effect(without=f) for f in final.folds
        ),
        targeted=valued(targeted, targeted_flips),
        untargeted=valued(untargeted, untargeted_flips),
        everyone=valued(everyone),
        models={name: valued(policy) for name, policy in policies.items()},
        behind_choice={name: outside.contrast(leader, own) for name, own in policies.items()},
        curves={
            name: uplift_curve(own, gain, weights_of(scores.observed), outside.folds, decision)
            for name, own in effects.items()
        },
        effect=effect,
        effect_scale=Sensitivity.of(effect, scores).scale,
        effect_on_treated=on_treated,
        treated_lacking=treated_lacking,
        earlier_effect=earlier,
        overlap=every_row.overlap,
    )


def _after_test(chosen: Choice, earlier: Mean, test: Validation) -> tuple[Choice, Mean | None]:
    """A test file's average effect overrules if it has changed, or is clear of the cost.

    Also gives the earlier effect, if it has changed.
    """
    later = test.scores.average_effect()
    has_changed = later.minus(earlier).differs_from_zero
    if has_changed or test.value(np.ones(len(test.gain))).differs_from_zero:
        chosen = replace(chosen, effect=later.value, everyone=test.pays())
    if has_changed and chosen.model is not None:
        chosen = replace(chosen, edge=test.edge(chosen.model))
    return chosen, earlier if has_changed else None


def _on_treated(scores: Scores) -> tuple[Mean, float]:
    """The effect on those who could have been controls, and the share who couldn't."""
    closed = scores.chances[:, 0] < scores.overlap.cutoffs[0]
    treated = weights_of(scores.observed) * scores.observed.arm
    share = float(np.average(closed, weights=treated))
    return (scores if share > TOLERATED else scores.counting(~closed)).effect_on_treated(), share


def _refitted_policies(
    held_out: int, folds: Folds, inner: Inner, decision: Decision, weights: Floats | None
) -> Floats:
    """A fold's policy under each fit that lacked one further fold."""
    policies = []
    for pair, predictions in inner.items():
        if held_out in pair and predictions.effect is not None:
            own = folds.label[folds.mask(pair)] == held_out
            policies.append(decision.policy(predictions.effect[own], weights))
    return np.array(policies)
