"""Interaction terms and feature selection, learned from training rows only."""

import itertools
import math
from dataclasses import dataclass, replace
from typing import Any

from pydantic import Field, field_validator
lazy import pandas as pd

from bakeoff import limits
from bakeoff.core.design import Design
from bakeoff.core.fit import Estimate, Fit, Predictions
from bakeoff.core.rows import Arms, Rows
from bakeoff.errors import SettingError
from bakeoff.models.base import Context, Model, check_covariates, models_in
from bakeoff.models.compose.selection import FeatureSelection
from bakeoff.models.compose.terms import Term, term_name, term_table
from bakeoff.models.compose.wrapper import Wrapper, settled
from bakeoff.models.encoding import levels_of

MAX_SCREENED_TERMS = 200_000


class Engineered(Wrapper):
    """Any model with an `interactions` or `select` key."""

    interactions: bool | tuple[tuple[str, str], ...] = Field(
        False,
        description="Add the product of every pair of numeric columns, or of the pairs listed: "
        "`[[age, income]]`.",
    )
    select: FeatureSelection | None = Field(
        None, description="Keep only the best terms. A number `k` is short for `{k: k}`."
    )

    @field_validator("interactions", mode="before")
    @classmethod
    def _canonical_pairs(cls, given: Any) -> Any:
        if isinstance(given, bool):
            return given
        listed = isinstance(given, list | tuple)
        if not (listed and all(isinstance(p, list | tuple) and len(p) == 2 for p in given)):
            raise SettingError("write true, or pairs of columns such as [[age, income]].")
        return tuple(sorted({tuple(sorted(map(str, pair))) for pair in given}))

    @field_validator("select", mode="before")
    @classmethod
    def _number_is_k(cls, given: Any) -> Any:
        return {"k": given} if type(given) is int else given

    def n_terms(self, design: Design) -> int:
        """How many there are before `select`."""
        columns = self.columns(design)
        if isinstance(self.interactions, bool):
            n_numeric = len(set(columns) - set(design.categorical))
            return len(columns) + self.interactions * math.comb(n_numeric, 2)
        return len(columns) + len(self.interactions)

    def adjusts_for(self, design: Design) -> set[str]:
        may_drop = self.select is not None and self.select.k < self.n_terms(design)
        return set() if may_drop else super().adjusts_for(design)

    def check(self, design: Design) -> None:
        columns = self.columns(design)
        numeric = [name for name in columns if name not in design.categorical]
        if not isinstance(self.interactions, bool):
            for name in itertools.chain(*self.interactions):
                check_covariates((name,), design, "interactions")
                if name not in numeric:
                    why = "isn't a number" if name in columns else "isn't one of its covariates"
                    raise SettingError(f"'{name}' {why}, so it can't interact.", "interactions")
        self._check_size(self.n_terms(design), design.n_rows)
        names = [term_name(term) for term in self.candidates(columns, numeric)]
        if len(set(names)) < len(names):
            raise SettingError("a column is named like a product, 'a * b'. Rename it.")
        inner = models_in(self.inner)
        if self.select and any(m.covariates or getattr(m, "formula", None) for m in inner):
            raise SettingError(
                "`select` may drop a column that a formula, or an inner model's covariates, "
                "name. Remove one of the two.",
                "select",
            )

    def _check_size(self, n_terms: int, n_rows: int) -> None:
        screened = self.select is not None and self.select.method == "anova"
        held = min(n_terms, self.select.k) if self.select and screened else n_terms
        most = min(limits.MAX_COLUMNS, limits.MAX_VALUES // n_rows)
        if self.interactions and (held > most or n_terms > MAX_SCREENED_TERMS):
            raise SettingError(
                f"this makes {n_terms:,} terms. The limit here is {most:,}, or "
                f"{MAX_SCREENED_TERMS:,} before `select` by anova. List the pairs, or fewer "
                "covariates.",
                "interactions",
            )

    def candidates(self, columns: tuple[str, ...], numeric: list[str]) -> list[Term]:
        every_pair = itertools.combinations(numeric, 2) if self.interactions else ()
        pairs = every_pair if isinstance(self.interactions, bool) else self.interactions
        return sorted([*((name,) for name in columns), *pairs], key=term_name)

    def terms(self, rows: Rows) -> tuple[Term, ...]:
        columns, levels = tuple(rows.covariates.columns), levels_of(rows.covariates)
        found = self.candidates(columns, [name for name in columns if name not in levels])
        return tuple(self.select.keep(found, rows) if self.select else found)

    def settle(self, rows: Rows, context: Context) -> Model:
        if not isinstance(self.base, Wrapper):
            return self
        base = settled(self.inner, _as_terms(rows, self.terms(rows)), context)
        return self.model_copy(update={"base": base})

    def fit(self, rows: Rows, context: Context) -> EngineeredFit:
        terms = self.terms(rows)
        return EngineeredFit(self.inner.train(_as_terms(rows, terms), context), terms)


@dataclass(frozen=True)
class EngineeredFit(Fit):
    inner: Fit
    terms: tuple[Term, ...]

    def as_terms(self, rows: Rows) -> Rows:
        return _as_terms(rows, self.terms)

    def predict(self, covariates: pd.DataFrame, treatment: Arms | None = None) -> Predictions:
        return self.inner.predict(term_table(covariates, self.terms), treatment)

    def estimates(self, rows: Rows) -> tuple[Estimate, ...]:
        return self.inner.estimates(self.as_terms(rows))

    def diagnostics(self) -> dict[str, float]:
        return self.inner.diagnostics()


def _as_terms(rows: Rows, terms: tuple[Term, ...]) -> Rows:
    return replace(rows, covariates=term_table(rows.covariates, terms))
