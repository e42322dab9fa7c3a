"""Inverse probability weighting, with weights that sum to one in each arm."""

import numpy as np

from bakeoff.core.rows import Mask, Rows
from bakeoff.models.base import Context
from bakeoff.models.estimators.base import Contrast
from bakeoff.models.estimators.weighting import WeightingEstimator


class IPW(WeightingEstimator):
    """The difference in means, each row weighted by the inverse of its chance of its own arm."""

    def contrast(self, rows: Rows, treated: Mask, context: Context) -> Contrast:
        weights = self.weights(rows, treated, context)
        estimate, influence = 0.0, np.zeros(len(rows))
        for sign, arm in ((-1, ~treated), (1, treated)):
            share = weights.values[arm] / weights.values[arm].sum()
            mean = float(share @ rows.outcome[arm])
            estimate += sign * mean
            influence[arm] = sign * share * (rows.outcome[arm] - mean)
        return weights.contrast(estimate, influence, 0)
