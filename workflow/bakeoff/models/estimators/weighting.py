"""Inverse probability weights, and the error that comes from estimating them."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from bakeoff.core.mean import Mean
from bakeoff.core.rows import Floats, Mask, Rows, weights_of
from bakeoff.errors import FitError
from bakeoff.models.base import Context
from bakeoff.models.estimators.base import Contrast
from bakeoff.models.estimators.propensity import Propensities, ScoreEstimator


@dataclass(frozen=True)
class Weights:
    values: Floats
    """They include the rows' own weights, and are 0 for a trimmed row."""
    log_slope: Floats
    """The slope of each weight's logarithm in the log-odds of treatment."""
    rows: Rows
    kept: Mask
    scores: Propensities
    counts: dict[str, float]

    def contrast(self, estimate: float, weighted: Floats, unweighted: Floats | float) -> Contrast:
        """Takes each row's influence in two parts: what its weight multiplies, and the rest."""
        influence = weighted + unweighted
        if (design := self.scores.design) is not None:
            # The sandwich: each row moves the logit's coefficients, and they move the estimate.
            pull = design @ self.scores.times_covariance((weighted * self.log_slope) @ design)
            surprise = self.rows.observed.arm - self.scores.values
            influence += weights_of(self.rows) / weights_of(self.rows).mean() * surprise * pull
        found = Mean.from_influence(estimate, influence, self.rows.clusters)
        return Contrast(found, self.values, self.scores.values, self.counts)


class WeightingEstimator(ScoreEstimator):
    clip: float = Field(
        0.0,
        ge=0,
        lt=0.5,
        description="Lower scores to at most 1 - clip and, for `ate`, raise them to at least clip. "
        "The rows are counted.",
    )

    def weights(self, rows: Rows, treated: Mask, context: Context) -> Weights:
        scores = self.scores(rows, treated, context)
        kept, counts = self.overlapping(scores.values, treated)
        everyone = self.estimand == "ate"
        chance = np.clip(scores.values, self.clip if everyone else 0, 1 - self.clip)
        moved = chance != scores.values
        counts["clipped"] = float(np.sum(moved & kept))
        own_arm = np.where(treated, chance, 1 - chance)
        wanted = np.ones(len(rows)) if everyone else chance
        if not own_arm[kept & (everyone | ~treated)].all():
            raise FitError("no overlap: a row's score gives its own arm no chance. Set clip.")
        values = np.divide(wanted, own_arm, out=1.0 * kept, where=kept & (own_arm > 0))
        log_slope = ((chance if everyone else 1.0) - treated) * ~moved
        return Weights(values * weights_of(rows), log_slope, rows, kept, scores, counts)
