"""Exact expectations, by treating an expression as a sum of products.

Whatever has no closed form is left in place, for `quadrature` to integrate.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from math import prod

from bakeoff.scenarios.simulated.expression import (
    ONE,
    ZERO,
    Expression,
    Noise,
    apply,
    number,
    statistic,
)
from bakeoff.scenarios.simulated.functions import COMPARISONS

Product = tuple[Expression, ...]
Polynomial = dict[Product, float]
"""A sum of terms: each product of factors, and its coefficient."""

MAX_EXPANSION = 4096


def expand(expression: Expression) -> Polynomial:
    """The expression with its sums multiplied out. Any other function counts as one factor."""
    found: dict[Expression, Polynomial] = {}
    for part in expression.parts():
        args = [found[arg] for arg in part.args]
        if part.op == "number":
            found[part] = _collected([((), part.detail)])
        elif part.op == "+":
            found[part] = _collected(term for arg in args for term in arg.items())
        elif part.op == "-":
            found[part] = _collected([*args[0].items(), *((p, -c) for p, c in args[1].items())])
        elif part.op in ("*", "gate") and prod(map(len, args)) <= MAX_EXPANSION:
            found[part] = _multiplied(*args)
        elif part.op == "/" and part.args[0] != ONE:
            found[part] = _multiplied(args[0], expand(1 / part.args[1]))
        else:
            found[part] = {(part,): 1.0}
    return found[expression]


def expression_of(terms: Polynomial) -> Expression:
    return apply("+", ZERO, *(apply("gate", c, *product) for product, c in terms.items()))


def expectation(expression: Expression, noises: Sequence[Noise]) -> Expression:
    """An expression with the same mean over `noises`, free of them wherever that is exact.

    `noises` are in causal order.
    """
    terms = expand(expression)
    for noise in reversed(noises):
        averaged: list[tuple[Product, float]] = []
        for product, coefficient in terms.items():
            inside = tuple(factor for factor in product if noise in factor.noises)
            mean = _mean(inside, noise) if inside else None
            if mean is None:
                averaged.append((product, coefficient))
            else:
                outside = tuple(factor for factor in product if noise not in factor.noises)
                averaged += _multiplied({outside: coefficient}, expand(mean)).items()
        terms = _collected(averaged)
    return expression_of(terms)


def draws_of(expression: Expression, noise: Noise) -> list[Expression]:
    return [part for part in expression.parts() if part.op == "draw" and part.detail == noise]


def linear_in(expression: Expression, inner: Expression) -> tuple[Expression, Expression] | None:
    """The intercept and slope, if `expression` is a straight line in `inner`."""
    intercept: Polynomial = {}
    slope: Polynomial = {}
    for product, coefficient in expand(expression).items():
        rest = tuple(factor for factor in product if inner not in factor.parts())
        if rest == product:
            intercept[product] = coefficient
        elif len(rest) == len(product) - 1 and inner in product:
            slope[rest] = coefficient
        else:
            return None
    return (expression_of(intercept), expression_of(slope)) if slope else None


def _mean(factors: Product, noise: Noise) -> Expression | None:
    """The mean of a product over one noise, if it has a closed form."""
    if len(set(factors)) > 1 or factors[0].op not in ("draw", *COMPARISONS):
        return None
    product = apply("gate", *factors)
    draw, *others = draws_of(product, noise)
    if others:
        return None
    distribution = noise.distribution
    if product == draw:
        mean: Expression = distribution.mean(*draw.args)
        return mean
    if distribution.chances and set(factors) == {draw}:
        cases = enumerate(distribution.chances(*draw.args))
        return apply("+", *(apply("gate", p, product.replace({draw: number(v)})) for v, p in cases))
    if product.op == "==" and draw in product.args and distribution.discrete:
        value = product.args[product.args[0] == draw]
        if noise in value.noises:
            return None
        if distribution.chances:
            return apply("pick", value, *distribution.chances(*draw.args))
        return statistic(draw, "pmf", value)
    if product.op in (">", ">=") and distribution.scipy:
        return _chance_of(product, draw)
    return None


def _chance_of(test: Expression, draw: Expression) -> Expression | None:
    """The probability of a comparison in which `draw` crosses one threshold."""
    line = linear_in(test.args[0] - test.args[1], draw)
    if line is None or line[1].op != "number":
        return None
    intercept, slope = line
    threshold, rising = -1 * intercept / slope, slope.detail > 0
    if draw.detail.distribution.discrete and rising == (test.op == ">="):
        threshold = apply("ceil", threshold) - 1
    return statistic(draw, "sf" if rising else "cdf", threshold)


def _collected(terms: Iterable[tuple[Product, float]]) -> Polynomial:
    total: Polynomial = defaultdict(float)
    size: Polynomial = defaultdict(float)
    for product, coefficient in terms:
        total[product] += coefficient
        size[product] += abs(coefficient)
    # What cancels but for rounding is dropped.
    return {p: c for p, c in total.items() if not abs(c) <= 1e-15 * size[p]}


def _multiplied(*factors: Polynomial) -> Polynomial:
    result: Polynomial = {(): 1.0}
    for terms in factors:
        result = _collected(
            (tuple(sorted(p + q, key=lambda factor: factor.key)), c * d)
            for p, c in result.items()
            for q, d in terms.items()
        )
    return result
