"""Numerical means over noise: a sum over few cases, a grid, or else Sobol points.

Grids and Sobol points are randomised, so their spread measures their error.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
lazy from scipy.special import ndtri
lazy from scipy.stats import qmc

from bakeoff.core.rows import Floats
from bakeoff.randomness import stream
from bakeoff.scenarios.simulated.algebra import Polynomial, draws_of, expand, expression_of
from bakeoff.scenarios.simulated.expression import Expression, Noise, apply

REACH = 7.0  # standard deviations: beyond lies 3e-12 of the probability
MAX_GRID_DIMENSIONS = 2
CHUNK = 2**16
MAX_SOBOL_VALUES = 2**20
MAX_CASES = 4096
MAX_CASES_WITH_A_GRID = 16


class Integral:
    """The mean of an expression over all of its noise, as a function of its variables."""

    def __init__(self, expression: Expression) -> None:
        # Terms with the same noise share a rule, and factors without noise stay outside it.
        groups: dict[tuple[object, tuple[Expression, ...]], Polynomial] = defaultdict(dict)
        exact: Polynomial = {}
        for product, coefficient in expand(expression).items():
            if inside := tuple(factor for factor in product if factor.noises):
                outside = tuple(factor for factor in product if not factor.noises)
                summed = _as_sum_over_cases(apply("gate", *inside))
                kinds = frozenset(p.detail for p in summed.parts() if _is_case(p)), summed.noises
                groups[kinds, outside][(summed,)] = coefficient
            else:
                exact[product] = coefficient
        self.exact = expression_of(exact)
        self.numerical = [
            (apply("gate", 1, *outside), expression_of(terms))
            for (_, outside), terms in groups.items()
        ]

    @property
    def is_exact(self) -> bool:
        draws = (p for _, integrand in self.numerical for p in integrand.parts() if p.op == "draw")
        return all(map(_is_case, draws))

    def at(self, values: Mapping[str, Floats], points: int, replicate: int = 0) -> Any:
        total = _value(self.exact, values, {})
        for factor, integrand in self.numerical:
            outside = _value(factor, values, {})
            mean = _integrate(integrand, values, points, replicate)
            total = total + np.where(outside == 0, 0, outside * mean)
        return total


def _is_case(part: Expression) -> bool:
    """A draw with no arguments stands for each of its values in turn."""
    return part.op == "draw" and not part.args


def _n_cases(noise: Noise) -> int:
    return max(noise.n_arguments, 2)


def _as_sum_over_cases(product: Expression) -> Expression:
    """Draws with few values become cases, each weighted by its chance, if that is affordable."""
    few = sorted(noise for noise in product.noises if noise.distribution.chances)
    n_others, n_cases = len(product.noises) - len(few), math.prod(map(_n_cases, few))
    most_cases = MAX_CASES_WITH_A_GRID if n_others else MAX_CASES
    if n_others > MAX_GRID_DIMENSIONS or n_cases > most_cases:
        return product
    draws = [draw for noise in few for draw in draws_of(product, noise)]
    if len(draws) > len(few):
        return product
    chances = [apply("pick", d, *d.detail.distribution.chances(*d.args)) for d in draws]
    cases = {draw: Expression("draw", (), draw.detail) for draw in draws}
    return apply("gate", product, *chances).replace(cases)


def _value(expression: Expression, values: Mapping[str, Any], nodes: Mapping[Noise, Floats]) -> Any:
    def draw(noise: Noise, args: list[Any]) -> Any:
        return noise.distribution.transform(nodes[noise], *args) if args else nodes[noise]

    return expression.evaluate(values, draw)


def _nodes(
    integrand: Expression, points: int, replicate: int
) -> tuple[dict[Noise, Floats], Floats]:
    """Every combination of a case and a point of the rule, and its weight."""
    few = sorted(part.detail for part in integrand.parts() if _is_case(part))
    others = sorted(integrand.noises - set(few))
    normal, uniform, weights = _rule(len(others), points, replicate)
    *cases, point = np.indices([*map(_n_cases, few), len(weights)]).reshape(len(few) + 1, -1)
    nodes = {noise: case.astype(np.float64) for noise, case in zip(few, cases, strict=True)}
    for i, noise in enumerate(others):
        nodes[noise] = (normal if noise.distribution.normal_noise else uniform)[i, point]
    return nodes, weights[point]


def _integrate(
    integrand: Expression, values: Mapping[str, Floats], points: int, replicate: int
) -> Any:
    nodes, weights = _nodes(integrand, points, replicate)
    names = sorted(integrand.names)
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
    """The distinct rows, and each row's place among them. `np.unique` by row is 5 times slower."""
    if not columns:
        return np.zeros((1, 0)), 0
    row_of = np.zeros(len(columns[0]), np.intp)
    for column in columns:
        levels, codes = np.unique(column, return_inverse=True)
        _, first, row_of = np.unique(row_of * len(levels) + codes, True, True)
    return np.column_stack([column[first] for column in columns]), row_of


@lru_cache(maxsize=4)
def _rule(dimensions: int, points: int, replicate: int) -> tuple[Floats, Floats, Floats]:
    """Nodes on the normal and on the uniform scale, one row a dimension, and their weights."""
    if dimensions == 0:
        return np.zeros((0, 1)), np.zeros((0, 1)), np.ones(1)
    rng = stream(replicate, "quadrature")
    if dimensions > MAX_GRID_DIMENSIONS:
        while points * dimensions > MAX_SOBOL_VALUES:
            points //= 2
        uniform = qmc.Sobol(dimensions, rng=rng).random(points).T + 2.0**-31
        return ndtri(uniform), np.ascontiguousarray(uniform), np.full(points, 1 / points)
    # For a smooth integrand, an even grid on the normal scale converges exponentially.
    side = round(points ** (1 / dimensions))
    axes = REACH * (2 * (np.arange(side) + rng.random((dimensions, 1))) / side - 1)
    below = [[math.erfc(-t / math.sqrt(2)) / 2 for t in axis.tolist()] for axis in axes]
    normal, uniform = (np.reshape(np.meshgrid(*a), (dimensions, -1)) for a in (axes, below))
    weights = np.exp(-(normal**2).sum(axis=0) / 2)
    return normal, uniform, weights / weights.sum()
