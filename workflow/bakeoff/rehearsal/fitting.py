"""Learning from a file how to draw rows like its own."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
lazy import pandas as pd
lazy from scipy.optimize import brentq

from bakeoff.core.by_offer import as_table, over_offers
from bakeoff.core.rows import Clusters, Floats, Rows
from bakeoff.core.scores import Scores, own_arm
from bakeoff.models.base import Context
from bakeoff.scenarios.fitted.features import features_of
from bakeoff.scenarios.fitted.outcomes import Amounts, Grades
from bakeoff.scenarios.fitted.posterior import Sums, draws
from bakeoff.scenarios.fitted.world import World, units_of
lazy from bakeoff.models.bayesian.average import Scale, precision_of
lazy from bakeoff.models.bayesian.noise import whole_and_parts
lazy from bakeoff.models.learners.nuisances import clip_for, folds_for, held_out_chances
lazy from bakeoff.models.regularised.boosted_additive import fit_boosted_additive
lazy from bakeoff.models.regularised.fold_ensemble import convex_weights, fit_ensemble
lazy from bakeoff.models.regularised.model import Regularised

AS_GOOD = 1.02
"""A learner gives some worlds their level if its squared error is within this of the best."""
NO_FEATURES = 0.3, 0.7
"""Before the rows are seen, for the first part of the effect and the second."""
MOST_GRADES = 12
MANY_ZEROS = 0.05


def fit_world(rows: Rows, context: Context) -> World:
    rng, folds = context.rng("world"), folds_for(rows, 5 if len(rows) < 10_000 else 3, context)
    chances = held_out_chances(Regularised(), rows, len(folds), context).clip(clip_for(rows))
    chances /= chances.sum(axis=1, keepdims=True)

    # As in `auto`, the outcome's learners take all offers as one.
    pooled, side = rows.pooled(), np.array([chances[:, 0], 1 - chances[:, 0]])
    learners, held_out = fit_ensemble(pooled, folds, context)
    guesses = np.array([own_arm(own.T, pooled.observed) for own in held_out])
    errors = np.average(np.square(guesses - rows.outcome), axis=1, weights=rows.weights)
    fitted = learners.means(rows.covariates)[errors <= AS_GOOD * errors.min()]
    levels = (fitted * side).sum(axis=1)
    mixed = np.tensordot(convex_weights(guesses, rows.outcome, rows.weights), held_out, 1)
    scores = Scores(rows.observed, mixed.T[:, np.minimum(range(rows.n_arms), 1)], chances)

    # A row's own outcome mustn't shape the features that it is evidence for.
    level = (mixed * side).sum(axis=0)
    (outcome, treatment), scale = scores.residuals(), Scale.of(level, rows.binary_outcome)
    treatment, scales = as_table(treatment), scale(level)
    _, parts = whole_and_parts(rows, outcome, scores.surprise, level, scales[-1])
    roots = [np.sqrt(precision_of(rows, over_offers(treatment), part)) for part in parts]
    pull = treatment * (roots[0] ** 2 * parts[0].noise)[:, None]
    features, drawn = features_of(rows.covariates, level, pull, rng), []
    for part, root, none in zip(parts, roots, NO_FEATURES, strict=False):
        sums = Sums.of(features, scales, treatment * root[:, None], part.outcome * root)
        drawn.append(draws(features, sums, 3 * float(rows.outcome.std()), none, rng))

    smooth = levels.mean(axis=0)
    features, scales = features.at_level(smooth), scale(smooth)
    outcomes = _outcomes(rows, rows.outcome - scores.surprise, context)
    world = World(levels, chances, features, scales, drawn, outcomes)
    return world if rows.clusters is None else _correlated(world, rows)


def _outcomes(rows: Rows, expected: Floats, context: Context) -> Grades | Amounts:
    outcome = rows.outcome
    if len(np.unique(outcome)) <= MOST_GRADES:
        return Grades.of(outcome)
    if np.mean(outcome == 0) < MANY_ZEROS:
        return Amounts.of(outcome, expected, None)
    buyers, buying = rows.take(outcome != 0), 1.0 * (outcome != 0)
    usual = fit_boosted_additive(buyers.supervised(buyers.outcome, False), context)
    nonzero = fit_boosted_additive(rows.supervised(buying, True), context)
    return Amounts.of(outcome, *(own.means(rows.covariates)[0] for own in (usual, nonzero)))


def same_rows(world: World, rows: Rows, seed: int) -> Rows:
    means = world.expected(rows, seed, 1.0)
    return world.redrawn(rows, np.arange(len(rows)), units_of(rows), means, seed)


def _correlated(world: World, rows: Rows) -> World:
    """With a cluster's arms, and then its outcomes, as alike as they are in the file."""
    units = units_of(rows)

    def matched(trial: Callable[[float], World], left: Callable[[Rows], Floats]) -> World:
        def excess(correlation: float) -> float:
            drawn = (left(same_rows(trial(correlation), rows, seed)) for seed in (1, 2, 3))
            return float(np.mean([alike(own, units) for own in drawn]) - alike(left(rows), units))

        if excess(0) >= 0:
            return trial(0)
        return trial(1 if excess(1) <= 0 else brentq(excess, 0, 1, xtol=0.003))

    arm = rows.observed.arm
    if np.array_equal(arm, arm[np.unique_all(units).indices][units]):
        # One draw then decides a whole cluster, if its rows share their chances.
        means = pd.DataFrame(world.chances).groupby(units).transform("mean").to_numpy()
        assigned = replace(world, chances=means, arm_correlation=1)
    else:
        assigned = matched(
            lambda correlation: replace(world, arm_correlation=correlation),
            lambda own: (own.treatment == 0) - world.chances[:, 0],
        )
    return matched(
        lambda correlation: replace(assigned, luck_correlation=correlation),
        lambda own: own.outcome - world.levels.mean(axis=0),
    )


def alike(values: Floats, units: Clusters) -> float:
    """The sum of products of distinct rows in a cluster, over the sum of squares."""
    values = values - values.mean()
    return float(np.square(np.bincount(units, values)).sum() / (np.square(values).sum() or 1) - 1)
