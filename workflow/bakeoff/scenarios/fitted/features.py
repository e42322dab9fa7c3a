"""The shapes that a world's effects are made of, and each one's chance in each family."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy import pandas as pd

from bakeoff.core.rows import Floats
from bakeoff.errors import FitError

FAMILIES = ("lines", "steps", "curves")
STRAY = 0.05
"""The odds of another family's shape. So a family gives way where the file rules it out."""
BY_LEVEL, BY_PAIR = 0.15, 0.3
"""The chances that a feature follows the expected outcome, and that it is a product."""
MOST_SINGLES, MOST_PAIRS = 300, 200
RAREST = 0.02
REACH = 3
SCREENING_ROWS = 50_000

SHAPES = {
    "line": lambda x, at: x,
    "step": lambda x, at: x > at,
    "bump": lambda x, at: np.exp(-np.square(x - at)),
    "bend": lambda x, at: np.hypot(x - at, 0.3),
    "is": lambda x, at: x == at,
    "gap": lambda x, at: np.isnan(x),
}
FAMILY_OF = {"line": "lines", "step": "steps", "bump": "curves", "bend": "curves"}


@dataclass(frozen=True)
class Factor:
    """A shape in one column, with a mean of 0 and an SD of 1 over the file."""

    column: int
    shape: str
    at: float
    mean: float = 0.0
    sd: float = 1.0

    def __call__(self, table: Floats) -> Floats:
        x = table[self.column]
        values = SHAPES[self.shape](x if self.shape == "gap" else np.nan_to_num(x), self.at)
        return np.asarray((values - self.mean) / self.sd)


@dataclass(frozen=True)
class Features:
    """Each is one factor, or the product of two."""

    table: Floats
    """Columns by rows: numbers in standard units, and categories as codes."""
    factors: list[Factor]
    pairs: NDArray[np.intp]
    chances: Floats
    """Families by features."""

    @cached_property
    def members(self) -> list[list[Factor]]:
        products = ([self.factors[i] for i in pair] for pair in self.pairs)
        return [*([factor] for factor in self.factors), *products]

    def at_level(self, level: Floats) -> Features:
        """With another estimate of the expected outcome."""
        return replace(self, table=np.vstack([_numbers(pd.Series(level)), self.table[1:]]))

    def one(self, feature: int) -> Floats:
        return np.asarray(np.prod([factor(self.table) for factor in self.members[feature]], axis=0))

    def all(self, rows: slice) -> Floats:
        """A constant, and then every feature."""
        table = self.table[:, rows]
        ones = np.ones(table.shape[1])
        singles = np.array([ones, *(factor(table) for factor in self.factors)])
        return np.vstack([singles, singles[1 + self.pairs[:, 0]] * singles[1 + self.pairs[:, 1]]])


def features_of(
    covariates: pd.DataFrame, level: Floats, pull: Floats, rng: np.random.Generator
) -> Features:
    """`pull` is rows by offers, and follows a feature as far as the effects do."""
    columns = [pd.Series(level), *(own for _, own in covariates.items())]
    table, factors, chances = np.array([*map(_numbers, columns)]), [], []
    for at, column in enumerate(columns):
        own, odds = _factors(table, at, column.dtype == "category")
        share = (1 - BY_LEVEL) / (len(columns) - 1) if at else BY_LEVEL
        factors += own
        chances += [share * each / np.sum(odds, axis=0) for each in odds]
    if not factors:
        raise FitError("no covariate varies enough for effects to follow it. Add one.")

    some = rng.permutation(len(level))[:SCREENING_ROWS]
    sample, pull = table[:, some], pull[some]
    evidence = [_evidence(factor(sample)[None], np.ones((1, 1)), pull) for factor in factors]
    kept, singles = _thinned(np.ravel(evidence), np.transpose(chances), MOST_SINGLES, rng)
    factors = [factors[i] for i in kept]

    values = np.array([factor(sample) for factor in factors])
    owners = np.array([factor.column for factor in factors])
    first, second = np.nonzero(owners[:, None] < owners)
    together = _evidence(values, values, pull)[first, second]
    kept, products = _thinned(together, singles[:, first] * singles[:, second], MOST_PAIRS, rng)
    both = np.hstack([(1 - BY_PAIR) * singles, BY_PAIR * products])
    return Features(table, factors, np.column_stack([first, second])[kept], both)


def _numbers(column: pd.Series[float]) -> Floats:
    if column.dtype == "category":
        return np.asarray(column.cat.codes, np.float64)
    standard = (column - column.mean()) / (column.std() or 1)
    return np.asarray(standard.clip(-REACH, REACH), np.float64)


def _factors(table: Floats, column: int, is_category: bool) -> tuple[list[Factor], list[Floats]]:
    """A column's factors, and the odds of each in each family."""
    x = table[column]
    known = x[~np.isnan(x)]
    distinct, counts = np.unique(known, return_counts=True)
    places: dict[str, Any] = {"gap": [0.0], "is": distinct[counts >= RAREST * len(x)]}
    if not is_category and len(distinct) > 2:
        cuts = np.unique(np.quantile(known, [0.1, 0.3, 0.5, 0.7, 0.9], method="lower"))
        places = {"gap": [0.0], "line": [0.0], "step": cuts, "bump": cuts[::2], "bend": cuts[1::2]}
    factors, odds = [], []
    for shape, each in places.items():
        for at in each:
            values = Factor(column, shape, at)(table)
            if (sd := values.std()) ** 2 >= RAREST / 2:
                factors.append(Factor(column, shape, at, values.mean(), sd))
                is_own = [FAMILY_OF.get(shape, family) == family for family in FAMILIES]
                odds.append(np.where(is_own, 1, STRAY) / len(each))
    return factors, odds


def _evidence(left: Floats, right: Floats, pull: Floats) -> Floats:
    """For each row of `left` times each of `right`, its squared t-statistics over the offers."""
    right = np.broadcast_to(right, (len(right), len(pull)))
    each = (
        np.square(left * own @ right.T) / (np.square(left * own) @ np.square(right).T + 1e-30)
        for own in pull.T / (pull.std() or 1)
    )
    return np.asarray(sum(each))


def _thinned(
    evidence: Floats, chances: Floats, most: int, rng: np.random.Generator
) -> tuple[NDArray[np.intp], Floats]:
    """Those with the most evidence, and a random few that stand for all the rest.

    The former keep their own small chances, so being screened in earns them nothing.
    """
    order = np.argsort(-evidence, kind="stable")
    best, rest = order[: most // 2], order[most // 2 :]
    few = rng.permutation(rest)[: most // 2]
    kept = np.hstack([chances[:, best], chances[:, few] * len(rest) / max(len(few), 1)])
    return np.append(best, few), kept / kept.sum(axis=1, keepdims=True)
