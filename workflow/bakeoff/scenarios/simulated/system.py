"""A structural causal model: equations in causal order, and rows drawn from them."""

import keyword
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cache, partial
from itertools import count
from statistics import NormalDist
from typing import Any

import numpy as np

from bakeoff.core.rows import Floats
from bakeoff.errors import SettingError
from bakeoff.graph.dag import Dag, causal_order
from bakeoff.randomness import stream
from bakeoff.scenarios.simulated.expression import Expression, Noise, name, number
from bakeoff.scenarios.simulated.functions import COMPARISONS
from bakeoff.scenarios.simulated.parser import Equation, Parser, normalised

NoiseSource = Callable[[Noise], Floats]
PILOT_ROWS = 2000


class System:
    def __init__(self, variables: Mapping[str, str], parameters: Mapping[str, float]) -> None:
        _check_names(variables, parameters)
        self.sources = {variable: Equation(variable, text) for variable, text in variables.items()}
        parsed = {
            variable: Parser(source, self.sources.values(), parameters).parse()
            for variable, source in self.sources.items()
        }
        order = causal_order({v: equation.names for v, equation in parsed.items()}, "variables")
        self.equations = {variable: parsed[variable] for variable in order}
        self.dag = Dag((cause, v) for v, equation in parsed.items() for cause in equation.names)
        # In causal order: each comes after the noise that its distribution's arguments depend on.
        self.noises: list[Noise] = [
            part.detail for e in self.equations.values() for part in e.parts() if part.op == "draw"
        ]

    def draw(
        self, n_rows: int, source: NoiseSource, fixed: Mapping[str, float] | None = None
    ) -> dict[str, Floats]:
        """Every variable's values, with those in `fixed` set by intervention."""
        values: dict[str, Floats] = {}
        for variable, equation in self.equations.items():
            if fixed and variable in fixed:
                equation = number(fixed[variable])
            value = equation.evaluate(values, partial(_checked_draw, source))
            values[variable] = np.full(n_rows, value) if np.ndim(value) == 0 else value
            if not (finite := np.isfinite(values[variable])).all():
                row = finite.argmin()
                where = ", ".join(f"{v} = {values[v][row]:.4g}" for v in sorted(equation.names))
                raise self.sources[variable].refusal(
                    f"this gives {values[variable][row]}{where and ' where '}{where}. Look for "
                    "a division by zero, an overflow, or the log or root of a negative number."
                )
        return values

    def expanded(
        self, given: Collection[str] = (), fixed: Mapping[str, float] | None = None
    ) -> dict[str, Expression]:
        """Each equation in terms of noise and the `given` variables alone."""
        found: dict[str, Expression] = {}
        for variable, equation in self.equations.items():
            causes = {name(cause): found[cause] for cause in equation.names if cause not in given}
            if fixed and variable in fixed:
                equation = number(fixed[variable])
            found[variable] = equation.replace(causes)
        return found

    def determined(self, pilot: Mapping[str, Floats]) -> Iterator[tuple[str, tuple[str, ...]]]:
        """Causes fix a variable without noise. If strictly monotone, it fixes a lone cause."""
        for variable, equation in self.equations.items():
            if not equation.names or any(part.op == "draw" for part in equation.parts()):
                continue
            causes = tuple(sorted(equation.names))
            yield variable, causes
            distinct = np.unique(pilot[causes[0]], return_index=True)[1]
            steps = np.diff(pilot[variable][distinct])
            if len(causes) == 1 and ((steps > 0).all() or (steps < 0).all()):
                yield causes[0], (variable,)

    def is_discrete(self, expression: Expression, counts: bool = True) -> bool:
        """Whether its form makes it discrete. Without `counts`, it must have only a few values."""
        steps = {*COMPARISONS, "sign", *(("floor", "ceil", "round", "//") if counts else ())}
        seen, stack = set(), [expression]
        while stack:
            part = stack.pop()
            if part in seen or part.op in steps:
                continue
            seen.add(part)
            if part.op != "draw":
                stack += [self.equations[part.detail]] if part.op == "name" else part.args
            elif not (
                part.detail.distribution.chances
                or (part.detail.distribution.discrete and counts)
                or (part.detail.family == "binomial" and part.args[0] == number(1))
            ):
                return False
        return True


def seeded_noise(seed: int, stage: str, n_rows: int) -> NoiseSource:
    def source(noise: Noise) -> Floats:
        label = f"{noise.variable} {noise.position}" if noise.position else noise.variable
        rng = stream(seed, stage, label)
        draw = rng.standard_normal if noise.distribution.normal_noise else rng.random
        return draw(n_rows)

    return source


def pilot_noise(study_rows: int) -> NoiseSource:
    """Noise for trial rows, the last of which reach as far into each tail as ten seeds would."""
    ordinary = seeded_noise(0, "pilot", PILOT_ROWS)
    tail = 1 / (10 * max(study_rows, PILOT_ROWS))
    turns = count()

    @cache
    def source(noise: Noise) -> Floats:
        values, ends = ordinary(noise), [tail, 1 - tail]
        if noise.distribution.normal_noise:
            ends = [NormalDist().inv_cdf(end) for end in ends]
        # Each noise has its own two rows: two extremes at once would be far too rare.
        at = PILOT_ROWS - 2 - 2 * (next(turns) % (PILOT_ROWS // 4))
        values[at : at + 2] = ends
        return values

    return source


def _checked_draw(source: NoiseSource, noise: Noise, arguments: list[Any]) -> Any:
    distribution = noise.distribution
    finite = {"its arguments must be finite numbers": lambda *args: np.isfinite(sum(args))}
    for constraint, holds in (finite | distribution.constraints).items():
        if not (fine := np.atleast_1d(holds(*arguments))).all():
            found = (value[fine.argmin()] if np.ndim(value) else value for value in arguments)
            call = f"{noise.family}({', '.join(f'{value:.6g}' for value in found)})"
            rows = "" if fine.size == 1 else " on some rows"
            raise SettingError(
                f"this asks for {call}{rows}, but {constraint}.", "variables", noise.variable
            )
    return distribution.transform(source(noise), *arguments)


def _check_names(variables: Collection[str], parameters: Collection[str]) -> None:
    taken = set()
    for key, words in (("variables", variables), ("parameters", parameters)):
        for word in words:
            plain = normalised(word)
            if keyword.iskeyword(plain):
                raise SettingError(f"'{word}' is a reserved word. Call it '{word}_'.", key, word)
            if not plain.isidentifier():
                raise SettingError(
                    f"'{word}' can't be used in an equation. "
                    "Use letters, digits and _, and don't start with a digit.",
                    key,
                    word,
                )
            if plain in taken:
                raise SettingError(f"'{word}' is already defined. Rename one of them.", key, word)
            taken.add(plain)
