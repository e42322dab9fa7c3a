"""Augmented inverse probability weighting, with cross-fitted outcome models."""

from collections.abc import Iterator
from dataclasses import replace

from pydantic import Field

from bakeoff.core.rows import Mask, Rows, weights_of
from bakeoff.core.scores import doubly_robust
from bakeoff.errors import Place
from bakeoff.models.base import AnyModel, Context, Model, Target
from bakeoff.models.estimators.base import Contrast
from bakeoff.models.estimators.weighting import WeightingEstimator
from bakeoff.models.learners.nuisances import held_out_outcomes
from bakeoff.models.regularised.model import Regularised

ADDITIVE = Regularised(trees=False)


class AIPW(WeightingEstimator):
    """Predicted effects plus weighted residuals: right if the score or the outcome model is."""

    base: AnyModel | None = Field(
        None,
        description="The outcome model, cross-fitted in each arm. By default, a self-tuning "
        "regression with a line and a curve for each covariate.",
    )

    def inner_models(self) -> list[Model | None]:
        return [self.propensity, self.base]

    def inner_targets(self, target: Target) -> Iterator[tuple[Place, Model, Target]]:
        yield from super().inner_targets(target)
        if self.base is not None:
            yield ("base",), self.base, replace(target, with_treatment=False)

    def shared_work(self) -> object:
        return "held-out arms", self.base, self.folds

    def contrast(self, rows: Rows, treated: Mask, context: Context) -> Contrast:
        weights = self.weights(rows, treated, context)
        expected = held_out_outcomes(self.base or ADDITIVE, rows, self.folds, context)
        targets = (self.targets(treated) & weights.kept) * weights_of(rows)
        table = doubly_robust(rows.observed, expected, weights.values, targets)
        share = targets / targets.sum()
        contributions = (table[:, 1] - table[:, 0]) / targets.sum()
        predicted = share * (expected[:, 1] - expected[:, 0])
        estimate = float(contributions.sum())
        return weights.contrast(estimate, contributions - predicted, predicted - share * estimate)
