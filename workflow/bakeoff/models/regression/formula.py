"""From a formula to a design matrix."""

import ast
import keyword
import re
from collections import Counter
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Protocol

import numpy as np
lazy import pandas as pd
lazy from formulaic import Formula, ModelSpec, SimpleFormula
lazy from formulaic.errors import FormulaicError
lazy from formulaic.parser.types import Factor, Term

from bakeoff.core.rows import Arms, Floats, Rows
from bakeoff.errors import FitError, SettingError, unknown
from bakeoff.models.encoding import Encoder, levels_of

# Formulaic runs a term as Python, so a term may hold only arithmetic and these.
TRANSFORMS = ("C", "I", "bs", "cc", "center", "cr", "exp", "log", "log10", "log2", "poly", "scale")
NUMPY_FUNCTIONS = ("abs", "cos", "log1p", "maximum", "minimum", "sin", "sqrt", "tanh")
ARITHMETIC = (
    ast.Expression, ast.Call, ast.keyword, ast.Name, ast.Load, ast.Constant, ast.List, ast.BinOp,
    ast.UnaryOp, ast.Compare, ast.operator, ast.unaryop, ast.cmpop,
)  # fmt: skip
ACROSS_ROWS = (ast.MatMult, ast.In, ast.NotIn)
# A quoted text, which is left alone; a name in backticks; or a word that isn't a function's name.
NAMES = re.compile(r""""[^"]*"|'[^']*'|`([^`]+)`|((?:[\w.]|[^\x00-\x7f\s])++)(?!\s*\()""")


@dataclass(frozen=True)
class ParsedFormula:
    text: str
    response: str | None
    right_side: Any
    """For formulaic, with each variable under its `_alias`."""
    variables: frozenset[str]
    products: tuple[tuple[str, ...], ...] | None
    """The variables that each term multiplies, if no term does more than that."""


@cache
def parse(text: str) -> ParsedFormula:
    try:
        formula = Formula(NAMES.sub(_with_alias, text))
    except (FormulaicError, SyntaxError) as error:
        reason = _as_written(str(error).splitlines()[0])
        raise SettingError(f"can't read '{text}': {reason}", "formula") from error
    right_side = getattr(formula, "rhs", formula)
    if type(right_side).__name__ != "SimpleFormula" or not len(right_side):
        raise SettingError("write one sum of terms, such as x * z + log(w).", "formula")
    variables: set[str] = set()
    terms, products, plain = [], [], True
    for term in right_side:
        factors = [factor for factor in term.factors if factor.expr != "1"]
        products.append(tuple(_as_written(factor.expr) for factor in factors))
        for factor in factors:
            is_column = factor.eval_method.value == "lookup"
            variables |= {factor.expr} if is_column else _variables_in(factor.expr)
            plain &= is_column
        terms.append(Term(map(_row_by_row, term.factors)))
    return ParsedFormula(
        text,
        _as_written(str(formula.lhs)) if hasattr(formula, "lhs") else None,
        SimpleFormula(terms),
        frozenset(map(_as_written, variables)),
        tuple(products) if plain else None,
    )


def has_transforms(text: str | None) -> bool:
    """Read off the text, since every plan asks, and formulaic is slow to import."""
    return bool(re.search(r"\w\s*\(|\{", text or ""))


def _alias(name: str) -> str:
    """Python changes the width of letters in a name, and formulaic confuses `a b` with `a-b`."""
    is_safe = name.isascii() and name.isidentifier() and not keyword.iskeyword(name)
    return name if is_safe else f"_hex_{name.encode().hex()}_"


def _with_alias(found: re.Match[str]) -> str:
    quoted, word = found.groups()
    if quoted:
        return f" {_alias(quoted)} "
    return _alias(word) if word and not word.isascii() else found[0]


def _as_written(text: str) -> str:
    return re.sub(r"_hex_((?:[0-9a-f]{2})+)_", lambda m: bytes.fromhex(m[1]).decode(), text)


def _variables_in(expression: str) -> set[str]:
    nodes = list(ast.walk(ast.parse(expression, mode="eval")))
    functions = [node.func for node in nodes if isinstance(node, ast.Call)]
    for function in map(ast.unparse, functions):
        if function not in TRANSFORMS + NUMPY_FUNCTIONS:
            problem = unknown("function", _as_written(function), TRANSFORMS + NUMPY_FUNCTIONS)
            raise SettingError(problem, "formula")
    if any(isinstance(node, ACROSS_ROWS) or not isinstance(node, ARITHMETIC) for node in nodes):
        problem = f"'{_as_written(expression)}' is more than arithmetic on one row's variables."
        raise SettingError(problem, "formula")
    return {node.id for node in nodes if isinstance(node, ast.Name) and node not in functions}


def _row_by_row(factor: Factor) -> Factor:
    """The factor, rewritten so that any new row has a value, and one that no other row affects."""
    if factor.eval_method.value != "python":
        return factor
    tree, seen = ast.parse(factor.expr, mode="eval"), Counter[str]()
    for call in [node for node in ast.walk(tree) if isinstance(node, ast.Call)]:
        text, options = ast.unparse(call), {option.arg for option in call.keywords}
        if ast.unparse(call.func) == "bs" and "extrapolation" not in options:
            call.keywords.append(ast.keyword("extrapolation", ast.Constant("clip")))
        # Of calls with one text, formulaic keeps the training state of only one. `**{}` varies it.
        call.keywords += [ast.keyword(None, ast.Dict([], []))] * seen[text]
        seen[text] += 1
    for node in list(ast.walk(tree)):  # In whole numbers, 9**9**9 would take hours.
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Pow):
            node.left = ast.BinOp(ast.Constant(1.0), ast.Mult(), node.left)
    return Factor(ast.unparse(tree), eval_method="python")


class Terms(Protocol):
    def matrix(self, covariates: pd.DataFrame, treatment: Arms | int | None) -> Floats: ...


def terms_for(formula: str | None, rows: Rows) -> Terms:
    if formula is None:
        return MainEffects(Encoder.learn(rows.covariates, drop_first=True))
    parsed = parse(formula)
    columns = sorted(parsed.variables - {rows.treatment_name})
    for name in columns:
        if name not in rows.covariates:
            raise FitError(f"the formula names '{name}', which this model isn't given")
        if rows.covariates[name].isna().any():
            raise FitError(
                f"'{name}' has missing values; only `linear` without a formula has a rule for those"
            )
    if parsed.products is not None and not set(columns) & levels_of(rows.covariates).keys():
        return Products(parsed.products, rows.treatment_name)
    return FormulaicTerms.learn(parsed, rows)


@dataclass(frozen=True)
class MainEffects:
    """An intercept, every covariate, and the treatment."""

    encoder: Encoder

    def matrix(self, covariates: pd.DataFrame, treatment: Arms | int | None) -> Floats:
        ones = np.ones(len(covariates))
        arm = [] if treatment is None else [ones * treatment]
        return np.column_stack([ones, self.encoder.matrix(covariates), *arm])


@dataclass(frozen=True)
class Products:
    """Products of numeric columns, several times faster than through formulaic."""

    products: tuple[tuple[str, ...], ...]
    treatment_name: str

    def matrix(self, covariates: pd.DataFrame, treatment: Arms | int | None) -> Floats:
        arm = 0 if treatment is None else treatment
        matrix = np.ones((len(covariates), len(self.products)), order="F")
        for column, names in zip(matrix.T, self.products, strict=True):
            for name in names:
                column *= arm if name == self.treatment_name else covariates[name].to_numpy()
        return matrix


@dataclass(frozen=True)
class FormulaicTerms:
    spec: Any
    text: str
    treatment_name: str

    @classmethod
    def learn(cls, parsed: ParsedFormula, rows: Rows) -> FormulaicTerms:
        terms = cls._of(parsed.text, rows.treatment_name)
        return replace(terms, spec=terms._evaluate(rows.covariates, rows.treatment).model_spec)

    @classmethod
    def _of(cls, text: str, treatment_name: str, **states: Any) -> FormulaicTerms:
        spec = ModelSpec(parse(text).right_side, na_action="ignore", output="numpy", **states)
        return cls(spec, text, treatment_name)

    def as_data(self) -> dict[str, Any]:
        encoders = self.spec.encoder_state.items()
        return {
            "text": self.text,
            "treatment_name": self.treatment_name,
            "transforms": dict(self.spec.transform_state),
            "categories": {term: own["categories"] for term, (_, own) in encoders if own},
        }

    @classmethod
    def from_data(
        cls, text: str, treatment_name: str, transforms: Any, categories: Any
    ) -> FormulaicTerms:
        """`parse` allows only arithmetic, here as in a config."""
        kind = Factor.Kind.CATEGORICAL
        encoders = {term: (kind, {"categories": list(own)}) for term, own in categories.items()}
        return cls._of(text, treatment_name, transform_state=transforms, encoder_state=encoders)

    def _evaluate(self, covariates: pd.DataFrame, treatment: Arms | int | None) -> Any:
        if treatment is not None:
            covariates = covariates.assign(**{self.treatment_name: np.float64(1) * treatment})
        functions = {name: getattr(np, name) for name in NUMPY_FUNCTIONS}
        used = covariates[sorted(parse(self.text).variables)].rename(columns=_alias)
        try:
            return self.spec.get_model_matrix(used, context=functions)
        except FormulaicError as error:
            raise type(error)(_as_written(str(error))) from error

    def matrix(self, covariates: pd.DataFrame, treatment: Arms | int | None) -> Floats:
        return np.array(self._evaluate(covariates, treatment), np.float64)
