"""The difference in means, which adjusts for nothing."""

import numpy as np

from bakeoff.core.design import Design
from bakeoff.core.mean import Mean
from bakeoff.core.rows import Mask, Rows
from bakeoff.errors import SettingError
from bakeoff.models.base import Context
from bakeoff.models.estimators.base import Contrast, Estimator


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
        with_, without = Mean.of(rows.outcome[treated]), Mean.of(rows.outcome[~treated])
        gap = Mean(with_.value - without.value, with_.se).widened(without.variance)
        return Contrast(gap, np.ones(len(rows)))
