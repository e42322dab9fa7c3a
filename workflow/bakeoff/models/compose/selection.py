"""Choosing the terms that best predict the target."""

from typing import Literal

import numpy as np
from pydantic import Field
lazy from scipy.special import fdtrc
lazy from sklearn.linear_model import LogisticRegression, Ridge
lazy from sklearn.preprocessing import StandardScaler

from bakeoff.core.rows import Floats, Rows, weights_of
from bakeoff.models.compose.terms import Term, term_name, term_table
from bakeoff.models.encoding import Encoder, levels_of
from bakeoff.parts import Part

VALUES_AT_ONCE = 4_000_000


class FeatureSelection(Part):
    """The `select` key of a model."""

    k: int = Field(ge=1, description="The number of terms to keep.")
    method: Literal["anova", "rfe"] = Field(
        "anova",
        description="`anova` ranks each term alone by its F test. `rfe` (recursive elimination) "
        "refits a ridge or logistic regression and drops the smallest standardised coefficients.",
    )
    step: float = Field(
        0.1, ge=0, lt=1, description="The share of terms that `rfe` drops a round; at least one."
    )

    def keep(self, terms: list[Term], rows: Rows) -> list[Term]:
        if len(terms) <= self.k or np.ptp(rows.outcome) == 0:
            return terms[: self.k]
        best = self._by_f_test if self.method == "anova" else self._by_elimination
        return [terms[i] for i in sorted(best(terms, rows))]

    def _by_f_test(self, terms: list[Term], rows: Rows) -> list[int]:
        width = max(1, VALUES_AT_ONCE // len(rows))
        found = [_r_squared(terms[i : i + width], rows) for i in range(0, len(terms), width)]
        share, df = np.concatenate(found, axis=1)
        residual = np.maximum(len(rows) - df - 1, 1)
        f = share / df / (np.maximum(1 - share, 1e-16) / residual)
        # The p-value is fair to categories with many levels; F decides where it underflows.
        return list(np.lexsort((-f, fdtrc(df, residual, f)))[: self.k])

    def _by_elimination(self, terms: list[Term], rows: Rows) -> list[int]:
        table = term_table(rows.covariates, terms)
        encoder = Encoder.learn(table)
        features = StandardScaler().fit_transform(encoder.matrix(table))
        position = {term_name(term): i for i, term in enumerate(terms)}
        owner = np.array([position[name] for name, _ in encoder.features])
        regression = LogisticRegression(max_iter=10_000) if rows.binary_outcome else Ridge()
        kept = np.arange(len(terms))
        while len(kept) > self.k:
            used = np.isin(owner, kept)
            regression.fit(features[:, used], rows.outcome, sample_weight=rows.weights)
            size = np.bincount(owner[used], regression.coef_.ravel() ** 2, minlength=len(terms))
            dropped = min(max(1, int(self.step * len(kept))), len(kept) - self.k)
            kept = np.sort(kept[np.argsort(size[kept], kind="stable")[dropped:]])
        return list(kept)


def _r_squared(terms: list[Term], rows: Rows) -> Floats:
    """Two rows: each term's R² for the target, and its degrees of freedom."""
    table = term_table(rows.covariates, terms)
    weights = weights_of(rows)
    target = rows.outcome - np.average(rows.outcome, weights=weights)
    explained, df = np.zeros(len(terms)), np.ones(len(terms))

    numeric = ~table.columns.isin(list(levels_of(table)))
    values = table.loc[:, numeric].to_numpy(np.float64)
    known = ~np.isnan(values)
    means = weights @ np.where(known, values, 0) / np.maximum(weights @ known, 1e-300)
    centred = np.where(known, values - means, 0)
    spread = weights @ centred**2
    varies = spread > 1e-24 * weights.sum() * means**2
    explained[numeric] = ((weights * target) @ centred) ** 2 / np.where(varies, spread, np.inf)

    for i in np.flatnonzero(~numeric).tolist():
        codes = table[term_name(terms[i])].cat.codes.to_numpy(np.intp) + 1
        mass, total = np.bincount(codes, weights), np.bincount(codes, weights * target)
        explained[i] = np.sum(total[mass > 0] ** 2 / mass[mass > 0])
        df[i] = max(int(np.count_nonzero(mass)) - 1, 1)
    return np.array([explained / max(float(weights @ target**2), 1e-300), df])
