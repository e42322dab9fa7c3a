"""How well does the model predict the outcome, at the treatment that each row had?"""

import numpy as np

from bakeoff.core.ranking import Ranking
from bakeoff.core.rows import Floats
from bakeoff.metrics.averages import average, mean, root_mean_square
from bakeoff.metrics.base import Answers, Metric, Reference, Score

SMALLEST_PROBABILITY = 1e-15
# Narrow, because a confident model's chances crowd just under 1.
ROUNDING = 1e-15


def _errors(answers: Answers, reference: Reference) -> Floats:
    assert answers.outcome is not None
    return answers.outcome - reference.outcome


class PredictionRMSE(Metric):
    """Root mean squared error of the predicted outcome."""

    question = "prediction"
    needs = ("outcome",)

    def score(self, answers: Answers, reference: Reference) -> Score:
        return root_mean_square(_errors(answers, reference), reference)


class PredictionMAE(Metric):
    """Mean absolute error of the predicted outcome."""

    question = "prediction"
    needs = ("outcome",)

    def score(self, answers: Answers, reference: Reference) -> Score:
        return mean(np.abs(_errors(answers, reference)), reference)


class Brier(Metric):
    """Mean squared error of the predicted probability."""

    question = "prediction"
    needs = ("binary_outcome", "outcome")

    def score(self, answers: Answers, reference: Reference) -> Score:
        return mean(_errors(answers, reference) ** 2, reference)


class LogLoss(Metric):
    """Mean negative log of the probability given to what happened."""

    question = "prediction"
    needs = ("binary_outcome", "outcome")

    def score(self, answers: Answers, reference: Reference) -> Score:
        assert answers.outcome is not None
        chance = np.where(reference.outcome == 1, answers.outcome, 1 - answers.outcome)
        return mean(-np.log(np.clip(chance, SMALLEST_PROBABILITY, 1)), reference)


class AUC(Metric):
    """Chance that a row with the outcome is ranked above one without it."""

    question = "prediction"
    better = "higher"
    needs = ("binary_outcome", "both_classes", "outcome")

    def score(self, answers: Answers, reference: Reference) -> Score:
        assert answers.outcome is not None
        positive, negative = reference.outcome, 1 - reference.outcome
        weights = 1 if reference.weights is None else reference.weights
        ranking = Ranking(answers.outcome, lambda chance: ROUNDING * np.abs(chance))
        share = average(positive, reference)
        outranks = ranking.total_below(weights * negative) / np.sum(weights * negative)
        auc = average(positive * outranks, reference) / share
        if not reference.needs_rows:
            return Score(auc)
        # DeLong's placement values.
        outranked = 1 - ranking.total_below(weights * positive) / np.sum(weights * positive)
        influence = positive * (outranks - auc) / share + negative * (outranked - auc) / (1 - share)
        return Score(auc, auc + influence)
