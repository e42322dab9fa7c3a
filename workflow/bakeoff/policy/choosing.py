"""The rule that picks a policy from out-of-fold predictions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from bakeoff.core.crossfit import Folds, LeftOut
from bakeoff.core.fit import Predictions
from bakeoff.core.rows import Arms, Floats, Mask
from bakeoff.metrics.base import Reference
from bakeoff.policy.decision import OF_EFFECT, Decision
from bakeoff.policy.uncertainty import policy_contrast

type Inner = Mapping[LeftOut, Predictions]


@dataclass(frozen=True)
class Choice:
    model: str | None
    """The best model to target with. None if no model's effects vary."""
    effect: float
    """The constant effect."""
    everyone: bool
    """Whether, by that effect, treating everyone beats treating no one."""


@dataclass(frozen=True)
class Validation:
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

    def pays(self, rows: Mask | slice = slice(None)) -> bool:
        """Whether treating all these rows beats treating none."""
        return bool(self.decision.net_gain(self.scores[rows].mean()) > 0)

    def choose(self) -> Choice:
        """Of the models whose policies can't be told from the best, the one with the least loss.

        Policy values are noisy, and the loss separates models with far fewer rows.
        """
        gain = self.gain
        untargeted = float(self.scores.mean()), self.pays()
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
        # Of models that differ only by rounding, the first.
        least = min(loss[name] for name in tied) * (1 + OF_EFFECT)
        return Choice(next(name for name in tied if loss[name] <= least), *untargeted)

    def _varies(self, model: str) -> bool:
        gains = (self.decision.net_gain(self.effects[model][fold]) for fold in self.folds)
        return any(np.ptp(gain) > self.decision.rounding(gain.min()) for gain in gains)


def trial_inside(
    held_out: int,
    folds: Folds,
    observed: tuple[Arms, Floats],
    nuisance: Inner,
    candidates: Mapping[str, Inner],
    decision: Decision,
) -> Validation:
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
    return Validation(np.concatenate(scores), masks, joined, decision)
