"""Choose a policy inside the training folds, and value that choice on the held-out fold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from bakeoff.data import Arms, Floats, Folds, LeftOut, Mask, Predictions
from bakeoff.decision import Decision
from bakeoff.evidence.intervals import Interval, policy_contrast
from bakeoff.evidence.overlap import Overlap
from bakeoff.evidence.uplift import uplift_curve
from bakeoff.metrics.base import Reference

Inner: TypeAlias = Mapping[LeftOut, Predictions]
Candidates: TypeAlias = Mapping[str, tuple[Predictions | None, Inner | None]]


@dataclass(frozen=True)
class Valued:
    """A policy on the held-out rows. Values are net gains per row, over treating no one."""

    share_treated: float
    value: Interval
    over_no_one: Interval
    over_everyone: Interval


@dataclass(frozen=True)
class Choice:
    model: str | None
    """The best model to target with. None if no model's effects vary."""
    effect: float
    """The constant effect."""
    everyone: bool
    """Whether, by that effect, treating everyone beats treating no one."""


@dataclass(frozen=True)
class Selection:
    """One seed's evidence."""

    fold_choices: tuple[Choice, ...]
    """Each made without its held-out fold."""
    choice: Choice
    """The same rule, on all the rows that it may use."""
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


@dataclass(frozen=True)
class _Trial:
    """Rows that the models predicted out of fold, and each row's doubly robust score."""

    scores: Floats
    folds: Sequence[Mask]
    effects: Mapping[str, Floats]
    decision: Decision

    @property
    def gain(self) -> Floats:
        return self.decision.net_gain(self.scores)

    def policy(self, model: str) -> Floats:
        policy = np.zeros(len(self.scores))
        for fold in self.folds:
            policy[fold] = self.decision.policy(self.effects[model][fold])
        return policy

    def choose(self) -> Choice:
        """Of the models whose policies can't be told from the best, the one with the least loss.

        Policy values are noisy, and the loss separates models with far fewer rows.
        """
        gain = self.gain
        untargeted = float(self.scores.mean()), bool(gain.mean() > 0)
        policies = {name: self.policy(name) for name in self.effects if self._varies(name)}
        if not policies:
            return Choice(None, *untargeted)
        loss = {name: np.square(self.effects[name] - self.scores).mean() for name in policies}
        best = policies[
            max(policies, key=lambda name: (np.sum(policies[name] * gain), -loss[name]))
        ]
        tied = [
            name for name, own in policies.items() if policy_contrast(best, own, gain).lower <= 0
        ]
        return Choice(min(tied, key=loss.__getitem__), *untargeted)

    def _varies(self, model: str) -> bool:
        # A difference of two predictions is constant only up to rounding.
        noise = 1e-9 * np.abs(self.scores).mean()
        return any(np.ptp(self.effects[model][fold]) > noise for fold in self.folds)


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
    trial = _Trial(scores, held_out, effects, decision)
    gain, policies = trial.gain, {name: trial.policy(name) for name in effects}

    choices = tuple(
        _inside(label, folds, observed, nuisance, inner, decision).choose()
        for label in folds.held_out
    )
    targeted, untargeted = np.zeros(len(gain)), np.zeros(len(gain))
    for fold, chosen in zip(held_out, choices, strict=True):
        untargeted[fold] = decision.budget * chosen.everyone
        targeted[fold] = (untargeted if chosen.model is None else policies[chosen.model])[fold]
    # A test file only judges. Among K folds, every row may have its say in the final choice.
    eligible = _Trial(scores, held_out, {name: effects[name] for name in inner}, decision)
    choice = choices[0] if len(choices) == 1 else eligible.choose()
    everyone = np.full(len(gain), decision.budget)

    def valued(policy: Floats) -> Valued:
        rivals = (policy_contrast(policy, rival, gain) for rival in (0 * everyone, everyone))
        return Valued(float(policy.mean()), Interval.of(policy * gain), *rivals)

    leader = untargeted if choice.model is None else policies[choice.model]
    return Selection(
        fold_choices=choices,
        choice=choice,
        targeted=valued(targeted),
        untargeted=valued(untargeted),
        everyone=valued(everyone),
        models={name: valued(policy) for name, policy in policies.items()},
        behind_choice={name: policy_contrast(leader, own, gain) for name, own in policies.items()},
        curves={name: uplift_curve(effect, gain, held_out) for name, effect in effects.items()},
        effect=Interval.of(scores),
        overlap=Overlap.of(reference.nuisance.propensity, reference.treatment),
    )


def _inside(
    held_out: int,
    folds: Folds,
    observed: tuple[Arms, Floats],
    nuisance: Inner,
    candidates: Mapping[str, Inner],
    decision: Decision,
) -> _Trial:
    """The training folds of `held_out`, each predicted by fits that saw neither fold."""
    treatment, outcome = observed
    scores: list[Floats] = []
    effects: dict[str, list[Floats]] = {name: [] for name in candidates}
    for pair in (pair for pair in folds.inner if held_out in pair):
        rows = folds.mask(pair)
        training = folds.label[rows] != held_out
        both = Reference(outcome[rows], treatment=treatment[rows], nuisance=nuisance[pair])
        assert both.pseudo_effect is not None
        scores.append(both.pseudo_effect[training])
        for name, predictions in candidates.items():
            effect = predictions[pair].effect
            assert effect is not None
            effects[name].append(effect[training])
    position = np.repeat(np.arange(len(scores)), [len(part) for part in scores])
    masks = [position == at for at in range(len(scores))]
    joined = {name: np.concatenate(parts) for name, parts in effects.items()}
    return _Trial(np.concatenate(scores), masks, joined, decision)
