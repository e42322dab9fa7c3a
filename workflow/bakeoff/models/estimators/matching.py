"""Propensity score matching with replacement, with Abadie and Imbens's (2016) standard error."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from bakeoff.data import Floats, Mask, Rows
from bakeoff.errors import FitError
from bakeoff.models.base import Context
from bakeoff.models.estimators.base import Contrast
from bakeoff.models.estimators.neighbours import Neighbours
from bakeoff.models.estimators.propensity import ScoreEstimator, Scores
from bakeoff.models.learners.crossfit import ARM_NAMES


@dataclass(frozen=True)
class Matches:
    """Arrays with a value for each row."""

    matched: Mask
    effect: Floats
    """A matched row's treated outcome minus its control outcome, one of them imputed."""
    use: Floats
    """The sum of the shares that the row has in other rows' imputed outcomes."""
    squared_use: Floats
    """The sum of the squares of those shares."""


class Matching(ScoreEstimator):
    """Each row against its nearest rows of the other arm by propensity score. Ties all count."""

    k: int = Field(1, ge=1, description="Neighbours for each row. Rows that tie are all used.")
    caliper: float | None = Field(
        None,
        gt=0,
        description="The furthest a match may be, in standard deviations of the score. Rows left "
        "with no match are counted and dropped, so the estimate is for the rest.",
    )

    def contrast(self, rows: Rows, treated: Mask, context: Context) -> Contrast:
        scores = self.scores(rows, treated, context)
        kept, counts = self.overlapping(scores.values, treated)
        order = np.argsort(scores.values)
        arms = [order[(kept & arm)[order]] for arm in (~treated, treated)]
        outcome = rows.outcome - rows.outcome.mean()
        matches = self._match(scores.values, outcome, arms)
        counts["unmatched"] = float(np.sum(self.targets(treated) & kept & ~matches.matched))
        n_matched = matches.matched.sum()
        if n_matched < 2:
            raise FitError("no overlap: under two rows have a match within the caliper", counts)
        estimate = matches.effect.sum() / n_matched
        deviation = (matches.effect - estimate) * matches.matched

        noise = LocalNoise(scores.values, outcome, arms)
        reuse = matches.use * (matches.use + 2 * matches.matched) - matches.squared_use
        variance = deviation @ deviation + reuse @ noise.variances
        if scores.design is not None:
            change = self._score_adjustment(scores, matches.use, deviation, noise)
            # Both parts are estimates, so in a small sample their sum can be negative.
            counts["unadjusted_se"] = float(variance + change < 0)
            variance += 0 if counts["unadjusted_se"] else change
        weights = matches.matched + matches.use
        return Contrast(estimate, variance / n_matched**2, weights, scores.values, counts)

    def _match(self, scores: Floats, outcome: Floats, arms: list[NDArray[np.intp]]) -> Matches:
        found = Matches(np.zeros(len(scores), bool), *np.zeros((3, len(scores))))
        within = np.inf if self.caliper is None else self.caliper * float(scores.std(ddof=1))
        for arm in (1,) if self.estimand == "att" else (0, 1):
            own, other = arms[arm], arms[1 - arm]
            if len(other) < self.k:
                raise FitError(
                    f"too few {ARM_NAMES[1 - arm]} rows: {len(other)}, and k is {self.k}"
                )
            near = Neighbours.find(scores[own], scores[other], self.k, within)
            matched = near.sizes > 0
            share = matched / np.maximum(near.sizes, 1)
            gap = matched * outcome[own] - share * near.total(outcome[other])
            found.matched[own] = matched
            found.effect[own] = gap if arm else -gap
            found.use[other] = near.received(share)
            found.squared_use[other] = near.received(share**2)
        return found

    def _score_adjustment(
        self, scores: Scores, use: Floats, deviation: Floats, noise: "LocalNoise"
    ) -> float:
        """What estimating the score adds to the variance of the sum of the matched effects.

        A fitted score balances the sample better than the true one would, by as much as the
        covariates predict the outcome among rows of one score. For the ATT, the score's error
        also shifts which population the treated stand for.
        """
        assert scores.design is not None
        imbalance = noise.covariances(use) @ scores.design
        direction = imbalance
        if self.estimand == "att":
            untreated = 1 - scores.values
            shift = (untreated * deviation - noise.covariances(use * untreated)) @ scores.design
            direction = imbalance + 2 * shift
        return -float(direction @ scores.times_covariance(imbalance))


class LocalNoise:
    """How outcomes vary at one score, from each row's nearest neighbours in its own arm."""

    def __init__(self, scores: Floats, outcome: Floats, arms: list[NDArray[np.intp]]) -> None:
        self.arms = [(arm, Neighbours.find(scores[arm], scores[arm], k=2)) for arm in arms]
        self.residuals, self.inflation = np.zeros((2, len(scores)))
        for arm, near in self.arms:
            self.residuals[arm] = outcome[arm] - near.total(outcome[arm]) / near.sizes
            self.inflation[arm] = near.sizes / (near.sizes - 1)

    @property
    def variances(self) -> Floats:
        return self.inflation * self.residuals**2

    def covariances(self, weights: Floats) -> Floats:
        """The v for which v @ x is the weighted sum of x's local covariances with the outcome."""
        found = weights * self.inflation * self.residuals
        for arm, near in self.arms:
            found[arm] -= near.received(found[arm] / near.sizes)
        return found
