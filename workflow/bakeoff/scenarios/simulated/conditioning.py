"""What the observed variables reveal about the hidden ones, by Bayes' rule."""

from collections.abc import Callable, Collection

from bakeoff.scenarios.simulated.algebra import draws_of, expectation, linear_in
from bakeoff.scenarios.simulated.expression import ONE, Expression, Noise, apply, name, statistic
from bakeoff.scenarios.simulated.system import System

# Each function's inverse, and the slope of that inverse: 0 outside the function's range.
INVERSES: dict[str, Callable[[Expression], tuple[Expression, Expression]]] = {
    "exp": lambda y: (apply("log", y), apply("gate", apply(">", y, 0), 1 / y)),
    "log": lambda y: (y.exp(), y.exp()),
    "expit": lambda y: (
        apply("logit", y),
        apply("gate", apply(">", y * (1 - y), 0), 1 / (y * (1 - y))),
    ),
    "sqrt": lambda y: (y * y, 2 * apply("max", y, 0)),
}


def condition(
    system: System, quantity: Expression, given: Collection[str]
) -> tuple[Expression, Expression]:
    """A quantity and a weight, whose weighted mean is E[`quantity` | the `given` variables]."""
    evidence = _evidence(system, quantity, given)
    weight = ONE
    while evidence:
        variable = next(iter(evidence))
        equation, seen = evidence.pop(variable), name(variable)
        if not equation.noises:
            continue
        own = [noise for noise in system.noises if noise.variable == variable]
        if system.is_discrete(equation):
            weight *= _likelihood(equation, seen, own)
            continue
        solved = _solve(system, equation, seen)
        if solved is None:
            raise system.sources[variable].refusal(
                f"the true effect depends on a hidden cause of '{variable}', and this equation "
                "has no density to weigh that cause by. Write it as one distribution, such as "
                "normal(2*u, 1), or as a comparison, or hide it too."
            )
        draw, value, density = solved
        quantity = quantity.replace({draw: value})
        weight = weight.replace({draw: value}) * density
        evidence = {v: other.replace({draw: value}) for v, other in evidence.items()}
    return quantity, weight


def _evidence(
    system: System, quantity: Expression, given: Collection[str]
) -> dict[str, Expression]:
    """The equations of the given variables that share noise with `quantity`, even indirectly."""
    equations = {v: e for v, e in system.expanded(given).items() if v in given}
    noises = quantity.noises
    while True:
        linked = {v: e for v, e in equations.items() if e.noises & noises}
        reached = noises.union(*(equation.noises for equation in linked.values()))
        if reached == noises:
            return linked
        noises = reached


def _likelihood(equation: Expression, seen: Expression, own: list[Noise]) -> Expression:
    if equation.op in (">", ">="):
        chance = expectation(equation, own)
        return apply("pick", seen, 1 - chance, chance)
    return expectation(apply("==", equation, seen), own)


def _solve(
    system: System, equation: Expression, seen: Expression
) -> tuple[Expression, Expression, Expression] | None:
    """A draw, the value of it that makes `equation` equal `seen`, and the density of that."""
    for noise in reversed(system.noises):
        if noise not in equation.noises or noise.distribution.discrete:
            continue
        draw = draws_of(equation, noise)[0]
        outer, value, jacobian = equation, seen, ONE
        while outer != draw:
            inner = [p for p in outer.parts() if noise in p.noises and p.op in (*INVERSES, "draw")]
            line = linear_in(outer, inner[-1])
            # A slope that varies might be 0, where the equation can't be solved.
            if line is None or line[1].op != "number":
                break
            if inner[-1].op == "draw" and inner[-1] != draw:
                break
            outer, value = inner[-1], (value - line[0]) / line[1]
            jacobian /= apply("abs", line[1])
            if outer != draw:
                value, slope = INVERSES[outer.op](value)
                outer, jacobian = outer.args[0], jacobian * slope
        if outer == draw and noise not in value.noises:
            return draw, value, statistic(draw, "pdf", value) * jacobian
    return None
