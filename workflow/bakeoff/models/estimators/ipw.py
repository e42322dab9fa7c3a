"""Inverse probability weighting, with weights that sum to one in each arm."""

from bakeoff.core.rows import Mask, Rows
from bakeoff.models.base import Context
from bakeoff.models.estimators.base import Contrast, difference_in_means
from bakeoff.models.estimators.weighting import WeightingEstimator


class IPW(WeightingEstimator):
    """The difference in means, each row weighted by the inverse of its chance of its own arm."""

    def contrast(self, rows: Rows, treated: Mask, context: Context) -> Contrast:
        weights = self.weights(rows, treated, context)
        return weights.contrast(*difference_in_means(rows, weights.values), 0)
