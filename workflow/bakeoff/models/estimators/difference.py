"""The difference in means, which adjusts for nothing."""

import numpy as np

from bakeoff.core.design import Design
from bakeoff.core.mean import Mean
from bakeoff.core.rows import Mask, Rows, weights_of
from bakeoff.errors import SettingError
from bakeoff.models.base import Context
from bakeoff.models.estimators.base import Contrast, Estimator, difference_in_means


class Difference(Estimator):
    """The treated mean minus the control mean: right only where nothing confounds."""

    def columns(self, design: Design) -> tuple[str, ...]:
        return ()

    def check(self, design: Design) -> None:
        if self.covariates:
            raise SettingError(
                "a difference in means adjusts for nothing. Remove this, or use kind: aipw.",
                "covariates",
            )

    def contrast(self, rows: Rows, treated: Mask, context: Context) -> Contrast:
        weights = weights_of(rows)
        estimate, influence = difference_in_means(rows, weights)
        if rows.clusters is None:  # Welch's error
            sizes = np.bincount(treated)
            influence *= np.sqrt(sizes / (sizes - 1))[rows.observed.arm]
        return Contrast(Mean.from_influence(estimate, influence, rows.clusters), weights)
