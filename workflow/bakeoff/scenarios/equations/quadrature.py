"""Numerical means over noise. The rules are randomised, so their spread measures their error."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from bakeoff.data import Floats
from bakeoff.randomness import stream
from bakeoff.scenarios.equations.algebra import Terms, expression_of, noises_in, terms_of
from bakeoff.scenarios.equations.expression import Expression, Noise, apply

REACH = 7.0  # standard deviations: beyond lies 3e-12 of the probability
MAX_GRID_DIMENSIONS = 2
CHUNK = 2**16


class Integral:
    """The mean of an expression over all of its noise, as a function of its variables."""

    def __init__(self, expression: Expression) -> None:
        # Terms with the same noise share a rule, and factors without noise stay outside it.
        groups: dict[tuple[frozenset[Noise], tuple[Expression, ...]], Terms] = defaultdict(dict)
        exact: Terms = {}
        for product, coefficient in terms_of(expression).items():
            if inside := tuple(factor for factor in product if factor.noises):
                outside = tuple(factor for factor in product if not factor.noises)
                groups[noises_in(inside), outside][inside] = coefficient
            else:
                exact[product] = coefficient
        self.exact = expression_of(exact)
        self.numerical = [
            (apply("gate", 1, *outside), expression_of(terms))
            for (_, outside), terms in groups.items()
        ]

    def at(self, values: Mapping[str, Floats], points: int, replicate: int = 0) -> Any:
        total = _value(self.exact, values, {})
        for factor, integrand in self.numerical:
            outside = _value(factor, values, {})
            mean = _integrate(integrand, values, points, replicate)
            total = total + np.where(outside == 0, 0, outside * mean)
        return total


def _value(expression: Expression, values: Mapping[str, Any], noise: Mapping[Noise, Floats]) -> Any:
    return expression.evaluate(values, lambda n, args: n.distribution.transform(noise[n], *args))


def _integrate(
    integrand: Expression, values: Mapping[str, Floats], points: int, replicate: int
) -> Any:
    noises, names = sorted(integrand.noises), sorted(integrand.names)
    normal, uniform, weights = _rule(len(noises), points, replicate)
    nodes = {
        n: (normal if n.distribution.normal_noise else uniform)[i] for i, n in enumerate(noises)
    }
    table, row_of = _distinct_rows([values[name] for name in names])
    means = np.zeros(len(table))
    step = max(CHUNK // len(weights), 1)
    for start in range(0, len(table), step):
        block = {name: table[start : start + step, [i]] for i, name in enumerate(names)}
        found = np.atleast_2d(_value(integrand, block, nodes))
        if not (defined := np.isfinite(found)).all():
            # The rule reaches further into the tails than any draw will.
            negligible = (~defined @ weights < 1e-6)[:, None]
            found = np.where(defined, found, np.where(negligible, 0, np.nan))
        means[start : start + step] = (found * weights).sum(axis=1)
    return means[row_of]


def _distinct_rows(columns: Sequence[Floats]) -> tuple[Floats, Any]:
    if not columns:
        return np.zeros((1, 0)), 0
    row_of = np.zeros(len(columns[0]), np.intp)
    for column in columns:
        levels, codes = np.unique(column, return_inverse=True)
        _, first, row_of = np.unique(row_of * len(levels) + codes, True, True)
    return np.column_stack([column[first] for column in columns]), row_of


@lru_cache(maxsize=8)
def _rule(dimensions: int, points: int, replicate: int) -> tuple[Floats, Floats, Floats]:
    """Nodes on the normal and on the uniform scale, one row a dimension, and their weights."""
    rng = stream(replicate, "quadrature")
    if dimensions > MAX_GRID_DIMENSIONS:
        from scipy.special import ndtri
        from scipy.stats import qmc

        uniform = qmc.Sobol(dimensions, rng=rng).random(points).T + 2.0**-31
        return ndtri(uniform), np.ascontiguousarray(uniform), np.full(points, 1 / points)
    # For a smooth integrand, an even grid on the normal scale converges exponentially.
    side = round(points ** (1 / dimensions))
    axes = REACH * (2 * (np.arange(side) + rng.random((dimensions, 1))) / side - 1)
    below = [[math.erfc(-t / math.sqrt(2)) / 2 for t in axis.tolist()] for axis in axes]
    normal, uniform = (np.reshape(np.meshgrid(*a), (dimensions, -1)) for a in (axes, below))
    weights = np.exp(-(normal**2).sum(axis=0) / 2)
    return normal, uniform, weights / weights.sum()
