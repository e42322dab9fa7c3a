"""Covariates as standardised lines, curves and indicators, for additive models."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from operator import itemgetter
from typing import TYPE_CHECKING, Any

import numpy as np

from bakeoff.core.rows import Floats, Mask
from bakeoff.models.encoding import category_codes, levels_of
from bakeoff.models.precision import weighted_sum

if TYPE_CHECKING:
    import pandas as pd

MAX_WIDTH = 300
MAX_LEVELS = 40
MAX_PRODUCTS = 16
LINE, CURVE, PRODUCT = FAMILIES = range(3)
VALUES_AT_ONCE = 30_000  # They stay in the processor's cache.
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
    ramps = values[..., None, :] - knots[..., :-1, None]
    ramps /= np.diff(knots)[..., None]
    return ramps.clip(0, 1, out=ramps)


type Made = list[tuple[ColumnGroup, Floats]]
"""One covariate's terms, each with its columns as rows."""


def expand(
    covariates: pd.DataFrame, target: Floats, width: int = MAX_WIDTH
) -> tuple[list[ColumnGroup], Floats]:
    """Terms, and as rows an intercept and their centred columns.

    Past `width` columns, the terms nearest `target` stay. It may have several columns.
    """
    centred, found, used = target - target.mean(axis=0), [], 0
    for made in _each_covariate(covariates):
        for term, values in made:
            if (spread := np.vdot(values, values)) > 1e-9:
                pull = values @ centred
                found.append((float(np.vdot(pull, pull) / spread), term, values))
                used += len(values)
        if used > width:
            found.sort(key=itemgetter(0), reverse=True)
            while used > width:
                used -= len(found.pop()[2])
    columns = [values for _, _, values in found]
    return [term for _, term, _ in found], np.vstack([np.ones(len(target)), *columns])


def _each_covariate(covariates: pd.DataFrame) -> Iterator[Made]:
    levels, step = levels_of(covariates), max(1, VALUES_AT_ONCE // max(1, len(covariates)))
    numeric = covariates.drop(columns=list(levels)) if levels else covariates
    numbers = (
        made
        for start in range(0, numeric.shape[1], step)
        for made in _numbers(numeric.iloc[:, start : start + step])
    )
    for name in covariates.columns:
        yield [_categories(covariates[name])] if name in levels else next(numbers)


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


def _categories(column: pd.Series[Any]) -> tuple[ColumnGroup, Floats]:
    """An indicator for each common level. Gaps, rare and unseen levels share the last one."""
    levels = column.cat.categories
    counts = np.bincount(category_codes(column, levels) + 1, minlength=len(levels) + 1)[1:]
    common = np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), MAX_LEVELS)]
    shares = np.append(counts[common], len(column) - counts[common].sum()) / len(column)
    table = (np.eye(len(shares)) - shares[:, None])[shares > 0]
    term = ColumnGroup(str(column.name), LINE, table * np.sqrt(2), levels=levels[common])
    return term, term.look_up(column, term.table)


def _numbers(table: pd.DataFrame) -> list[Made]:
    """Columns with as many knots are worked on together, since most of the time is overhead."""
    names, values = [*map(str, table.columns)], np.ascontiguousarray(table.to_numpy(np.float64).T)
    known = ~np.isnan(values)
    counts = known.sum(axis=1)
    places = (np.outer(counts - 1, KNOT_QUANTILES)).round().astype(int)
    marks = np.take_along_axis(np.sort(values), places, axis=1)
    is_new = np.diff(marks, prepend=-np.inf) > 0
    made: list[Made] = [[] for _ in names]
    for n_knots in np.unique(sizes := is_new.sum(axis=1)).tolist():
        alike = np.flatnonzero(sizes == n_knots)
        knots = marks[alike][is_new[alike]].reshape(len(alike), n_knots)
        if n_knots > 1:
            shapes = zip(alike, knots, *_shapes(values[alike], known[alike], knots), strict=True)
            for at, own, tables, columns in shapes:
                parts = [(LINE, slice(1)), (CURVE, slice(1, None))][: n_knots - 1]
                made[at] += [
                    (ColumnGroup(names[at], f, tables[s], own), columns[s]) for f, s in parts
                ]
        for at, own in zip(alike, knots, strict=True):
            if n_knots and (gaps := 1 - counts[at] / len(table)):
                term = ColumnGroup(names[at], LINE, 2 * (np.append(0 * own, 1)[None] - gaps), own)
                made[at].append((term, 2 * (~known[at : at + 1] - gaps)))
    return made


def _shapes(values: Floats, known: Mask, knots: Floats) -> tuple[Floats, Floats]:
    """For each covariate, a line and then its curves: as a table, and at each row. A gap is 0."""
    count, n_knots = known.sum(axis=1, keepdims=True), knots.shape[1]
    filled = np.where(known, values, knots[:, :1])
    mean = (filled * known).sum(axis=1, keepdims=True) / count
    centred = (filled - mean) * known
    spread = np.sqrt(np.vecdot(centred, centred)[:, None] / count)
    tables = line = ((knots - mean) / spread)[:, None]
    ramps = _ramps(filled, knots)
    if n_knots > 2:
        # The ramps, less their straight part: penalised, a random walk.
        slopes = np.matvec(ramps, centred) / (spread * count)
        bends = np.tri(n_knots - 1, n_knots) == 0
        bends = bends - (ramps.sum(axis=2) / count)[..., None] - slopes[..., None] * line
        # One direction is the line itself, and the smallest others are not worth a column.
        _, sizes, directions = np.linalg.svd(bends, full_matrices=False)
        tables = np.hstack([line, (sizes[..., None] * directions)[:, : min(n_knots - 2, 4)]])
    columns = np.diff(tables) @ ramps
    columns += tables[..., :1]
    columns *= known[:, None]
    return np.pad(tables, ((0, 0), (0, 0), (0, 1))), columns
