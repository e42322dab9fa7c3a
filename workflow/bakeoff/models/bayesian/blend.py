"""The Bayesian average, blended with flexible learners as far as the signal allows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
lazy import pandas as pd

from bakeoff.core.by_offer import as_table, over_offers
from bakeoff.core.crossfit import in_row_order
from bakeoff.core.mean import Z95, Mean
from bakeoff.core.rows import Floats, Mask, Rows, in_pair, pair_chances, weights_of
from bakeoff.core.scores import Scores
from bakeoff.models.base import Context
from bakeoff.models.bayesian.average import Average, Scale, fit_averages
from bakeoff.models.bayesian.noise import whole_and_parts
from bakeoff.models.bayesian.patterns import LEVEL
from bakeoff.models.precision import weighted_sum
from bakeoff.models.regularised.basis import MAX_WIDTH
from bakeoff.models.regularised.boosting import Trees, booster_for
from bakeoff.models.regularised.fold_ensemble import convex_weights

DOUBT = 50.0
"""The flexible learners get half of their weight when the effects' squared t-statistic is this."""
WIDENING = 2.0
"""Of each row's variance, for the shapes that no learner has."""
TAIL = 0.01
NOISY = 2
MAX_CELLS = 40_000_000
"""Of the basis. Past this, the blend learns from a sample of the rows."""


@dataclass(frozen=True)
class Level:
    """Effects often follow the expected outcome, so it becomes a covariate of its own."""

    arm_shares: Floats
    low: float
    high: float
    """Too few rows lie beyond these to show that effects go on growing there."""

    @classmethod
    def of(cls, arm_shares: Floats, mixed: Floats) -> Level:
        return cls(arm_shares, *np.quantile(arm_shares @ mixed, [TAIL, 1 - TAIL]))

    def added_to(self, covariates: pd.DataFrame, mixed: Floats) -> pd.DataFrame:
        level = weighted_sum(self.arm_shares, mixed).clip(self.low, self.high)
        return covariates.assign(**{LEVEL: level})


@dataclass(frozen=True)
class Blend:
    """One offer's effect.

    `means` are the outcome learners', by learner, arm and row, with all offers as one arm. `mixed`
    is their mixture.
    """

    level: Level
    average: Average
    constant: float
    shift: float
    """How far this offer's average effect is above that of all offers together."""
    trees: Sequence[Trees]
    """Each fold's R-learner, less `constant`."""
    trust: tuple[Floats, Floats]
    """Some levels, and how far the flexible learners are followed at each."""
    weights: Floats
    """Of each flexible learner. The rest belongs to the average."""

    def effect(self, covariates: pd.DataFrame, means: Floats, mixed: Floats) -> Floats:
        simple, gaps = self._effects(self.level.added_to(covariates, mixed), means, mixed)
        return simple + weighted_sum(self.weights, gaps)

    def intervals(self, covariates: pd.DataFrame, means: Floats, mixed: Floats) -> Floats:
        table = self.level.added_to(covariates, mixed)
        simple, gaps = self._effects(table, means, mixed)
        variance = self.average.variance(table) + weighted_sum(self.weights, np.square(gaps))
        reach = Z95 * np.sqrt(WIDENING * variance)
        effect = simple + weighted_sum(self.weights, gaps)
        return np.array([effect - reach, effect + reach])

    def _effects(self, table: pd.DataFrame, means: Floats, mixed: Floats) -> tuple[Floats, Floats]:
        """The average's, and how far each flexible learner's are from them."""
        simple = self.average.mean(table)
        trees = self.constant + sum(each.scores(table) for each in self.trees) / len(self.trees)
        gaps = _flexible(means, mixed, self.shift, np.asarray(trees)) - simple
        return simple, gaps * np.interp(table[LEVEL], *self.trust)


def fit_blends(
    rows: Rows,
    scores: Scores,
    means: Floats,
    mixed: Floats,
    folds: Sequence[Mask],
    for_trees: list[str],
    context: Context,
) -> list[Blend]:
    """One for each offer. `scores`, `means` and `mixed` are out of fold."""
    feature, noise = Level.of(rows.pooled().observed.arm_shares, mixed), scores.surprise
    (outcome, treatment), chances = scores.residuals(), scores.clipped
    treatment = as_table(treatment)
    rows = replace(rows, covariates=feature.added_to(rows.covariates, mixed))
    if len(rows) > (most := MAX_CELLS // min(MAX_WIDTH, 5 * rows.covariates.shape[1])):
        kept = context.rng("blend").permutation(len(rows)) < most
        means, mixed = means[..., kept], mixed[..., kept]
        noise, outcome, treatment, chances = (a[kept] for a in (noise, outcome, treatment, chances))
        rows, folds = rows.take(kept), [fold[kept] for fold in folds]

    level, arm = rows.covariates[LEVEL].to_numpy(), rows.observed.arm
    scale = Scale.of(level, rows.binary_outcome)
    whole, parts = whole_and_parts(rows, outcome, noise, level, scale(level)[-1])
    averages, effects = fit_averages(rows, treatment, parts, scale, folds)
    explained, shares = over_offers(treatment * effects), rows.observed.arm_shares[1:]
    shifts = effects.mean(axis=0) - effects.mean(axis=0) @ (shares / shares.sum())
    # Noisy rows hardly count in the loss, and there the flexible learners stray furthest.
    steps = np.argsort(level)[np.linspace(0, len(level) - 1, 101, dtype=int)]
    trust = level[steps], np.minimum(1, NOISY * whole.variance.mean() / whole.variance[steps])

    def blend(offer: int) -> Blend:
        """The flexible learners see this offer's rows and the controls."""
        own, pair = in_pair(arm, offer), rows.with_columns([*for_trees, LEVEL]).pair(offer)
        treated = pair.observed.arm - pair_chances(chances[own], offer)[:, 1]
        simple, own_folds = effects[own, offer - 1], [fold[own] for fold in folds]
        left = whole.outcome[own] - (explained[own] - treated * simple)
        weights = weights_of(pair) * treated**2 / whole.variance[own]
        task = pair.supervised(left / treated, False, weights / weights.mean())
        constant = float(np.average(task.outcome, weights=task.weights))
        boost = booster_for(task, context.random_state("blend"))
        trees = boost([(fold, np.full(len(task), constant)) for fold in own_folds])
        held_out = [t.scores(task.covariates[f]) for t, f in zip(trees, own_folds, strict=True)]
        by_trees = constant + in_row_order(held_out, own_folds)
        shift = float(shifts[offer - 1])
        flexible = _flexible(means[..., own], mixed[:, own], shift, by_trees)
        mixture = _weights(simple, (flexible - simple) * np.interp(level[own], *trust), task)
        return Blend(feature, averages[offer - 1], constant, shift, trees, trust, mixture)

    return [*map(blend, scores.offers)]


def _flexible(means: Floats, mixed: Floats, shift: float, trees: Floats) -> Floats:
    return np.vstack([mixed[1] - mixed[0] + shift, means[:, 1] - means[:, 0] + shift, trees])


def _weights(simple: Floats, gaps: Floats, task: Rows) -> Floats:
    """Those of `gaps` with the least R-loss, scaled down in weak signal, where they chase noise."""
    own, effects = weights_of(task), np.vstack([simple, simple + gaps])
    found = convex_weights(effects, task.outcome, own)
    blend, target = (v - np.average(v, weights=own) for v in (found @ effects, task.outcome))
    if np.ptp(blend) <= 1e-9 * np.abs(effects).max():  # constant, but for rounding
        return 0 * found[1:]
    slope = Mean.ratio(own * blend * target, own * blend**2, task.clusters)
    signal = max(slope.value, 0) ** 2
    return found[1:] * signal / (signal + DOUBT * slope.variance or 1)
