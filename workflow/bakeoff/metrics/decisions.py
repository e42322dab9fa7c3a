"""What is gained by treating whom the model says to treat?

The one-entry caches share work between the metrics of a model.
"""

from functools import lru_cache

import numpy as np

from bakeoff.core.ranking import Ranking
from bakeoff.core.rows import Floats
from bakeoff.metrics.averages import average, mean, sum_of_products
from bakeoff.metrics.base import Answers, Metric, Reference, Score


def _gain_from_following(effect: Floats, reference: Reference) -> Floats:
    policy = reference.decision.policy_by_fold(effect, reference.folds, reference.weights)
    return policy * reference.gain


@lru_cache(maxsize=1)
def _gained(answers: Answers, reference: Reference) -> Floats:
    assert answers.effect is not None
    return _gain_from_following(answers.effect, reference)


@lru_cache(maxsize=1)
def _expected_gain(answers: Answers, reference: Reference) -> Floats:
    assert answers.effect is not None
    return reference.decision.net_gain(answers.effect)


@lru_cache(maxsize=1)
def _uplift_area(answers: Answers, reference: Reference) -> Score:
    """The area under the uplift curve: a row's gain counts once for each row ranked below it."""
    expected = _expected_gain(answers, reference)
    area, weights = 0.0, reference.weights
    total = len(expected) if weights is None else weights.sum()
    contributions = None if reference.fresh_rows else np.zeros(len(expected))
    for rows in reference.folds:
        gain, ranking = reference.gain[rows], Ranking(expected[rows], reference.decision.rounding)
        own_weights = None if weights is None else weights[rows]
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
    """Share of rows whose estimated and true net gains have opposite signs."""

    question = "decision"
    needs = ("true_effect", "effect")

    def score(self, answers: Answers, reference: Reference) -> Score:
        wrong = reference.gain * _expected_gain(answers, reference) < 0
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
    """Net gain per row from following the model, against treating everyone the budget allows."""

    def score(self, answers: Answers, reference: Reference) -> Score:
        return _less(super().score(answers, reference), reference.decision.budget, reference)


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
        return _less(super().score(answers, reference), 0.5, reference)


def _less(score: Score, share: float, reference: Reference) -> Score:
    """`score`, less the gain from treating a random `share` of the rows."""
    rows = None if score.rows is None else score.rows - share * reference.gain
    value = score.value - share * average(reference.gain, reference)
    # A policy that is no different from that one would be left with rounding error.
    rounding = 1e-12 * float(np.abs(reference.gain).max())
    if abs(value) <= rounding and (rows is None or np.abs(rows).max() <= rounding):
        return Score(0.0, None if rows is None else np.zeros(len(rows)))
    return Score(value, rows)
