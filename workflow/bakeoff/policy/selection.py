"""Choose a policy inside the training folds, and value that choice on the held-out fold."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from bakeoff.core.by_offer import over_offers, repeated, squeezed
from bakeoff.core.crossfit import Folds
from bakeoff.core.fit import Predictions
from bakeoff.core.mean import Mean
from bakeoff.core.overlap import Overlap
from bakeoff.core.rows import Floats, Mask, Observed, taken, weights_of
from bakeoff.core.sensitivity import Sensitivity
from bakeoff.policy.choosing import Choice, Inner, Validation, validation_inside
from bakeoff.policy.decision import Constants, Decision
from bakeoff.policy.offers import Effects, Use, uses
from bakeoff.policy.spending import Point, spending_curves
from bakeoff.policy.uncertainty import refitting_noise, refitting_variance
from bakeoff.policy.uplift import uplift_curve

type Candidates = Mapping[str, tuple[Predictions | None, Inner | None]]
"""Each model's predictions for the test rows, and its inner ones. None where a fit failed."""
type Answer = tuple[Floats, Floats | None]
"""A model's effects and, if it is a rule, its policy."""
AS_IN_FILE = 0


@dataclass(frozen=True)
class Valued:
    """A policy on the held-out rows. Values are net gains per row, over treating no one."""

    share_treated: float
    value: Mean
    over_no_one: Mean
    over_everyone: Mean
    """Over the best untargeted policy that treats someone."""
    bias_scales: tuple[float, float]
    """The `Sensitivity.scale` of those two."""
    uses: tuple[Use, ...] = ()
    spend: float = 0.0
    outcome: float = 0.0
    """The change that it makes in the outcome."""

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
    refitted_constants: tuple[Constants, ...]
    """Those of `choice`, less one fold of its rows at a time."""
    targeted: Valued
    untargeted: Valued
    """Each fold follows its own choice, so these two are free of the winner's curse."""
    over_lotteries: tuple[Mean, ...]
    """The lead of `targeted` over each of `Decision.lotteries`."""
    everyone: Valued
    baselines: tuple[Valued, ...]
    """Whatever the limits: `AS_IN_FILE`, and then each offer for all rows."""
    models: dict[str, Valued]
    behind_choice: dict[str, Mean]
    """How far each model's value is behind that of `choice.model`."""
    curves: dict[str, Floats]
    spending: dict[int, list[Point]]
    effects: tuple[Effects, ...]
    overlap: Overlap


def select(
    observed: Observed,
    folds: Folds,
    nuisance: tuple[Predictions, Inner],
    candidates: Candidates,
    decision: Decision,
    for_report: bool = False,
) -> Selection:
    """`observed` and `decision` are for all rows. Values leave out those that lack overlap.

    Only a report needs `baselines` and `spending`, which take a third of the time.
    """
    known, known_inside = nuisance
    every_row = known.scores(observed.take(folds.test))
    scores = every_row.with_overlap
    decision = decision.for_outcomes(scores.observed.outcome)
    answers = {name: outer for name, (outer, _) in candidates.items() if outer is not None}
    effects = {name: own.effect for name, own in answers.items() if own.effect is not None}
    rules = {name: own.policy for name, own in answers.items() if own.policy is not None}
    inner = {name: found for name in effects if (found := candidates[name][1])}
    outside = Validation(scores, folds.among_test, effects, decision.take(folds.test), rules)
    gain, policies = outside.gain, {name: outside.policy(name) for name in effects}

    choices, earlier = [], dict[int, Mean]()
    targeted, untargeted, ranked = _Followed(outside), _Followed(outside), np.empty(gain.shape)
    for label, fold in zip(folds.held_out, outside.folds, strict=True):
        inside = validation_inside(label, folds, observed, known_inside, inner, decision)
        chosen = inside.choose()
        if len(folds.held_out) == 1:
            chosen, earlier = _after_test(chosen, inside, outside)
        choices.append(chosen)
        refitted = [inside.constants(without=own) for own in inside.folds]
        untargeted.follow_constants(fold, chosen.constants, refitted)
        ranked[fold] = (effects[chosen.model] if chosen.model else untargeted.effect)[fold]
        if chosen.model is not None and chosen.targets:
            refits = _refitted(label, folds, inner[chosen.model])
            targeted.follow(fold, _of_rows(answers[chosen.model], fold), refits)
        else:
            targeted.follow_constants(fold, chosen.constants, refitted)
    # A test file picks no model. Among K folds, every row may have its say in the final choice.
    eligible = replace(outside, effects={name: effects[name] for name in inner})
    final, choice = (inside, chosen) if len(choices) == 1 else (eligible, eligible.choose())
    overruled_by = np.subtract(choice.constants, final.constants())
    everyone = outside.decision.everyone(choice.constants, len(gain), outside.weights)

    def valued(policy: Floats, extra: float = 0.0) -> Valued:
        rivals = (outside.contrast(policy, rival) for rival in (0 * everyone, everyone))
        means = (found.widened(extra) for found in (outside.value(policy), *rivals))
        value, over_no_one, over_everyone = means
        first, second = (
            Sensitivity.of(value, scores, outside.decision.value * gap).scale
            for gap in (policy, policy - everyone)
        )
        share, spend, outcome = (
            scores.mean(over_offers(policy * own)).value
            for own in (1, outside.decision.cost, scores.effect())
        )
        return Valued(share, value, over_no_one, over_everyone, (first, second), (), spend, outcome)

    def of_choices(own: _Followed, policy: Floats) -> Valued:
        return replace(valued(own.policy, own.variance), uses=uses(outside, own.effect, policy))

    fixed = squeezed(scores.chances[:, 1:]), *map(scores.only, scores.offers)
    flat = outside.untargeted(choice.constants)
    leader = untargeted.policy if choice.model is None else policies[choice.model]
    return Selection(
        fold_choices=tuple(choices),
        choice=choice,
        refitted_constants=tuple(
            tuple((overruled_by + final.constants(without=f)).tolist()) for f in final.folds
        ),
        targeted=of_choices(targeted, leader),
        untargeted=of_choices(untargeted, flat),
        over_lotteries=tuple(
            outside.contrast(targeted.policy, repeated(own, len(gain))).widened(targeted.variance)
            for own in outside.decision.lotteries(outside.weights)
        ),
        everyone=valued(everyone),
        baselines=tuple(map(valued, fixed)) if for_report else (),
        models={name: valued(policy) for name, policy in policies.items()},
        behind_choice={name: outside.contrast(leader, own) for name, own in policies.items()},
        curves={
            name: uplift_curve(
                own, gain, weights_of(scores.observed), outside.folds, outside.decision
            )
            for name, own in effects.items()
        },
        spending=spending_curves(outside, ranked, untargeted.effect) if for_report else {},
        effects=tuple(Effects.of(every_row, arm, earlier.get(arm)) for arm in scores.offers),
        overlap=every_row.overlap,
    )


class _Followed:
    """The effects that each held-out fold chose to act on, and the policy that they make."""

    def __init__(self, outside: Validation) -> None:
        self.outside, gain = outside, outside.gain
        self.effect, self.policy = np.empty(gain.shape), np.empty(gain.shape)
        self.noise = np.empty(len(gain))
        self.centred = gain - np.average(gain, axis=0, weights=outside.weights)

    def follow(self, fold: Mask, answer: Answer, refitted: Iterable[Answer]) -> None:
        """`refitted` is what each fit that lacked one further fold gave."""
        decision, weights = self._of(fold)
        policies = [
            decision.policy(effect, weights) if rule is None else rule
            for effect, rule in (answer, *refitted)
        ]
        self._keep(fold, answer[0], policies)

    def follow_constants(self, fold: Mask, constants: Constants, refitted: list[Constants]) -> None:
        (decision, weights), n_rows = self._of(fold), int(fold.sum())
        policies = [decision.untargeted(own, n_rows, weights) for own in (constants, *refitted)]
        self._keep(fold, repeated(constants, n_rows), policies)

    @property
    def variance(self) -> float:
        return refitting_variance(self.noise, self.outside.scores, len(self.outside.folds))

    def _of(self, fold: Mask) -> tuple[Decision, Floats | None]:
        return self.outside.decision.take(fold), taken(self.outside.weights, fold)

    def _keep(self, fold: Mask, effect: Floats, policies: list[Floats]) -> None:
        self.effect[fold], self.policy[fold] = effect, policies[0]
        self.noise[fold] = refitting_noise(policies[1:], policies[0], self.centred[fold])


def _after_test(
    chosen: Choice, past: Validation, test: Validation
) -> tuple[Choice, dict[int, Mean]]:
    """A test file's average effects overrule if one has changed, or is clear of its cost.

    Also gives the earlier effect of each arm where it has changed.
    """
    offers, changed, is_clear = test.scores.offers, {}, False
    for arm in offers:
        earlier = past.scores.average_effect(arm)
        if test.scores.average_effect(arm).minus(earlier).one_of(len(offers)).differs_from_zero:
            changed[arm] = earlier
        is_clear |= test.value(test.scores.only(arm)).one_of(len(offers)).differs_from_zero
    if changed or is_clear:
        chosen = replace(chosen, constants=test.constants())
    if changed and chosen.model is not None:
        chosen = replace(chosen, edge=test.edge(chosen.model))
    return chosen, changed


def _refitted(held_out: int, folds: Folds, inner: Inner) -> Iterator[Answer]:
    for pair, predictions in inner.items():
        if held_out in pair:
            yield _of_rows(predictions, folds.label[folds.mask(pair)] == held_out)


def _of_rows(found: Predictions, rows: Mask) -> Answer:
    assert found.effect is not None
    return found.effect[rows], None if found.policy is None else found.policy[rows]
