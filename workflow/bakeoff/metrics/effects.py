"""How well does the model estimate each row's effect, and the average effect?

With several offers, each score is a mean over them.
"""

import numpy as np

from bakeoff.core.rows import Floats
from bakeoff.metrics.averages import mean, per_offer, root_mean_square
from bakeoff.metrics.base import Answers, Metric, Reference, Score


def _shortfall(answers: Answers, reference: Reference) -> Floats:
    assert answers.effect is not None and reference.true_effect is not None
    return reference.true_effect - answers.effect


def _errors(answers: Answers, reference: Reference, of: str = "estimate") -> Floats:
    """How far each estimate of the model's own estimand, or an end of its interval, is too high."""
    assert reference.population is not None
    truth = reference.population.truth
    return np.array([getattr(e, of) - truth(e.estimand, e.arm) for e in answers.own_estimates])


def _mean_error(errors: Floats, answers: Answers) -> Score:
    return Score(float(errors.mean()), se=float(np.mean([e.se for e in answers.own_estimates])))


class EffectRMSE(Metric):
    """Root mean squared error of the individual effects."""

    question = "individual_effects"
    needs = ("true_effect", "effect")

    def score(self, answers: Answers, reference: Reference) -> Score:
        return root_mean_square(_shortfall(answers, reference), reference)


class DRLoss(Metric):
    """Mean squared gap between individual effects and doubly robust scores."""

    question = "individual_effects"
    needs = ("pseudo_effect", "effect")

    def score(self, answers: Answers, reference: Reference) -> Score:
        assert answers.effect is not None and reference.pseudo_effect is not None
        return mean(per_offer((reference.pseudo_effect - answers.effect) ** 2), reference)


class RLoss(Metric):
    """Mean squared outcome residual left unexplained by effect times treatment residual."""

    question = "individual_effects"
    needs = ("pseudo_effect", "effect")

    def score(self, answers: Answers, reference: Reference) -> Score:
        assert answers.effect is not None and reference.scores is not None
        return mean(reference.scores.r_losses(answers.effect), reference)


class BiasEstimation(Metric):
    """Mean true effect minus mean estimated effect, over the held-out rows."""

    question = "average_effect"
    better = "zero"
    needs = ("true_effect", "effect")

    def score(self, answers: Answers, reference: Reference) -> Score:
        return mean(per_offer(_shortfall(answers, reference)), reference)


class AverageError(Metric):
    """Estimated average effect minus the true one."""

    question = "average_effect"
    better = "zero"
    needs = ("population", "estimate")

    def score(self, answers: Answers, reference: Reference) -> Score:
        return _mean_error(_errors(answers, reference), answers)


class AverageAbsoluteError(Metric):
    """Absolute error of the estimated average effect."""

    question = "average_effect"
    needs = ("population", "estimate")

    def score(self, answers: Answers, reference: Reference) -> Score:
        return _mean_error(np.abs(_errors(answers, reference)), answers)


class Coverage(Metric):
    """Whether the 95% interval for the average effect holds the truth."""

    question = "average_effect"
    better = "higher"
    needs = ("population", "interval")

    def score(self, answers: Answers, reference: Reference) -> float:
        lower, upper = (_errors(answers, reference, end) for end in ("lower", "upper"))
        return float(np.mean((lower <= 0) & (upper >= 0)))


class IntervalWidth(Metric):
    """Width of the 95% interval for the average effect."""

    question = "average_effect"
    needs = ("treatment", "interval")

    def score(self, answers: Answers, reference: Reference) -> float:
        return float(np.mean([own.upper - own.lower for own in answers.own_estimates]))
