"""A self-tuning additive model: lines, curves, a few products, and how they differ by arm."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from bakeoff.data import Floats, Rows
from bakeoff.models.learners import shrinkage
from bakeoff.models.learners.basis import FAMILIES, Term, expand, products
from bakeoff.numerics import expit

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
    bend: shrinkage.Bend | None = None

    def scores(self, covariates: pd.DataFrame) -> Floats:
        """Means or log-odds: a row for each arm, or one row if there was no treatment."""
        scores = np.repeat(self.intercepts[:, None], len(covariates), axis=1)
        for term, table in zip(self.terms, self.tables, strict=True):
            scores += term.evaluate(covariates, table)
        return self.bend(scores) if self.bend else scores


def fit_additive(rows: Rows, rng: np.random.Generator, bent: bool = False) -> Additive:
    """With `bent`, the terms of a continuous outcome may multiply rather than add."""
    rows = at_most(rows, MAX_ROWS, rng)
    terms, basis = expand(rows.covariates, rows.outcome)
    model, residual = _regress(rows, terms, basis, bent)
    residuals = [residual]
    if rows.treatment is not None:
        residuals.append(residual * (rows.treatment - rows.treatment.mean()))
    if pairs := products(terms, basis, residuals):
        basis = np.vstack([basis, *(pair.evaluate(rows.covariates) for pair in pairs)])
        model, _ = _regress(rows, terms + pairs, basis, bent)
    return model


def _regress(rows: Rows, terms: list[Term], basis: Floats, bent: bool) -> tuple[Additive, Floats]:
    """The model, and its weighted residuals."""
    weights = np.ones(len(rows)) if rows.weights is None else rows.weights / rows.weights.mean()
    columns = np.vstack([np.ones(len(rows)), basis])
    widths = np.array([len(term.table) for term in terms], np.intp)
    group = np.append(-1, np.repeat(np.arange(len(terms)), widths))
    family = np.array([term.family for term in terms], np.intp)
    to_arms = np.ones((1, 1))
    if rows.treatment is not None:
        # Differences between arms have their own penalties, so they vanish without evidence.
        share = np.average(rows.treatment, weights=weights)
        columns = np.vstack([columns, columns * (rows.treatment - share)])
        group = np.append(group, np.where(group < 0, -1, group + len(terms)))
        family = np.append(family, family + len(FAMILIES))
        to_arms = np.array([[1, -share], [1, 1 - share]])

    task, bend = (columns, rows.outcome, weights, shrinkage.Prior(group, family)), None
    if rows.binary_outcome:
        coefficients = shrinkage.logistic(*task)
        fitted = expit(coefficients @ columns)
    elif bent:
        coefficients, bend = shrinkage.bent(*task)
        fitted = bend(coefficients @ columns)
    else:
        coefficients = shrinkage.linear(*task)
        fitted = coefficients @ columns

    by_arm = to_arms @ coefficients.reshape(len(to_arms), -1)
    tables = [
        by_arm[:, end - len(term.table) : end] @ term.table
        for term, end in zip(terms, 1 + np.cumsum(widths), strict=True)
    ]
    return Additive(terms, tables, by_arm[:, 0], bend), weights * (rows.outcome - fitted)


def at_most(rows: Rows, limit: int, rng: np.random.Generator) -> Rows:
    """A random sample. It spares the smaller arm, which leaves outcome models unbiased."""
    if len(rows) <= limit:
        return rows
    arm = np.zeros(len(rows), np.int8) if rows.treatment is None else rows.treatment
    smaller, larger = sorted((np.flatnonzero(arm == value) for value in (0, 1)), key=len)
    few = rng.permutation(smaller)[: limit // 2]
    return rows.take(np.sort(np.append(few, rng.permutation(larger)[: limit - len(few)])))
