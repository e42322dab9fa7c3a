"""What is gained by treating whom the model says to treat?

The one-entry caches share work between the metrics of a model.
"""

from functools import lru_cache

import numpy as np

from bakeoff.core.by_offer import as_table, over_offers
from bakeoff.core.ranking import Ranking
from bakeoff.core.rows import Floats, taken
from bakeoff.metrics.averages import average, mean, sum_of_products
from bakeoff.metrics.base import Answers, Metric, Reference, Score
from bakeoff.policy.decision import of_best_offer


def _gain_from_following(effect: Floats, reference: Reference) -> Floats:
    policy = reference.decision.policy_by_fold(effect, reference.folds, reference.weights)
    return over_offers(policy * reference.gain)


@lru_cache(maxsize=1)
def _gained(answers: Answers, reference: Reference) -> Floats:
    assert answers.effect is not None
    if answers.policy is not None:
        return over_offers(answers.policy * reference.gain)
    return _gain_from_following(answers.effect, reference)


@lru_cache(maxsize=1)
def _expected_gain(answers: Answers, reference: Reference) -> Floats:
    assert answers.effect is not None
    return reference.decision.net_gain(answers.effect)


@lru_cache(maxsize=1)
def _uplift_area(answers: Answers, reference: Reference) -> Score:
    """The area under the uplift curve: a row's gain counts once for each row ranked below it."""
    by_offer = _expected_gain(answers, reference)
    expected, gains = of_best_offer(by_offer, by_offer), of_best_offer(by_offer, reference.gain)
    area, weights = 0.0, reference.weights
    total = len(expected) if weights is None else weights.sum()
    contributions = np.zeros(len(expected)) if reference.needs_rows else None
    for rows in reference.folds:
        gain, ranking = gains[rows], Ranking(expected[rows], reference.decision.rounding)
        own_weights = taken(weights, rows)
        weighted = gain if own_weights is None else gain * own_weights
        edges = ranking.weighted_edges(own_weights)
        if not (size := edges[-1]):
            continue
        own = sum_of_products(ranking.totals(weighted), edges[1:] + edges[:-1]) / 2 / size**2
        area += own * size / total
        if contributions is not None:
            # A U-statistic: a row adds its own gain, and moves the ranks of the others.
            below = ranking.total_below(np.ones(len(gain)) if own_weights is None else own_weights)
            above = weighted.sum() - ranking.total_below(weighted)
            contributions[rows] = (gain * below + above) / size - own
    return Score(area, contributions)


class WrongChoice(Metric):
    """Share of rows whose estimated and true net gains call for different arms."""

    question = "decision"
    needs = ("true_effect", "effect")

    def score(self, answers: Answers, reference: Reference) -> Score:
        true, expected = reference.gain, _expected_gain(answers, reference)
        if true.ndim > 1:  # of the arm that the model prefers, over the best one
            true, expected = (np.pad(own, ((0, 0), (1, 0))) for own in (true, expected))
            true, expected = (
                of_best_offer(expected, own) - of_best_offer(true, own) for own in (true, expected)
            )
        wrong = true * expected < 0
        return mean(wrong.astype(np.float64), reference)


class Regret(Metric):
    """Net gain per row that is lost by following the model instead of the true effects."""

    question = "decision"
    needs = ("true_effect", "effect")

    def score(self, answers: Answers, reference: Reference) -> Score:
        assert reference.true_effect is not None
        best = _gain_from_following(reference.true_effect, reference)
        return mean(best - _gained(answers, reference), reference)


class PolicyValue(Metric):
    """Net gain per row from following the model, against treating no one."""

    question = "decision"
    better = "higher"
    needs = ("gain", "effect")

    def score(self, answers: Answers, reference: Reference) -> Score:
        return mean(_gained(answers, reference), reference)


class PolicyVersusAll(PolicyValue):
    """Net gain per row from following the model, against treating everyone the limits allow."""

    def score(self, answers: Answers, reference: Reference) -> Score:
        decision, gain, weights = reference.decision, reference.gain, reference.weights
        effect = reference.pseudo_effect if reference.true_effect is None else reference.true_effect
        constants = np.average(as_table(np.asarray(effect)), axis=0, weights=weights)
        rival = decision.everyone(tuple(constants), len(gain), weights)
        return _less(super().score(answers, reference), over_offers(rival * gain), reference)


class AUUC(Metric):
    """Area under the curve of net gain per row against the share treated, best first."""

    question = "decision"
    better = "higher"
    needs = ("gain", "effect")

    def score(self, answers: Answers, reference: Reference) -> Score:
        return _uplift_area(answers, reference)


class Qini(AUUC):
    """Area between the uplift curve and that of treating at random."""

    def score(self, answers: Answers, reference: Reference) -> Score:
        gain = of_best_offer(_expected_gain(answers, reference), reference.gain)
        return _less(super().score(answers, reference), gain / 2, reference)


def _less(score: Score, gained: Floats, reference: Reference) -> Score:
    """`score`, less what each row gains from a rival policy."""
    rows = None if score.rows is None else score.rows - gained
    value = score.value - average(gained, reference)
    # A policy that is no different from that one would be left with rounding error.
    rounding = 1e-12 * float(np.abs(reference.gain).max())
    if abs(value) <= rounding and (rows is None or np.abs(rows).max() <= rounding):
        return Score(0.0, None if rows is None else np.zeros(len(rows)))
    return Score(value, rows)
