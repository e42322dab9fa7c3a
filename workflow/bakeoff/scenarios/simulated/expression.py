"""Expressions as immutable trees, equal whenever they are built alike."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from bakeoff.scenarios.simulated.distributions import DISTRIBUTIONS, Distribution
from bakeoff.scenarios.simulated.functions import OPERATIONS


class Noise(NamedTuple):
    """The randomness behind one distribution in one variable's equation."""

    variable: str
    position: int
    family: str
    n_arguments: int

    @property
    def distribution(self) -> Distribution:
        return DISTRIBUTIONS[self.family]


class Expression:
    """A node whose `op` is one of `OPERATIONS`, or else one of four kinds with a `detail`.

    "number" has its value there, "name" its variable, "draw" its `Noise`, and "statistic" its
    distribution and scipy.stats method.
    """

    __slots__ = ("args", "detail", "key", "names", "noises", "op")

    def __init__(self, op: str, args: tuple[Expression, ...] = (), detail: Any = None) -> None:
        self.op, self.args, self.detail = op, args, detail
        text = f"{op} {detail!r}".encode() + b"".join(arg.key for arg in args)
        self.key: bytes = hashlib.blake2b(text, digest_size=16).digest()
        self.names: frozenset[str] = frozenset([detail] if op == "name" else ()).union(
            *(arg.names for arg in args)
        )
        self.noises: frozenset[Noise] = frozenset([detail] if op == "draw" else ()).union(
            *(arg.noises for arg in args)
        )

    def __hash__(self) -> int:
        return hash(self.key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Expression) and self.key == other.key

    def __add__(self, other: Expression | float) -> Expression:
        return apply("+", self, other)

    def __sub__(self, other: Expression | float) -> Expression:
        return apply("-", self, other)

    def __rsub__(self, other: float) -> Expression:
        return apply("-", other, self)

    def __mul__(self, other: Expression | float) -> Expression:
        return apply("*", self, other)

    def __truediv__(self, other: Expression | float) -> Expression:
        return apply("/", self, other)

    def __rtruediv__(self, other: float) -> Expression:
        return apply("/", other, self)

    __radd__ = __add__
    __rmul__ = __mul__

    def exp(self) -> Expression:
        return apply("exp", self)

    def parts(self) -> Iterator[Expression]:
        """Every distinct subexpression, each after its arguments."""
        seen: set[bytes] = set()
        stack = [(self, False)]
        while stack:
            part, ready = stack.pop()
            if ready:
                yield part
            elif part.key not in seen:
                seen.add(part.key)
                stack += [(part, True), *((arg, False) for arg in reversed(part.args))]

    def replace(self, replacements: Mapping[Expression, Expression]) -> Expression:
        done = dict(replacements)
        for part in self.parts():
            if part not in done:
                args = tuple(done[arg] for arg in part.args)
                if args == part.args:
                    done[part] = part
                elif part.op in OPERATIONS:
                    done[part] = apply(part.op, *args)
                else:
                    done[part] = Expression(part.op, args, part.detail)
        return done[self]

    def evaluate(self, values: Mapping[str, Any], draw: Callable[[Noise, list[Any]], Any]) -> Any:
        """Its value, given the variables' and a way to draw. Undefined values come out as NaN."""
        parts = list(self.parts())
        last_use = {arg.key: part for part in parts for arg in part.args}
        known: dict[bytes, Any] = {}
        with np.errstate(all="ignore"):
            for part in parts:
                args = [known[arg.key] for arg in part.args]
                match part.op:
                    case "number":
                        value = np.float64(part.detail)
                    case "name":
                        value = values[part.detail]
                    case "draw":
                        value = draw(part.detail, args)
                    case "statistic":
                        family, method = part.detail
                        value = DISTRIBUTIONS[family].statistic(method, *args)
                    case _:
                        value = OPERATIONS[part.op](*args)
                known[part.key] = value
                for arg in part.args:
                    if last_use[arg.key] is part:
                        known.pop(arg.key, None)
        return known[self.key]


def number(value: float) -> Expression:
    return Expression("number", detail=float(value) + 0.0)


def name(variable: str) -> Expression:
    return Expression("name", detail=variable)


def statistic(draw: Expression, method: str, value: Expression) -> Expression:
    """A scipy.stats `method`, such as "cdf", of the distribution that `draw` comes from."""
    return Expression("statistic", (value, *draw.args), (draw.detail.family, method))


ZERO, ONE = number(0), number(1)


def apply(op: str, *operands: Expression | float) -> Expression:
    """An operation, simplified so that a coefficient of zero removes its edge from the graph."""
    args = tuple(a if isinstance(a, Expression) else number(a) for a in operands)
    if all(arg.op == "number" for arg in args):
        with np.errstate(all="ignore"):
            return number(OPERATIONS[op](*(np.float64(arg.detail) for arg in args)))
    if op in ("*", "gate") and ZERO in args:
        return ZERO
    if op in ("+", "*", "gate"):
        args = tuple(arg for arg in args if arg != (ZERO if op == "+" else ONE))
        if len(args) == 1:
            return args[0]
    return Expression(op, args)
