"""The difference in means, which adjusts for nothing."""

import numpy as np

from bakeoff.core.design import Design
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
        arms = rows.outcome[~treated], rows.outcome[treated]
        variance = sum(arm.var(ddof=1) / len(arm) for arm in arms)
        return Contrast(arms[1].mean() - arms[0].mean(), variance, np.ones(len(rows)))
