"""The functions and operators of an equation. Each maps arrays of floats to floats."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
lazy from scipy import special

from bakeoff.numerics import expit

Function = Callable[..., Any]


def logit(p: Any) -> Any:
    return np.log(p) - np.log1p(-p)


def gated_product(*factors: Any) -> Any:
    """A product that is 0 wherever a factor is 0, even if another is undefined there."""
    product = reduce(np.multiply, factors)
    if not np.isnan(product).any():
        return product
    return np.where(reduce(np.logical_or, (np.equal(f, 0) for f in factors)), 0.0, product)


# Each name's function and its number of arguments; None means two or more.
FUNCTIONS: dict[str, tuple[Function, int | None]] = {
    "abs": (np.abs, 1),
    "ceil": (np.ceil, 1),
    "clip": (np.clip, 3),
    "cos": (np.cos, 1),
    "exp": (np.exp, 1),
    "expit": (expit, 1),
    "floor": (np.floor, 1),
    "log": (np.log, 1),
    "log10": (np.log10, 1),
    "log1p": (np.log1p, 1),
    "logit": (logit, 1),
    "max": (lambda *values: reduce(np.maximum, values), None),
    "min": (lambda *values: reduce(np.minimum, values), None),
    "normal_cdf": (lambda x: special.ndtr(x), 1),
    "round": (np.round, 1),
    "sign": (np.sign, 1),
    "sin": (np.sin, 1),
    "softplus": (lambda x: np.logaddexp(0, x), 1),
    "sqrt": (np.sqrt, 1),
    "tan": (np.tan, 1),
    "tanh": (np.tanh, 1),
}

# Comparisons pass NaN on, so that an undefined value can't hide inside one.
COMPARISONS: dict[str, Function] = {
    ">": lambda a, b: np.heaviside(a - b, 0),
    ">=": lambda a, b: np.heaviside(a - b, 1),
    "==": lambda a, b: 1 - np.abs(np.sign(a - b)),
}

OPERATIONS: dict[str, Function] = {
    "+": lambda *terms: reduce(np.add, terms),
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "**": np.power,
    "%": np.mod,
    "//": np.floor_divide,
    # Users can't write these two. `pick` gives the choice at an index, counted from 0.
    "gate": gated_product,
    "pick": lambda index, *choices: sum((index == i) * choice for i, choice in enumerate(choices)),
    **COMPARISONS,
    **{name: function for name, (function, _) in FUNCTIONS.items()},
}
