"""Four regularised learners, fitted once for each fold and averaged over the folds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
lazy import pandas as pd
lazy from scipy.optimize import nnls

from bakeoff.core.crossfit import cross_fit, in_row_order
from bakeoff.core.rows import Floats, Mask, Rows
from bakeoff.models.base import Context
from bakeoff.models.learners.nuisances import every_arm
from bakeoff.models.regularised.additive import Additive, fit_additive
from bakeoff.models.regularised.boosted_additive import in_own_arm
from bakeoff.models.regularised.boosting import Trees, booster_for
from bakeoff.numerics import expit


@dataclass(frozen=True)
class FoldLearners:
    """One fold's learners: additive, additive with trees, trees alone, and additive by arm."""

    additive: Additive
    correction: Trees
    level: Floats
    trees: Trees
    by_arm: tuple[Additive, ...]
    binary: bool

    def means(self, covariates: pd.DataFrame) -> Floats:
        """Indexed by learner, arm and row. Without a treatment there is one arm."""
        arms = range(len(self.by_arm)) or (None,)
        additive = self.additive.scores(covariates)
        scores = [
            additive,
            additive + [self.correction.scores(covariates, arm) for arm in arms],
            self.level[:, None] + [self.trees.scores(covariates, arm) for arm in arms],
        ]
        if self.by_arm:
            scores.append(np.vstack([model.scores(covariates) for model in self.by_arm]))
        return expit(np.stack(scores)) if self.binary else np.stack(scores)


@dataclass(frozen=True)
class FoldEnsemble:
    """The learners of each fold. New rows get their mean, so nothing is fitted again."""

    members: tuple[FoldLearners, ...]

    def means(self, covariates: pd.DataFrame) -> Floats:
        total = self.members[0].means(covariates)
        for member in self.members[1:]:
            total += member.means(covariates)
        return total / len(self.members)


def fit_ensemble(
    rows: Rows, folds: Sequence[Mask], context: Context
) -> tuple[FoldEnsemble, Floats]:
    """The learners, and their out-of-fold means for `rows`: by learner, arm and row."""
    rng, boost = context.rng("committee"), booster_for(rows, context.random_state("committee"))

    def regress(training: Rows, _: Rows) -> tuple[Additive, Floats, tuple[Additive, ...]]:
        additive = fit_additive(training, rng)
        level = fit_additive(training.with_columns([]), rng).intercepts
        arms = () if rows.treatment is None else range(rows.n_arms)
        parts = (replace(training.take(every_arm(training) == arm), treatment=None) for arm in arms)
        return additive, level, tuple(fit_additive(part, rng, learn_link=True) for part in parts)

    def trees_from(guesses: list[Floats]) -> list[Trees]:
        return boost([(fold, in_own_arm(g, rows)) for fold, g in zip(folds, guesses, strict=True)])

    additives, levels, by_arms = zip(*cross_fit(rows, folds, regress), strict=True)
    corrections = trees_from([additive.scores(rows.covariates) for additive in additives])
    trees = trees_from([np.outer(level, np.ones(len(rows))) for level in levels])
    members = tuple(
        FoldLearners(additive, correction, level, alone, by_arm, rows.binary_outcome)
        for additive, correction, level, alone, by_arm in zip(
            additives, corrections, levels, trees, by_arms, strict=True
        )
    )
    means = [m.means(rows.covariates[fold]).T for m, fold in zip(members, folds, strict=True)]
    return FoldEnsemble(members), in_row_order(means, folds).T


def convex_weights(guesses: Floats, target: Floats, weights: Floats | None) -> Floats:
    """The mixture of the rows of `guesses` with the least weighted squared error."""
    errors = (guesses - target) * (1 if weights is None else np.sqrt(weights))
    triangle = np.asarray(np.linalg.qr(errors.T, mode="r"), np.float64)
    triangle /= np.linalg.norm(triangle) or 1.0
    # The error is homogeneous in the weights, so a soft sum of one, rescaled, is exact.
    system = np.vstack([triangle, np.ones(len(guesses))])
    found: Floats = nnls(system, np.eye(len(system))[-1])[0]
    return found / float(found.sum())
