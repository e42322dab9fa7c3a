"""A self-tuning additive model: a line and a curve for each covariate, and their change by arm."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from bakeoff.data import Floats, Rows
from bakeoff.models.learners import shrinkage
from bakeoff.models.learners.basis import Term, expand

if TYPE_CHECKING:
    import pandas as pd

# A few hundred coefficients gain little from more rows, and memory stays bounded.
MAX_ROWS = 60_000


@dataclass(frozen=True)
class Additive:
    terms: list[Term]
    tables: list[Floats]
    """For each term, its contribution in each arm."""
    intercepts: Floats

    def scores(self, covariates: pd.DataFrame) -> Floats:
        """Means or log-odds: a row for each arm, or one row if there was no treatment."""
        scores = np.repeat(self.intercepts[:, None], len(covariates), axis=1)
        for term, table in zip(self.terms, self.tables, strict=True):
            scores += term.evaluate(covariates[term.name], table)
        return scores


def fit_additive(rows: Rows, rng: np.random.Generator, curves: bool = True) -> Additive:
    rows = at_most(rows, MAX_ROWS, rng)
    weights = np.ones(len(rows)) if rows.weights is None else rows.weights / rows.weights.mean()
    terms, basis = expand(rows.covariates, rows.outcome, curves)
    columns = np.vstack([np.ones(len(rows)), basis])
    widths = np.array([len(term.table) for term in terms], np.intp)
    group = np.append(-1, np.repeat(np.arange(len(terms)), widths))
    family = np.array([term.curved for term in terms], np.intp)
    to_arms = np.ones((1, 1))
    if rows.treatment is not None:
        # Differences between arms have their own penalties, so they vanish without evidence.
        share = np.average(rows.treatment, weights=weights)
        columns = np.vstack([columns, columns * (rows.treatment - share)])
        group = np.append(group, np.where(group < 0, -1, group + len(terms)))
        family = np.append(family, family + 2)
        to_arms = np.array([[1, -share], [1, 1 - share]])
    regress = shrinkage.logistic if rows.binary_outcome else shrinkage.linear
    coefficients = regress(columns, rows.outcome, weights, shrinkage.Prior(group, family))
    by_arm = to_arms @ coefficients.reshape(len(to_arms), -1)
    ends = 1 + np.cumsum(widths)
    tables = [
        by_arm[:, end - len(term.table) : end] @ term.table
        for term, end in zip(terms, ends, strict=True)
    ]
    return Additive(terms, tables, by_arm[:, 0])


def at_most(rows: Rows, limit: int, rng: np.random.Generator) -> Rows:
    """A random sample. It spares the smaller arm, which leaves outcome models unbiased."""
    if len(rows) <= limit:
        return rows
    arm = np.zeros(len(rows), np.int8) if rows.treatment is None else rows.treatment
    smaller, larger = sorted((np.flatnonzero(arm == value) for value in (0, 1)), key=len)
    few = rng.permutation(smaller)[: limit // 2]
    return rows.take(np.sort(np.append(few, rng.permutation(larger)[: limit - len(few)])))
