"""How well does the model estimate each row's effect, and the average effect?"""

from bakeoff.core.rows import Floats
from bakeoff.metrics.averages import mean, root_mean_square
from bakeoff.metrics.base import Answers, Metric, Reference, Score


def _shortfall(answers: Answers, reference: Reference) -> Floats:
    assert answers.effect is not None and reference.true_effect is not None
    return reference.true_effect - answers.effect


def _truth(answers: Answers, reference: Reference) -> float:
    """The true value of the model's own estimand."""
    return float(getattr(reference.population, answers.estimates[0].estimand))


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
        return mean((reference.pseudo_effect - answers.effect) ** 2, reference)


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
        return mean(_shortfall(answers, reference), reference)


class AverageError(Metric):
    """Estimated average effect minus the true one."""

    question = "average_effect"
    better = "zero"
    needs = ("population", "estimate")

    def score(self, answers: Answers, reference: Reference) -> Score:
        own = answers.estimates[0]
        return Score(own.estimate - _truth(answers, reference), se=own.se)


class AverageAbsoluteError(Metric):
    """Absolute error of the estimated average effect."""

    question = "average_effect"
    needs = ("population", "estimate")

    def score(self, answers: Answers, reference: Reference) -> Score:
        own = answers.estimates[0]
        return Score(abs(own.estimate - _truth(answers, reference)), se=own.se)


class Coverage(Metric):
    """Whether the 95% interval for the average effect holds the truth."""

    question = "average_effect"
    better = "higher"
    needs = ("population", "interval")

    def score(self, answers: Answers, reference: Reference) -> float:
        own = answers.estimates[0]
        return float(own.lower <= _truth(answers, reference) <= own.upper)


class IntervalWidth(Metric):
    """Width of the 95% interval for the average effect."""

    question = "average_effect"
    needs = ("treatment", "interval")

    def score(self, answers: Answers, reference: Reference) -> float:
        return answers.estimates[0].upper - answers.estimates[0].lower
