"""From a formula to a design matrix."""

import ast
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
lazy from formulaic import Formula, ModelSpec
lazy from formulaic.errors import FormulaicError
lazy from formulaic.utils.code import sanitize_variable_names

from bakeoff.data import Arms, Floats, Rows
from bakeoff.errors import FitError, SettingError, unknown
from bakeoff.models.encoding import Encoder, levels_of

if TYPE_CHECKING:
    import pandas as pd

# Formulaic runs a term as Python, so a term may hold only arithmetic and these.
TRANSFORMS = ("C", "I", "bs", "cc", "center", "cr", "exp", "log", "log10", "log2", "poly", "scale")
NUMPY_FUNCTIONS = ("abs", "cos", "log1p", "maximum", "minimum", "sin", "sqrt", "tanh")
ARITHMETIC = (
    ast.Expression, ast.Call, ast.keyword, ast.Name, ast.Load, ast.Constant, ast.List, ast.BinOp,
    ast.UnaryOp, ast.Compare, ast.operator, ast.unaryop, ast.cmpop,
)  # fmt: skip


@dataclass(frozen=True)
class ParsedFormula:
    response: str | None
    right_side: Any
    variables: frozenset[str]
    products: tuple[tuple[str, ...], ...] | None
    """The variables that each term multiplies, if no term does more than that."""


@cache
def parse(text: str) -> ParsedFormula:
    try:
        formula = Formula(text)
    except (FormulaicError, SyntaxError) as error:
        reason = str(error).splitlines()[0]
        raise SettingError(f"can't read '{text}': {reason}", "formula") from error
    right_side = getattr(formula, "rhs", formula)
    if type(right_side).__name__ != "SimpleFormula" or not len(right_side):
        raise SettingError("write one sum of terms, such as x * z + log(w).", "formula")
    variables: set[str] = set()
    products, plain = [], True
    for term in right_side:
        factors = [factor for factor in term.factors if factor.expr != "1"]
        products.append(tuple(factor.expr for factor in factors))
        for factor in factors:
            is_column = factor.eval_method.value == "lookup"
            variables |= {factor.expr} if is_column else _variables_in(factor.expr)
            plain &= is_column
    response = str(formula.lhs) if hasattr(formula, "lhs") else None
    return ParsedFormula(
        response, right_side, frozenset(variables), tuple(products) if plain else None
    )


def _variables_in(expression: str) -> set[str]:
    quoted: dict[str, str] = {}
    tree = ast.parse(sanitize_variable_names(expression, {}, quoted), mode="eval")
    functions = [node.func for node in ast.walk(tree) if isinstance(node, ast.Call)]
    for function in map(ast.unparse, functions):
        if function not in TRANSFORMS + NUMPY_FUNCTIONS:
            problem = unknown("function", function, TRANSFORMS + NUMPY_FUNCTIONS)
            raise SettingError(problem, "formula")
    if not all(isinstance(node, ARITHMETIC) for node in ast.walk(tree)):
        raise SettingError(f"'{expression}' is more than arithmetic on variables.", "formula")
    names = [node for node in ast.walk(tree) if isinstance(node, ast.Name)]
    return {quoted.get(node.id, node.id) for node in names if node not in functions}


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
    treatment_name: str

    @classmethod
    def learn(cls, parsed: ParsedFormula, rows: Rows) -> FormulaicTerms:
        blank = ModelSpec(formula=parsed.right_side, na_action="ignore", output="numpy")
        learned = cls(blank, rows.treatment_name)._evaluate(rows.covariates, rows.treatment)
        return cls(learned.model_spec, rows.treatment_name)

    def _evaluate(self, covariates: pd.DataFrame, treatment: Arms | int | None) -> Any:
        if treatment is not None:
            covariates = covariates.assign(**{self.treatment_name: np.float64(1) * treatment})
        functions = {name: getattr(np, name) for name in NUMPY_FUNCTIONS}
        return self.spec.get_model_matrix(covariates, context=functions)

    def matrix(self, covariates: pd.DataFrame, treatment: Arms | int | None) -> Floats:
        return np.array(self._evaluate(covariates, treatment), np.float64)
