"""The rule that picks a policy from out-of-fold predictions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from bakeoff.core.by_offer import as_table, over_offers, repeated, side_by_side
from bakeoff.core.crossfit import Folds, LeftOut, in_row_order
from bakeoff.core.fit import Predictions
from bakeoff.core.mean import Mean
from bakeoff.core.rows import Floats, Mask, Observed, taken, weights_of
from bakeoff.core.scores import Scores
from bakeoff.policy.decision import OF_EFFECT, Constants, Decision
from bakeoff.policy.uncertainty import unseen_outcomes_variance

type Inner = Mapping[LeftOut, Predictions]
"""A model's predictions for each pair of folds, from a fit that saw neither."""

SLOPE_DOUBT = 0.5
"""Before the rows are seen, true effects follow a model's with a slope of 1, give or take this."""


@dataclass(frozen=True)
class Choice:
    model: str | None
    """The best model to target with. None if no model's effects vary."""
    constants: Constants
    """The untargeted policy follows these."""
    edge: float = 0.0
    """What `model` is expected to add to that policy, as a share of all at stake."""

    @property
    def targets(self) -> bool:
        return self.edge > 0


@dataclass(frozen=True)
class Validation:
    """Rows with their scores, and the effects that each model predicted for them out of fold."""

    scores: Scores
    folds: Sequence[Mask]
    effects: Mapping[str, Floats]
    decision: Decision
    rules: Mapping[str, Floats] = field(default_factory=dict)
    """The policies of the models that give their own."""

    @cached_property
    def gain(self) -> Floats:
        """Each row's score for the net gain from each offer."""
        return self.decision.net_gain(self.scores.effect())

    @property
    def weights(self) -> Floats | None:
        return self.scores.observed.weights

    def policy(self, model: str) -> Floats:
        if model in self.rules:
            return self.rules[model]
        return self.decision.policy_by_fold(self.effects[model], self.folds, self.weights)

    def contrast(self, policy: Floats, rival: Floats) -> Mean:
        """The paired difference in value between two policies."""
        gap = policy - rival
        gap[np.abs(gap) < 1e-12] = 0  # The same lottery, worked out in two ways.
        return self.value(gap).widened(unseen_outcomes_variance(gap, self.gain, self.scores))

    def value(self, policy: Floats) -> Mean:
        return self.scores.mean_of_effects(
            over_offers(policy * self.gain), policy * self.decision.value
        )

    def constants(self, without: Mask | None = None) -> Constants:
        """Each offer's average effect."""
        kept = slice(None) if without is None else ~without
        weights = taken(self.weights, kept)
        return tuple(Mean.of(own[kept], weights).value for own in as_table(self.scores.effect()).T)

    def untargeted(self, constants: Constants) -> Floats:
        return self.decision.untargeted(constants, len(self.gain), self.weights)

    def choose(self) -> Choice:
        """Of the models whose policies can't be told from the best, the one with the least loss.

        Policy values are noisy, and the loss separates models with far fewer rows.
        """
        policies = {name: self.policy(name) for name in self.effects if self._varies(name)}
        if not policies:
            return Choice(None, self.constants())
        mean, scores, precision = self.scores.mean, self.scores.effect(), self._precision
        loss = {name: np.sum(precision * (self.effects[name] - scores) ** 2) for name in policies}
        value = {name: mean(over_offers(own * self.gain)).value for name, own in policies.items()}
        best = policies[max(policies, key=lambda name: (value[name], -loss[name]))]
        tied = [name for name, own in policies.items() if self.contrast(best, own).lower <= 0]
        # Of models that differ only by rounding, the first.
        least = min(loss[name] for name in tied) * (1 + OF_EFFECT)
        model = next(name for name in tied if loss[name] <= least)
        return Choice(model, self.constants(), self.edge(model))

    def edge(self, model: str) -> float:
        """See `Choice.edge`. The rows' own gains are too noisy, so it uses calibrated effects."""
        spread, average = self.effects[model].copy(), self.constants()
        weights, precision = weights_of(self.scores.observed), self._precision
        for fold in self.folds:
            spread[fold] -= weights[fold] @ spread[fold] / (weights[fold].sum() or 1)
        if not (precision * spread).any():
            return 0.0
        level = repeated(average, 1)
        gaps, clusters = self.scores.effect() - level, self.scores.observed.clusters
        products = over_offers(precision * spread * gaps), over_offers(precision * spread**2)
        seen = Mean.ratio(*products, clusters)
        slope = 1 + (seen.value - 1) * SLOPE_DOUBT**2 / (SLOPE_DOUBT**2 + seen.variance)
        gain = self.decision.net_gain(level + slope * spread)
        added = over_offers((self.policy(model) - self.untargeted(average)) * gain)
        by_offer = weights @ as_table(np.abs(gain))
        at_stake = np.max(self.decision.lotteries(self.weights) @ by_offer)
        return float(weights @ added / at_stake) if at_stake else 0.0

    @cached_property
    def _precision(self) -> Floats:
        """A row's score is the noisier, the surer its arm was."""
        weights, (control, *offers) = weights_of(self.scores.observed), self.scores.clipped.T
        return side_by_side([weights * control * own / (control + own) for own in offers])

    def _varies(self, model: str) -> bool:
        plain = Decision(largest_outcome=self.decision.largest_outcome)
        effects = (self.effects[model][fold] for fold in self.folds)
        return any((np.ptp(own, axis=0) > plain.rounding(own.min(axis=0))).any() for own in effects)


def validation_inside(
    held_out: int,
    folds: Folds,
    observed: Observed,
    nuisance: Inner,
    candidates: Mapping[str, Inner],
    decision: Decision,
) -> Validation:
    """The training folds of `held_out`, each predicted by fits that saw neither fold.

    `observed` and `decision` are for all rows.
    """
    training = folds.label != held_out
    pairs = [pair for pair in folds.inner if held_out in pair]
    masks = [folds.mask(pair)[training] for pair in pairs]
    kept = [training[folds.mask(pair)] for pair in pairs]

    def joined(inner: Inner, part: str) -> Floats:
        parts = [getattr(inner[pair], part)[rows] for pair, rows in zip(pairs, kept, strict=True)]
        return in_row_order(parts, masks)

    expected, chances = joined(nuisance, "expected"), joined(nuisance, "chances")
    effects = {name: joined(inner, "effect") for name, inner in candidates.items()}
    ruling = {
        name: inner for name, inner in candidates.items() if inner[pairs[0]].policy is not None
    }
    rules = {name: joined(inner, "policy") for name, inner in ruling.items()}
    scores = Predictions(expected=expected, chances=chances).scores(observed.take(training))
    return Validation(scores.with_overlap, masks, effects, decision.take(training), rules)
