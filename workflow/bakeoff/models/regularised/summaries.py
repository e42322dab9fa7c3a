"""Covariates that sum up what additive models and trees would miss of a confounder."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
lazy import pandas as pd
lazy from scipy.optimize import isotonic_regression

from bakeoff.core.crossfit import in_row_order, out_of_fold, random_folds
from bakeoff.core.rows import Floats, Rows, weights_of
from bakeoff.models.encoding import category_codes, levels_of
from bakeoff.models.regularised.basis import MAX_LEVELS
from bakeoff.models.regularised.network import Inputs, Network, fit_networks

NETWORKS, NETWORK_ROWS = 4, 50_000
CHUNK = 4096  # rows that stay in the processor's cache
INDEX = "(index)"


@dataclass(frozen=True)
class LevelMeans:
    """Each category's treated share and mean outcome, less the overall ones, and shrunk to them."""

    name: str
    levels: pd.Index[Any]
    means: Floats
    """Two rows. The last column is for a gap."""

    @classmethod
    def of(cls, name: str, rows: Rows) -> LevelMeans:
        levels, weights = rows.covariates[name].cat.categories, weights_of(rows)
        codes = category_codes(rows.covariates[name], levels) % (len(levels) + 1)
        mass = np.bincount(codes, weights, len(levels) + 1)
        means = []
        for values in (rows.observed.arm, rows.outcome):
            centred = values - np.average(values, weights=weights)
            totals, noise = np.bincount(codes, weights * centred, len(mass)), weights * centred**2
            # The variance between levels, from products of different rows in the same one.
            pairs = max(float(mass @ mass - weights @ weights), 1e-9)
            between = max(float(totals @ totals - weights @ noise) / pairs, 0)
            within = max(noise.sum() / mass.sum() - between, 1e-9 * between, 1e-300)
            means.append(between * totals / (between * mass + within))
        return cls(name, levels, np.array(means))

    def of_rows(self, covariates: pd.DataFrame) -> Floats:
        return self.means[:, category_codes(covariates[self.name], self.levels)]


def with_level_means(rows: Rows, rng: np.random.Generator) -> tuple[list[LevelMeans], pd.DataFrame]:
    """For the columns with many categories. A row's own values have no part in its means."""
    wide = [name for name, levels in levels_of(rows.covariates).items() if len(levels) > MAX_LEVELS]
    table, folds = rows.covariates, random_folds(rows, 10, rng) if wide else []
    for name in wide:

        def predict(training: Rows, held_out: Rows, name: str = name) -> Floats:
            return LevelMeans.of(name, training).of_rows(held_out.covariates).T

        table = _summed_up(table, name, out_of_fold(rows.with_columns([name]), folds, predict).T)
    return [LevelMeans.of(name, rows) for name in wide], table


@dataclass(frozen=True)
class Staircase:
    """An isotonic regression. It makes a step of a score's slope where the rows show one."""

    scores: Floats
    values: Floats

    @classmethod
    def of(cls, scores: Floats, target: Floats) -> Staircase:
        order = np.argsort(scores, kind="stable")
        found = isotonic_regression(target[order])
        starts, ends, sizes = found.blocks[:-1], found.blocks[1:] - 1, found.weights
        # Two average rows join each step, so that no chance is 0 or 1.
        means = (found.x[starts] * sizes + 2 * target.mean()) / (sizes + 2)
        return cls(scores[order][np.column_stack([starts, ends]).ravel()], np.repeat(means, 2))

    def __call__(self, scores: Floats) -> Floats:
        return np.interp(scores, self.scores, self.values)


@dataclass(frozen=True)
class Indices:
    """One index of the numeric covariates for the treatment, and one for the outcome."""

    inputs: Inputs
    networks: list[Network]
    stairs: tuple[Staircase, Staircase]

    def of_rows(self, covariates: pd.DataFrame) -> Floats:
        outputs = np.empty((2, len(covariates)))
        for start in range(0, len(covariates), CHUNK):
            inputs = self.inputs.of(covariates.iloc[start : start + CHUNK])
            each = [network.outputs(inputs) for network in self.networks]
            outputs[:, start : start + CHUNK] = np.mean(each, axis=0)
        return self.of_outputs(outputs)

    def of_outputs(self, outputs: Floats) -> Floats:
        chance, outcome = (stairs(row) for stairs, row in zip(self.stairs, outputs, strict=True))
        return np.array([np.log(chance / (1 - chance)), outcome])


def _fit_indices(rows: Rows, rng: np.random.Generator) -> tuple[Indices, Floats]:
    """Also gives each row's indices, from a network that never saw it."""
    layout, folds = Inputs.learn(rows), random_folds(rows, NETWORKS, rng)
    inputs, arm = layout.of(rows.covariates), rows.observed.arm.astype(np.float64)
    networks = fit_networks(inputs, rows, ~np.array(folds), rng)
    unseen = [each.outputs(inputs[:, fold]).T for each, fold in zip(networks, folds, strict=True)]
    outputs = in_row_order(unseen, folds).T
    effect = np.linalg.lstsq(np.column_stack([arm, outputs[1], np.ones(len(arm))]), rows.outcome)[
        0
    ][0]
    stairs = Staircase.of(outputs[0], arm), Staircase.of(outputs[1], rows.outcome - effect * arm)
    indices = Indices(layout, networks, stairs)
    return indices, indices.of_outputs(outputs)


@dataclass(frozen=True)
class Summaries:
    level_means: list[LevelMeans]
    indices: Indices | None = None

    def added_to(self, covariates: pd.DataFrame) -> pd.DataFrame:
        table = covariates
        for means in self.level_means:
            table = _summed_up(table, means.name, means.of_rows(covariates))
        return _summed_up(table, INDEX, self.indices.of_rows(table)) if self.indices else table


def fit_summaries(rows: Rows, rng: np.random.Generator) -> tuple[Summaries, Rows]:
    """Also gives the training rows, with the summaries among their covariates."""
    level_means, table = with_level_means(rows, rng)
    rows, values = replace(rows, covariates=table), np.empty((2, len(rows)))
    seen = rng.permutation(len(rows)) < NETWORK_ROWS
    indices, values[:, seen] = _fit_indices(rows.take(seen), rng)
    values[:, ~seen] = indices.of_rows(table[~seen])
    return Summaries(level_means, indices), replace(
        rows, covariates=_summed_up(table, INDEX, values)
    )


def summary_names(name: str) -> tuple[str, str]:
    return f"(treatment by {name})", f"(outcome by {name})"


def _summed_up(table: pd.DataFrame, name: str, values: Floats) -> pd.DataFrame:
    added = dict(zip(summary_names(name), values, strict=True))
    return table.drop(columns=name, errors="ignore").assign(**added)
