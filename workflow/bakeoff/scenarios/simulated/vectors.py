"""Vectors of variables, written out as one plain equation for each element."""

import ast
import math
import re
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any

from bakeoff.errors import SettingError
from bakeoff.limits import MAX_COLUMNS
from bakeoff.scenarios.simulated.parser import Equation, normalised

type Parameters = Mapping[str, float | tuple[float, ...]]

TOTALS = {"sum": 1, "mean": 1, "dot": 2}
"""Each takes this many vectors, and gives a number."""
MOST_TERMS = 500_000


@dataclass(frozen=True)
class Written:
    """A scenario's equations, without vectors."""

    variables: dict[str, str]
    hidden: tuple[str, ...]
    keys: dict[str, str]
    """The config's key for each variable."""


def written_out(
    variables: Mapping[str, str], parameters: Parameters, hidden: Sequence[str]
) -> Written:
    writer = _Writer(variables, parameters)
    found: dict[str, str] = {}
    keys: dict[str, str] = {}
    unseen = [own for name in hidden for own in writer.elements.get(name, [name])]
    for key, text in variables.items():
        for name, equation in writer.equations(key, text).items():
            if name in found:
                problem = f"'{name}' is defined twice, here and by {keys[name]}. Rename one."
                raise SettingError(problem, "variables", key)
            found[name], keys[name] = equation, key
        unseen += writer.shared.values()
    if len(found) > MAX_COLUMNS:
        raise SettingError(
            f"the limit is {MAX_COLUMNS:,} variables, elements included.", "variables"
        )
    return Written(found, tuple(sorted(set(unseen))), keys)


class _Writer:
    def __init__(self, variables: Mapping[str, str], parameters: Parameters) -> None:
        self.parameters = {normalised(name): value for name, value in parameters.items()}
        self.taken = {*map(normalised, variables), *self.parameters}
        self.vector_of: dict[str, str] = {}
        self.elements: dict[str, list[str]] = {}
        self.shared: dict[int, str] = {}
        """For each correlated draw of the current equation, the hidden cause of its elements."""
        self.terms = 0
        for key, text in variables.items():
            if declared := re.fullmatch(r"(\w+) *\[(.+)\]", normalised(key)):
                self.equation, name = Equation(key, text), declared[1]
                if name in self.taken or name in self.elements:
                    raise self.equation.refusal(f"'{name}' is already defined. Rename one of them.")
                size = self.whole(Equation(key, declared[2]).syntax, MAX_COLUMNS)
                self.elements[name] = [f"{name}{at}" for at in range(1, size + 1)]
                self.vector_of[key] = name

    def equations(self, key: str, text: str) -> dict[str, str]:
        self.equation, self.shared = Equation(key, text), {}
        self.name = self.vector_of.get(key)
        names = self.elements[self.name] if self.name else [key]
        try:
            syntax = self.equation.syntax
            if (size := self.size(syntax)) and not (self.name and size == len(names)):
                raise self.equation.refusal(
                    f"this gives {size} values, for {len(names)}. Pick one, as in x[1], or add "
                    "them up with sum() or dot()."
                )
            each = [self.element(syntax, at if self.name else None) for at in range(len(names))]
            found = [text if own is syntax else ast.unparse(own) for own in each]
        except RecursionError, MemoryError:
            return {key: text}  # The parser says that it is too long.
        causes = dict.fromkeys(self.shared.values(), "normal(0, 1)")
        return dict(zip(names, found, strict=True)) | causes

    def members(self, node: ast.AST) -> Sequence[ast.expr] | None:
        """Of a vector, a part of one, or a list."""
        match node:
            case ast.Name(word) if word in self.elements:
                return [ast.Name(name) for name in self.elements[word]]
            case ast.Name(word) if isinstance(values := self.parameters.get(word), tuple):
                return [_number(value) for value in values]
            case ast.List([_, *_] as items) if not any(map(self.size, items)):
                return items
            case ast.Subscript(value, ast.Slice(lower, upper, None)) if own := self.members(value):
                first = self.whole(lower, len(own)) if lower else 1
                return own[first - 1 : self.whole(upper, len(own), first) if upper else None]
        return None

    def size(self, node: ast.AST) -> int | None:
        """None for a number."""
        if own := self.members(node):
            return len(own)
        match node:
            case ast.Subscript():
                return None
            case ast.Call(ast.Name(word)) if word in TOTALS:
                return None
        is_call = isinstance(node, ast.Call)
        return self.common(node, [*ast.iter_child_nodes(node)][is_call:])

    def common(self, node: ast.AST, parts: Sequence[ast.AST]) -> int | None:
        if len(sizes := sorted(filter(None, set(map(self.size, parts))))) > 1:
            problem = f"{ast.unparse(node)} joins vectors of {sizes[0]} and {sizes[-1]} elements."
            raise self.equation.refusal(f"{problem} Take a part of one, as in x[1:{sizes[0]}].")
        return sizes[0] if sizes else None

    def element(self, node: ast.AST, at: int | None) -> ast.AST:
        """`node` for one element, counted from 0. It is the same object if nothing changes."""
        self.terms += 1
        if self.terms > MOST_TERMS:
            raise self.equation.refusal("this is too long. Give each inner sum its own variable.")
        if at is not None and (own := self.members(node)):
            return self.element(own[at], at)
        match node:
            case ast.Name("i") if at is not None and "i" not in self.taken:
                return _number(at + 1)
            case ast.Subscript(ast.Name() as value, index) if own := self.members(value):
                return self.element(own[self.whole(index, len(own)) - 1], at)
            case ast.Call(ast.Name(word)) if word in TOTALS:
                return self.total(word, node)
        changed = copy(node)
        for field, held in ast.iter_fields(node):
            if field != "func" and isinstance(held, ast.AST):
                setattr(changed, field, self.element(held, at))
            elif isinstance(held, list):
                setattr(changed, field, [self.element(item, at) for item in held])
        match changed:
            case ast.Call(_, _, keywords) if any(k.arg == "correlation" for k in keywords):
                return self.correlated(changed, id(node))
        return node if vars(changed) == vars(node) else changed

    def total(self, word: str, node: ast.Call) -> ast.expr:
        size = self.common(node, node.args)
        if node.keywords or len(node.args) != TOTALS[word] or not size:
            example = "dot(x, [1, 2, 3])" if word == "dot" else f"{word}(x[1:3])"
            raise self.equation.refusal(f"{ast.unparse(node)} needs a vector, as in {example}.")
        term = ast.BinOp(node.args[0], ast.Mult(), node.args[1]) if node.args[1:] else node.args[0]
        found = _added([self.element(term, at) for at in range(size)])
        return ast.BinOp(found, ast.Div(), _number(size)) if word == "mean" else found

    def correlated(self, node: ast.Call, which: int) -> ast.expr:
        """The elements share a hidden cause, so the graph and the truth allow for it."""
        named = {keyword.arg: keyword.value for keyword in node.keywords}
        share = self.constant(named.pop("correlation"))
        given = dict(zip(("mean", "sd"), node.args, strict=False)) | named
        is_normal = ast.unparse(node.func) == "normal" and len(node.args) + len(named) == 2
        if not (self.name and is_normal and set(given) == {"mean", "sd"} and 0 <= share < 1):
            raise self.equation.refusal(
                "a correlation is for a vector's normal(), and from 0 to below 1, as in "
                "x[10]: normal(0, 1, correlation=0.3). Transform that for other distributions."
            )
        mean, sd = (f"({ast.unparse(given[key])})" for key in ("mean", "sd"))
        if share:
            cause = self.shared.setdefault(which, f"{self.name}_shared{len(self.shared) or ''}")
            mean, sd = f"{mean} + {sd} * {share**0.5} * {cause}", f"{sd} * {(1 - share) ** 0.5}"
        return ast.parse(f"normal({mean}, {sd})", mode="eval").body

    def constant(self, node: ast.AST) -> float:
        match node:
            case ast.Constant(int() | float() as value) if abs(value) < 1e9:
                return value
            case ast.Name(word) if isinstance(found := self.parameters.get(word), float):
                return found
        return math.nan

    def whole(self, node: ast.AST, most: int, least: int = 1) -> int:
        if not least <= (value := self.constant(node)) <= most or value % 1:
            raise self.equation.refusal(
                f"{ast.unparse(node)} must be a whole number from {least} to {most:,}, or a "
                "parameter that is one."
            )
        return int(value)


def _number(value: float) -> ast.expr:
    # Printed bare, a negative number would bind more loosely than a power.
    return ast.UnaryOp(ast.USub(), ast.Constant(-value)) if value < 0 else ast.Constant(value)


def _added(terms: Sequence[Any]) -> ast.expr:
    """In halves, since a long chain would be too deep for Python's parser."""
    half = len(terms) // 2
    return ast.BinOp(_added(terms[:half]), ast.Add(), _added(terms[half:])) if half else terms[0]
