"""The text of an equation as an expression. Python's parser reads it; nothing ever runs it."""

import ast
import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from itertools import pairwise

from bakeoff.errors import SettingError, unknown
from bakeoff.scenarios.simulated.distributions import DISTRIBUTIONS
from bakeoff.scenarios.simulated.expression import ZERO, Expression, Noise, apply, name, number
from bakeoff.scenarios.simulated.functions import COMPARISONS, FUNCTIONS

ARITHMETIC = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/",
    ast.Pow: "**", ast.Mod: "%", ast.FloorDiv: "//",
}  # fmt: skip
# Every comparison is written with >, >= or ==.
COMPARE: dict[type[ast.cmpop], Callable[[Expression, Expression], Expression]] = {
    ast.Gt: lambda a, b: apply(">", a, b),
    ast.GtE: lambda a, b: apply(">=", a, b),
    ast.Lt: lambda a, b: apply(">", b, a),
    ast.LtE: lambda a, b: apply(">=", b, a),
    ast.Eq: lambda a, b: apply("==", a, b),
    ast.NotEq: lambda a, b: 1 - apply("==", a, b),
}
ALIASES = {
    "ifelse": "where", "sigmoid": "expit", "inv_logit": "expit", "plogis": "expit",
    "pnorm": "normal_cdf", "gaussian": "normal", "ln": "log",
}  # fmt: skip
MAX_CATEGORIES = 100


def normalised(text: str) -> str:
    """As Python reads names: full-width and half-width forms are the same."""
    return unicodedata.normalize("NFKC", text)


class Equation:
    """One variable's equation."""

    def __init__(self, variable: str, text: str) -> None:
        self.variable = variable
        self.text = " ".join(normalised(text).split())

    def refusal(self, message: str) -> SettingError:
        return SettingError(message, "variables", self.variable)

    @cached_property
    def syntax(self) -> ast.expr:
        # Python's own ^ binds more loosely than +, so it is replaced before parsing.
        text = re.sub(r"""("[^"]*"|'[^']*')|\^""", lambda found: found[1] or "**", self.text)
        if re.search(r"(?<![\w.])[\d.]+(?![eE][-+]?\d)[^\W\d_]", re.sub(r"[\"'].*[\"']", "", text)):
            raise self.refusal(f"can't read '{self.text}'. Write a product with *, as in 2*x.")
        try:
            return ast.parse(text, mode="eval").body
        except (SyntaxError, ValueError) as error:
            reason = str(error.args[0]).partition(". ")[0]
            raise self.refusal(
                f"can't read '{self.text}': {reason}. An equation looks like normal(1 + 2*x, 0.5)."
            ) from error

    @cached_property
    def labels(self) -> tuple[str, ...] | None:
        """None unless the variable is categorical; then its names, or "0", "1", ..."""
        match self.syntax:
            case ast.Call(ast.Name("categorical"), args, keywords):
                return tuple(str(k.arg) for k in keywords) or tuple(map(str, range(len(args))))
        return None

    @property
    def has_named_categories(self) -> bool:
        return bool(self.labels and self.labels[0] != "0")


class Parser:
    def __init__(
        self, equation: Equation, equations: Iterable[Equation], parameters: Mapping[str, float]
    ) -> None:
        self.equation = equation
        self.variables = {normalised(other.variable): other for other in equations}
        self.constants = {"pi": math.pi} | {normalised(k): v for k, v in parameters.items()}
        self.refusal = equation.refusal
        self.n_draws = 0

    def parse(self) -> Expression:
        try:
            return self.read(self.equation.syntax)
        except (RecursionError, MemoryError, OverflowError) as error:
            raise self.refusal(
                "this equation is too long, or a number in it too large. Split it into several."
            ) from error

    def read(self, node: ast.expr) -> Expression:
        match node:
            case ast.Constant(int() | float() as value):
                return number(value)
            case ast.Name(word):
                return self.variable(word)
            case ast.BinOp(left, op, right) if type(op) in ARITHMETIC:
                return apply(ARITHMETIC[type(op)], self.read(left), self.read(right))
            case ast.UnaryOp(ast.USub(), operand):
                return -1 * self.read(operand)
            case ast.UnaryOp(ast.UAdd(), operand):
                return self.read(operand)
            case ast.UnaryOp(ast.Not(), operand):
                return 1 - self.condition(operand)
            case ast.BoolOp(ast.And(), values):
                return apply("gate", *map(self.condition, values))
            case ast.BoolOp(ast.Or(), values):
                return 1 - apply("gate", *(1 - self.condition(value) for value in values))
            case ast.IfExp(test, if_true, if_false):
                return self.choice(test, if_true, if_false)
            case ast.Compare():
                return self.comparison(node)
            case ast.Call(ast.Name(word)):
                return self.call(ALIASES.get(word, word), node)
        hint = {
            ast.BinOp: "Join conditions with 'and' and 'or'.",
            ast.Call: "Call a function by its bare name, as in exp(x).",
        }.get(type(node), "Use numbers, variables, arithmetic, comparisons and functions.")
        raise self.refusal(f"{ast.unparse(node)} is not allowed in an equation. {hint}")

    def variable(self, word: str) -> Expression:
        if other := self.variables.get(word):
            if other.labels and other.has_named_categories:
                raise self.refusal(
                    f"'{word}' has named categories, so it is not a number. "
                    f'Compare it, as in ({word} == "{other.labels[0]}").'
                )
            return name(other.variable)
        if word not in self.constants:
            choices = [*self.variables, *self.constants]
            raise self.refusal(unknown("variable or parameter", word, choices))
        return number(self.constants[word])

    def condition(self, node: ast.expr) -> Expression:
        value = self.read(node)
        return value if value.op in COMPARISONS else 1 - apply("==", value, ZERO)

    def choice(self, test: ast.expr, if_true: ast.expr, if_false: ast.expr) -> Expression:
        holds = self.condition(test)
        first, second = self.read(if_true), self.read(if_false)
        return apply("gate", holds, first) + apply("gate", 1 - holds, second)

    def comparison(self, node: ast.Compare) -> Expression:
        sides = self.category_sides(node) or list(map(self.read, [node.left, *node.comparators]))
        if any(type(op) not in COMPARE for op in node.ops):
            raise self.refusal("compare with <, <=, >, >=, == or !=.")
        tests = (
            COMPARE[type(op)](*pair) for op, pair in zip(node.ops, pairwise(sides), strict=True)
        )
        return apply("gate", *tests)

    def category_sides(self, node: ast.Compare) -> list[Expression] | None:
        """The two sides of `region == "north"`, as a variable and a category's number."""
        match [node.left, *node.comparators], node.ops:
            case (
                [ast.Name(word), ast.Constant(str(label))]
                | [ast.Constant(str(label)), ast.Name(word)],
                [ast.Eq() | ast.NotEq()],
            ):
                other = self.variables.get(word)
                if other is None or other.labels is None:
                    self.variable(word)
                    raise self.refusal(f"'{word}' is a number, so it can't equal \"{label}\".")
                if label not in other.labels:
                    raise self.refusal(unknown(f"category of {word}", label, other.labels))
                return [name(other.variable), number(other.labels.index(label))]
        return None

    def call(self, word: str, node: ast.Call) -> Expression:
        if word in DISTRIBUTIONS:
            return self.draw(word, node)
        if word != "where" and word not in FUNCTIONS:
            choices = [*DISTRIBUTIONS, *FUNCTIONS, "where"]
            raise self.refusal(unknown("distribution or function", word, choices))
        wanted = 3 if word == "where" else FUNCTIONS[word][1]
        if node.keywords or len(node.args) != (wanted or max(len(node.args), 2)):
            count = f"{wanted or '2 or more'} unnamed argument{'' if wanted == 1 else 's'}"
            raise self.refusal(f"{word} takes {count}, unlike {ast.unparse(node)}.")
        if word == "where":
            return self.choice(*node.args)
        return apply(word, *map(self.read, node.args))

    def draw(self, family: str, node: ast.Call) -> Expression:
        position, self.n_draws = self.n_draws, self.n_draws + 1
        if wanted := DISTRIBUTIONS[family].arguments:
            named = {str(keyword.arg): keyword.value for keyword in node.keywords}
            if strange := sorted(set(named) - set(wanted)):
                raise self.refusal(unknown(f"argument of {family}", strange[0], wanted))
            rest = wanted[len(node.args) :]
            if set(named) != set(rest) or len(node.args) + len(node.keywords) != len(wanted):
                raise self.refusal(f"write {family}({', '.join(wanted)}), not {ast.unparse(node)}.")
            given = [*node.args, *(named[argument] for argument in rest)]
        else:
            given = self.categories(node)
        args = tuple(map(self.read, given))
        if wanted and wanted[-1] in ("sd", "sdlog", "scale") and args[-1] == ZERO:
            certain: Expression = DISTRIBUTIONS[family].mean(*args)
            return certain
        return Expression("draw", args, Noise(self.equation.variable, position, family, len(args)))

    def categories(self, node: ast.Call) -> list[ast.expr]:
        given = node.args or [keyword.value for keyword in node.keywords]
        labels = {keyword.arg for keyword in node.keywords} - {None}
        named_well = not node.args and len(labels) == len(given) and node is self.equation.syntax
        if not 2 <= len(given) <= MAX_CATEGORIES or (node.keywords and not named_well):
            raise self.refusal(
                f"categorical takes 2 to {MAX_CATEGORIES} probabilities, as in categorical(0.2, "
                "0.8), or is a whole equation with distinct names, as in categorical(a=0.2, b=0.8)."
            )
        return given
