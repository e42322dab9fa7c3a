"""A regression with no settings: an additive model, corrected by trees where they help."""

from dataclasses import dataclass

import numpy as np
lazy import pandas as pd

from bakeoff.core.crossfit import fold_labels
from bakeoff.core.rows import Floats, Rows
from bakeoff.models.base import Context
from bakeoff.models.regularised.additive import Additive, at_most, fit_additive
from bakeoff.models.regularised.boosting import Trees, booster_for
from bakeoff.numerics import expit

MAX_ROWS = 200_000


@dataclass(frozen=True)
class BoostedAdditive:
    additive: Additive
    trees: Trees | None
    binary: bool

    def means(self, covariates: pd.DataFrame) -> Floats:
        """Means or probabilities: a row for each arm, or one row if there was no treatment."""
        scores = self.additive.scores(covariates)
        if self.trees:
            for arm, row in enumerate(scores):
                row += self.trees.scores(covariates, arm if len(scores) == 2 else None)
        return expit(scores) if self.binary else scores


def in_own_arm(by_arm: Floats, rows: Rows) -> Floats:
    """Each row's value in the arm that it was in."""
    arm = 0 if rows.treatment is None else rows.treatment
    return np.asarray(by_arm[arm, np.arange(len(rows))])


def fit_boosted_additive(rows: Rows, context: Context) -> BoostedAdditive:
    rng = context.rng("regularised")
    rows = at_most(rows, MAX_ROWS, rng)
    additive = fit_additive(rows, rng)
    start = fold_labels(rows, 5, rng) == 0, in_own_arm(additive.scores(rows.covariates), rows)
    (trees,) = booster_for(rows, context.random_state("regularised"))([start])
    return BoostedAdditive(additive, trees, rows.binary_outcome)
