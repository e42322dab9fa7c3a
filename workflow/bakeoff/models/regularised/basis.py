"""Covariates as standardised lines, curves and indicators, for additive models."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from bakeoff.core.rows import Floats
from bakeoff.models.encoding import category_codes, levels_of
from bakeoff.models.precision import weighted_sum

if TYPE_CHECKING:
    import pandas as pd

MAX_WIDTH = 300
MAX_LEVELS = 40
MAX_PRODUCTS = 16
LINE, CURVE, PRODUCT = FAMILIES = range(3)
KNOT_QUANTILES = (0, 0.08, 0.27, 0.5, 0.73, 0.92, 1)


@dataclass(frozen=True)
class ColumnGroup:
    """Some columns made from one covariate. They share one penalty."""

    name: str
    family: int
    table: Floats
    """A row for each column: its value at each knot or level, and then for a gap."""
    knots: Floats | None = None
    levels: pd.Index[Any] | None = None
    times: ColumnGroup | None = None
    """A term of one column that multiplies this one."""

    def evaluate(self, covariates: pd.DataFrame, table: Floats | None = None) -> Floats:
        """The functions in `table`, a row each. They are flat beyond the outer knots."""
        own = self.look_up(covariates[self.name], self.table if table is None else table)
        return own * self.times.evaluate(covariates) if self.times else own

    def look_up(self, column: pd.Series[Any], table: Floats) -> Floats:
        if self.levels is not None:
            return table.take(category_codes(column, self.levels), axis=1)
        assert self.knots is not None
        values = column.to_numpy(np.float64)
        found = weighted_sum(np.diff(table[:, :-1]).T[..., None], _ramps(values, self.knots))
        found += table[:, :1]
        found[:, np.isnan(values)] = table[:, -1:]
        return found


def _ramps(values: Floats, knots: Floats) -> Floats:
    """For each pair of neighbouring knots, how far each value is on the way from 0 to 1."""
    ramps = values - knots[:-1, None]
    ramps /= np.diff(knots)[:, None]
    return ramps.clip(0, 1, out=ramps)


def expand(
    covariates: pd.DataFrame, target: Floats, width: int = MAX_WIDTH
) -> tuple[list[ColumnGroup], Floats]:
    """Terms, and as rows an intercept and their centred columns.

    Past `width` columns, the terms nearest `target` stay. It may have several columns.
    """
    levels, centred = levels_of(covariates), target - target.mean(axis=0)
    found: list[tuple[float, ColumnGroup, Floats]] = []
    for name in covariates.columns:
        column = covariates[name]
        for term in [_categories(column)] if name in levels else _numbers(column):
            values = term.look_up(column, term.table)
            if (spread := np.vdot(values, values)) > 1e-9:
                found.append((float(np.sum((values @ centred) ** 2) / spread), term, values))
        if sum(len(values) for _, _, values in found) > width:
            found.sort(key=lambda entry: -entry[0])
            widths = np.cumsum([len(values) for _, _, values in found])
            del found[np.searchsorted(widths, width, "right") :]
    columns = [values for _, _, values in found]
    return [term for _, term, _ in found], np.vstack([np.ones(len(target)), *columns])


def products(
    terms: list[ColumnGroup], columns: Floats, residuals: list[Floats]
) -> list[ColumnGroup]:
    """Pairs of lines or indicators whose product follows a residual more than chance allows."""
    rows = [(term, i) for term in terms for i in range(len(term.table))]
    straight = [at for at, (term, _) in enumerate(rows) if term.family == LINE]
    factors = columns[straight]
    squares = factors**2
    evidence = np.zeros((len(straight), len(straight)))
    for residual in residuals:
        weighted = squares * residual
        noise = weighted @ weighted.T + 1e-300
        evidence = np.maximum(evidence, ((factors * residual) @ factors.T) ** 2 / noise)
    names = np.array([rows[at][0].name for at in straight])
    evidence = np.triu(evidence * (names[:, None] != names))
    best = np.argsort(-evidence, axis=None, kind="stable")[:MAX_PRODUCTS]
    chosen = best[evidence.flat[best] > 2 * np.log(evidence.size + 20)]

    def factor(at: int) -> ColumnGroup:
        term, i = rows[straight[at]]
        return replace(term, table=term.table[[i]], family=PRODUCT)

    pairs = (divmod(int(flat), len(straight)) for flat in chosen)
    return [replace(factor(first), times=factor(second)) for first, second in pairs]


def _categories(column: pd.Series[Any]) -> ColumnGroup:
    """An indicator for each common level. Gaps, rare and unseen levels share the last one."""
    levels = column.cat.categories
    counts = np.bincount(category_codes(column, levels) + 1, minlength=len(levels) + 1)[1:]
    common = np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), MAX_LEVELS)]
    shares = np.append(counts[common], len(column) - counts[common].sum()) / len(column)
    table = (np.eye(len(shares)) - shares[:, None])[shares > 0]
    return ColumnGroup(str(column.name), LINE, table * np.sqrt(2), levels=levels[common])


def _numbers(column: pd.Series[Any]) -> list[ColumnGroup]:
    name, values = str(column.name), column.to_numpy(np.float64)
    known = np.sort(values[~np.isnan(values)])
    if len(known) == 0:
        return []
    knots = np.unique(known[(np.array(KNOT_QUANTILES) * (len(known) - 1)).round().astype(int)])
    terms = []
    if len(knots) > 1:
        mean, spread = known.mean(), known.std()
        line = (knots - mean) / spread
        terms.append(ColumnGroup(name, LINE, np.append(line, 0)[None], knots))
    if len(knots) > 2:
        # Ramps between neighbouring knots, less their straight part: penalised, a random walk.
        ramps = np.triu(np.ones((len(knots) - 1, len(knots))), 1)
        at_rows = _ramps(known, knots)
        slopes = at_rows @ ((known - mean) / spread) / len(known)
        bends = ramps - at_rows.mean(axis=1)[:, None] - slopes[:, None] * line
        # One direction is the line itself, and the smallest others are not worth a column.
        _, sizes, directions = np.linalg.svd(bends, full_matrices=False)
        kept = min(len(knots) - 2, 4)
        table = sizes[:kept, None] * directions[:kept]
        terms.append(ColumnGroup(name, CURVE, np.column_stack([table, np.zeros(kept)]), knots))
    if gaps := 1 - len(known) / len(values):
        terms.append(ColumnGroup(name, LINE, 2 * (np.append(0 * knots, 1)[None] - gaps), knots))
    return terms
