"""Regularised learners fitted once for each fold, and convex stacks of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
lazy from scipy.optimize import nnls

from bakeoff.core.rows import Floats, Mask, Rows
from bakeoff.models.base import Context
from bakeoff.models.learners.nuisances import both_arms
from bakeoff.models.regularised.additive import Additive, fit_additive
from bakeoff.models.regularised.boosted_additive import observed
from bakeoff.models.regularised.boosting import Trees, booster_for
from bakeoff.numerics import expit

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Member:
    """One fold's learners: additive, additive with trees, trees alone, and additive by arm."""

    additive: Additive
    correction: Trees
    level: Floats
    trees: Trees
    by_arm: tuple[Additive, ...]
    binary: bool

    def means(self, covariates: pd.DataFrame) -> Floats:
        """Indexed by learner, arm and row. Without a treatment there is one arm."""
        arms = (0, 1) if self.by_arm else (None,)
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
class Committee:
    """A member for each fold. New rows get their mean, so nothing is fitted again."""

    members: tuple[Member, ...]

    def means(self, covariates: pd.DataFrame) -> Floats:
        total = self.members[0].means(covariates)
        for member in self.members[1:]:
            total += member.means(covariates)
        return total / len(self.members)


def fit_committee(rows: Rows, folds: Sequence[Mask], context: Context) -> tuple[Committee, Floats]:
    """The learners, and their out-of-fold means for `rows`."""
    rng, boost = context.rng("committee"), booster_for(rows, context.random_state("committee"))
    additives, levels, by_arms = [], [], []
    for held_out in folds:
        training = rows.take(~held_out)
        additives.append(fit_additive(training, rng))
        levels.append(fit_additive(training.with_columns([]), rng).intercepts)
        arms = () if rows.treatment is None else (0, 1)
        parts = (replace(training.take(both_arms(training) == arm), treatment=None) for arm in arms)
        by_arms.append(tuple(fit_additive(part, rng, bent=True) for part in parts))

    def trees_from(guesses: list[Floats]) -> list[Trees]:
        return boost([(fold, observed(g, rows)) for fold, g in zip(folds, guesses, strict=True)])

    corrections = trees_from([additive.scores(rows.covariates) for additive in additives])
    trees = trees_from([np.outer(level, np.ones(len(rows))) for level in levels])
    members = tuple(
        Member(*parts, rows.binary_outcome)
        for parts in zip(additives, corrections, levels, trees, by_arms, strict=True)
    )
    found = [m.means(rows.covariates[fold]) for m, fold in zip(members, folds, strict=True)]
    means = np.empty((*found[0].shape[:2], len(rows)))
    for fold, values in zip(folds, found, strict=True):
        means[..., fold] = values
    return Committee(members), means


def convex_weights(guesses: Floats, target: Floats, weights: Floats | None) -> Floats:
    """The mixture of the rows of `guesses` with the least weighted squared error."""
    errors = (guesses - target) * (1 if weights is None else np.sqrt(weights))
    triangle = np.asarray(np.linalg.qr(errors.T, mode="r"), np.float64)
    triangle /= np.linalg.norm(triangle) or 1.0
    # The error is homogeneous in the weights, so a soft sum of one, rescaled, is exact.
    system = np.vstack([triangle, np.ones(len(guesses))])
    found: Floats = nnls(system, np.eye(len(system))[-1])[0]
    return found / float(found.sum())
