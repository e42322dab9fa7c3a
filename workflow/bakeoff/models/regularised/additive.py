"""A self-tuning additive model: lines, curves, a few products, and how they differ by arm."""

from dataclasses import dataclass

import numpy as np
lazy import pandas as pd

from bakeoff.core.rows import Floats, Rows
from bakeoff.models.regularised import shrinkage
from bakeoff.models.regularised.basis import FAMILIES, ColumnGroup, expand, products
from bakeoff.models.regularised.columns import Columns
from bakeoff.models.regularised.link import Link, linear_through_link
from bakeoff.numerics import expit

# A few hundred coefficients gain little from more rows, and memory stays bounded.
MAX_ROWS = 60_000


@dataclass(frozen=True)
class Additive:
    terms: list[ColumnGroup]
    tables: list[Floats]
    """For each term, its contribution in each arm."""
    intercepts: Floats
    link: Link | None = None

    def scores(self, covariates: pd.DataFrame) -> Floats:
        """Means or log-odds: a row for each arm, or one row if there was no treatment."""
        scores = np.repeat(self.intercepts[:, None], len(covariates), axis=1)
        for term, table in zip(self.terms, self.tables, strict=True):
            scores += term.evaluate(covariates, table)
        return self.link(scores) if self.link else scores


def fit_additive(rows: Rows, rng: np.random.Generator, learn_link: bool = False) -> Additive:
    """With `learn_link`, the terms of a continuous outcome may multiply rather than add."""
    rows = at_most(rows, MAX_ROWS, rng)
    if rows.treatment is not None:
        rows = rows.take(np.argsort(rows.treatment, kind="stable"))
    terms, basis = expand(rows.covariates, rows.outcome)
    found = _regress(rows, terms, basis, learn_link)
    residuals = [found.residuals]
    if rows.treatment is not None:
        residuals.append(found.residuals * (rows.treatment - rows.treatment.mean()))
    if pairs := products(terms, basis[1:], residuals):
        basis = np.vstack([basis, *(pair.evaluate(rows.covariates) for pair in pairs)])
    if pairs or rows.binary_outcome:
        found = _regress(rows, terms + pairs, basis, learn_link, found)
    return found.model


@dataclass(frozen=True)
class _Regression:
    model: Additive
    residuals: Floats
    """Weighted."""
    coefficients: Floats
    prior: shrinkage.Prior


def _regress(
    rows: Rows,
    terms: list[ColumnGroup],
    basis: Floats,
    learn_link: bool,
    earlier: _Regression | None = None,
) -> _Regression:
    """A logistic regression goes on from `earlier`, whose terms are the first of these."""
    weights = np.ones(len(rows)) if rows.weights is None else rows.weights / rows.weights.mean()
    columns = Columns.of(basis, rows.treatment, weights)
    widths = np.array([len(term.table) for term in terms], np.intp)
    group = np.append(-1, np.repeat(np.arange(len(terms)), widths))
    family = np.array([term.family for term in terms], np.intp)
    if rows.treatment is not None:
        # Differences between arms have their own penalties, so they vanish without evidence.
        group = np.append(group, np.where(group < 0, -1, group + len(terms)))
        family = np.append(family, family + len(FAMILIES))
    prior = shrinkage.Prior(group, family)

    task, link = (columns, rows.outcome, weights, prior), None
    if rows.binary_outcome:
        start, halves = None, len(columns.factors)
        if earlier:
            start = _widened(earlier.coefficients, np.zeros(len(columns)), halves)
            prior.variance = _widened(earlier.prior.variance, prior.variance, halves)
            prior.scale[earlier.prior.family] = earlier.prior.scale[earlier.prior.family]
        coefficients = shrinkage.logistic(*task, start)
        fitted = expit(columns.scores(coefficients))
    elif learn_link:
        coefficients, link = linear_through_link(*task)
        fitted = link(columns.scores(coefficients))
    else:
        coefficients = shrinkage.linear(*task)
        fitted = columns.scores(coefficients)

    by_arm = columns.by_arm(coefficients)
    tables = [
        by_arm[:, end - len(term.table) : end] @ term.table
        for term, end in zip(terms, 1 + np.cumsum(widths), strict=True)
    ]
    model = Additive(terms, tables, by_arm[:, 0], link)
    return _Regression(model, weights * (rows.outcome - fitted), coefficients, prior)


def _widened(known: Floats, fresh: Floats, halves: int) -> Floats:
    """`fresh`, with each half beginning as that half of `known` does."""
    first, rest = known.reshape(halves, -1), fresh.reshape(halves, -1)
    return np.hstack([first, rest[:, first.shape[1] :]]).ravel()


def at_most(rows: Rows, limit: int, rng: np.random.Generator) -> Rows:
    """A random sample. It spares the smaller arm, which leaves outcome models unbiased."""
    if len(rows) <= limit:
        return rows
    arm = np.zeros(len(rows), np.int8) if rows.treatment is None else rows.treatment
    smaller, larger = sorted((np.flatnonzero(arm == value) for value in (0, 1)), key=len)
    few = rng.permutation(smaller)[: limit // 2]
    return rows.take(np.sort(np.append(few, rng.permutation(larger)[: limit - len(few)])))
