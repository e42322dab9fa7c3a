"""A test file may come from another period, with its own assignment and its own outcome level."""

from dataclasses import dataclass, replace

import numpy as np
lazy import pandas as pd

from bakeoff.core.crossfit import random_folds
from bakeoff.core.fit import Fit, Predictions
from bakeoff.core.mean import Mean
from bakeoff.core.rows import Arms, Floats, Mask, Rows

PERIOD = "(in the test file)"
TEST_FOLDS = 3
APART = 3
"""In standard errors."""


def with_period(rows: Rows, test: Mask) -> Rows:
    return replace(rows, covariates=rows.covariates.assign(**{PERIOD: 1.0 * test}))


def folds_of_test(rows: Rows, test: Mask, rng: np.random.Generator) -> list[Mask]:
    """Masks over all rows, which share out the test rows."""
    masks = []
    for fold in random_folds(rows.with_columns(()).take(test), TEST_FOLDS, rng):
        masks.append(test.copy())
        masks[-1][test] = fold
    return masks


@dataclass(frozen=True)
class InTestPeriod(Fit):
    """A fit that knows the period, asked about rows like those of the test file."""

    fit: Fit

    def predict(self, covariates: pd.DataFrame, treatment: Arms | None = None) -> Predictions:
        return self.fit.predict(covariates.assign(**{PERIOD: 1.0}), treatment)


def periods_agree(rows: Rows, test: Mask) -> bool:
    """On the treated share and each arm's outcome. Otherwise the period confounds a joint fit."""
    seen = rows.observed

    def agree(values: Floats, among: Mask) -> bool:
        sides = [among & side for side in (test, ~test)]
        if not all(side.any() for side in sides):
            return False
        means = (Mean.of(values[s], (own := seen.take(s)).weights, own.clusters) for s in sides)
        gap = Mean.minus(*means)
        return abs(gap.value) <= APART * gap.se

    arms = (agree(seen.outcome, seen.arm == arm) for arm in range(seen.n_arms))
    shares = (agree(1.0 * (seen.arm == k), np.ones(len(rows), bool)) for k in range(1, seen.n_arms))
    return all(shares) and all(arms)
