"""What all estimators of an average effect share."""

from abc import abstractmethod
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
from pydantic import Field

from bakeoff.core.fit import Estimand, Estimate, Fit
from bakeoff.core.mean import Mean
from bakeoff.core.rows import Floats, Mask, Rows
from bakeoff.errors import FitError
from bakeoff.models.base import Context, Model
from bakeoff.models.encoding import Encoder
from bakeoff.models.learners.nuisances import both_arms

SCORE_BINS = 40
RARE = 10


@dataclass(frozen=True)
class Contrast:
    """An estimate, and how it weighs the rows."""

    estimate: Mean
    weights: Floats
    """Each row's weight in the mean of its own arm."""
    scores: Floats | None = None
    diagnostics: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Balance:
    """The gap between the arms' means of one feature, in pooled standard deviations."""

    feature: str
    before: float
    after: float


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
        treated = both_arms(rows, at_least=2) == 1
        if rows.weights is not None:
            raise FitError("an estimator of the average effect can't take weighted rows")
        found = self.contrast(rows, treated, context)
        balance = _balance(rows, treated, found.weights)
        counts = dict(found.diagnostics)
        for name, arm in (("treated", treated), ("controls", ~treated)):
            weights = found.weights * arm
            counts[f"effective_{name}"] = weights.sum() ** 2 / (weights @ weights)
        if balance:
            counts["worst_imbalance"] = max(abs(feature.after) for feature in balance)
        return EstimatorFit(
            Estimate.of(self.estimand, found.estimate),
            {name: float(value) for name, value in counts.items()},
            balance,
            None if found.scores is None else score_histogram(found.scores, treated),
        )

    def targets(self, treated: Mask) -> Mask:
        """The rows whose average effect is wanted."""
        return treated if self.estimand == "att" else np.ones_like(treated)


def score_histogram(scores: Floats, treated: Mask) -> Floats:
    bins = np.clip((scores * SCORE_BINS).astype(np.intp), 0, SCORE_BINS - 1)
    counts = np.bincount(bins + SCORE_BINS * treated, minlength=2 * SCORE_BINS)
    return counts.reshape(2, SCORE_BINS).astype(np.float64)


def _balance(rows: Rows, treated: Mask, weights: Floats) -> tuple[Balance, ...]:
    encoder = Encoder.learn(rows.covariates)
    matrix = encoder.matrix(rows.covariates)
    # The figure is published, and a rare category may be one person's.
    names = [
        f"{column} (a rare category)" if column in encoder.levels and size < RARE else name
        for (column, name), size in zip(encoder.features, matrix.sum(axis=0), strict=True)
    ]
    matrix -= matrix[0].copy()  # so that a large offset costs the variances no digits
    shares = np.array([~treated, treated, ~treated * weights, treated * weights])
    shares /= shares.sum(axis=1, keepdims=True)
    means = shares @ matrix
    variances = shares[:2] @ np.square(matrix, out=matrix) - means[:2] ** 2
    spreads = np.sqrt(np.maximum(variances.mean(axis=0), 0))
    return tuple(
        Balance(name, float((mean[1] - mean[0]) / spread), float((mean[3] - mean[2]) / spread))
        for name, mean, spread in zip(names, means.T, spreads, strict=True)
        if spread > 0
    )
