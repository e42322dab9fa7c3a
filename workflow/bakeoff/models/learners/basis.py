"""Covariates as standardised lines, curves and indicators, for additive models."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from bakeoff.data import Floats
from bakeoff.models.encoding import category_codes, levels_of

if TYPE_CHECKING:
    import pandas as pd

MAX_WIDTH = 300
MAX_LEVELS = 40
KNOT_QUANTILES = (0, 0.08, 0.27, 0.5, 0.73, 0.92, 1)


@dataclass(frozen=True)
class Term:
    """Some columns made from one covariate. They share one penalty."""

    name: str
    curved: bool
    table: Floats
    """A row for each column: its value at each knot or level, and then for a gap."""
    knots: Floats | None = None
    levels: pd.Index[Any] | None = None

    def evaluate(self, column: pd.Series[Any], table: Floats) -> Floats:
        """The functions in `table`, a row each. They are flat beyond the outer knots."""
        if self.levels is not None:
            return table[:, category_codes(column, self.levels)]
        assert self.knots is not None
        values = column.to_numpy(np.float64)
        found = np.stack([np.interp(values, self.knots, row[:-1]) for row in table])
        found[:, np.isnan(values)] = table[:, -1:]
        return found


def expand(covariates: pd.DataFrame, target: Floats, curves: bool) -> tuple[list[Term], Floats]:
    """Terms, and their centred columns as rows. Past MAX_WIDTH, those nearest `target` stay."""
    levels = levels_of(covariates)
    found: list[tuple[float, Term]] = []
    centred = target - target.mean()
    for name in covariates.columns:
        column = covariates[name]
        terms = [_categories(column)] if name in levels else _numbers(column, curves)
        for term in terms:
            values = term.evaluate(column, term.table)
            if (spread := np.sum(values**2)) > 1e-9:
                found.append((float(np.sum((values @ centred) ** 2) / spread), term))
    width, kept = 0, []
    for _, term in sorted(found, key=lambda pair: -pair[0]):
        if width + len(term.table) <= MAX_WIDTH:
            width += len(term.table)
            kept.append(term)
    columns = [term.evaluate(covariates[term.name], term.table) for term in kept]
    return kept, np.vstack([np.empty((0, len(covariates))), *columns])


def _categories(column: pd.Series[Any]) -> Term:
    """An indicator for each common level. Gaps, rare and unseen levels share the last one."""
    counts = column.value_counts(sort=False).sort_values(ascending=False, kind="stable")
    common = counts[counts > 0].iloc[:MAX_LEVELS]
    shares = np.append(common.to_numpy(), len(column) - common.sum()) / len(column)
    table = (np.eye(len(shares)) - shares[:, None])[shares > 0]
    levels = column.cat.categories[column.cat.categories.get_indexer(common.index)]
    return Term(str(column.name), False, table * np.sqrt(2), levels=levels)


def _numbers(column: pd.Series[Any], curves: bool) -> list[Term]:
    name, values = str(column.name), column.to_numpy(np.float64)
    known = np.sort(values[~np.isnan(values)])
    if len(known) == 0:
        return []
    knots = np.unique(known[(np.array(KNOT_QUANTILES) * (len(known) - 1)).round().astype(int)])
    terms = []
    if len(knots) > 1:
        mean, spread = known.mean(), known.std()
        line = (knots - mean) / spread
        terms.append(Term(name, False, np.append(line, 0)[None], knots))
    if curves and len(knots) > 2:
        # Ramps between neighbouring knots, less their straight part: penalised, a random walk.
        ramps = np.triu(np.ones((len(knots) - 1, len(knots))), 1)
        at_rows = np.stack([np.interp(known, knots, ramp) for ramp in ramps])
        slopes = at_rows @ ((known - mean) / spread) / len(known)
        bends = ramps - at_rows.mean(axis=1)[:, None] - slopes[:, None] * line
        # One direction is the line itself, and the smallest others are not worth a column.
        _, sizes, directions = np.linalg.svd(bends, full_matrices=False)
        kept = min(len(knots) - 2, 4)
        table = sizes[:kept, None] * directions[:kept]
        terms.append(Term(name, True, np.column_stack([table, np.zeros(kept)]), knots))
    if gaps := 1 - len(known) / len(values):
        terms.append(Term(name, False, 2 * (np.append(0 * knots, 1)[None] - gaps), knots))
    return terms
