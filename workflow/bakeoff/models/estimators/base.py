"""What all estimators of an average effect share."""

from abc import abstractmethod
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
from pydantic import Field

from bakeoff.core.fit import Estimand, Estimate, Fit
from bakeoff.core.mean import Mean
from bakeoff.core.rows import Floats, Mask, Rows
from bakeoff.models.balance import Balance, balance
from bakeoff.models.base import Context, Model
from bakeoff.models.learners.nuisances import every_arm

SCORE_BINS = 40


@dataclass(frozen=True)
class Contrast:
    """An estimate, and how it weighs the rows."""

    estimate: Mean
    weights: Floats
    """Each row's weight in the mean of its own arm."""
    scores: Floats | None = None
    diagnostics: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class EstimatorFit(Fit):
    estimate: Estimate
    counts: dict[str, float]
    balance: tuple[Balance, ...]
    overlap: Floats | None
    """For the controls, then the treated: the rows in each equal bin of the propensity score."""

    def estimates(self, rows: Rows) -> tuple[Estimate, ...]:
        return (self.estimate,)

    def diagnostics(self) -> dict[str, float]:
        return self.counts


class Estimator(Model):
    predicts: ClassVar[bool] = False
    needs_treatment: ClassVar[bool] = True

    estimand: Estimand = Field(
        "ate", description="The average effect on everyone (`ate`) or on the treated (`att`)."
    )

    @abstractmethod
    def contrast(self, rows: Rows, treated: Mask, context: Context) -> Contrast: ...

    def fit(self, rows: Rows, context: Context) -> EstimatorFit:
        treated = every_arm(rows, at_least=2) == 1
        found = self.contrast(rows, treated, context)
        gaps = balance(rows, found.weights)
        shape = _leverage(rows, found.weights), _within_arms(rows, found.weights)
        counts = dict(found.diagnostics)
        for name, arm in (("treated", treated), ("controls", ~treated)):
            weights = found.weights * arm
            counts[f"effective_{name}"] = weights.sum() ** 2 / (weights @ weights)
        if gaps:
            counts["worst_imbalance"] = max(abs(feature.after) for feature in gaps)
        return EstimatorFit(
            Estimate.of(self.estimand, found.estimate.resting_on(rows.observed, *shape)),
            {name: float(value) for name, value in counts.items()},
            gaps,
            None if found.scores is None else score_histogram(found.scores, treated),
        )

    def targets(self, treated: Mask) -> Mask:
        """The rows whose average effect is wanted."""
        return treated if self.estimand == "att" else np.ones_like(treated)


def score_histogram(scores: Floats, treated: Mask) -> Floats:
    bins = np.clip((scores * SCORE_BINS).astype(np.intp), 0, SCORE_BINS - 1)
    counts = np.bincount(bins + SCORE_BINS * treated, minlength=2 * SCORE_BINS)
    return counts.reshape(2, SCORE_BINS).astype(np.float64)


def difference_in_means(rows: Rows, weights: Floats) -> tuple[float, Floats]:
    """The weighted mean of the treated less that of the controls, and each row's influence."""
    leverage, residuals = _leverage(rows, weights), _within_arms(rows, weights)
    return float(leverage @ (rows.outcome - rows.outcome.mean())), leverage * residuals


def _leverage(rows: Rows, weights: Floats) -> Floats:
    arm = rows.observed.arm
    return np.asarray(weights * (np.array([-1, 1]) / np.bincount(arm, weights))[arm])


def _within_arms(rows: Rows, weights: Floats) -> Floats:
    arm = rows.observed.arm
    means = np.bincount(arm, weights * rows.outcome) / np.bincount(arm, weights)
    return np.asarray(rows.outcome - means[arm])
