"""Terms: a column, or the product of two."""

from collections.abc import Sequence
from typing import Any

lazy import pandas as pd

type Term = tuple[str, ...]


def term_name(term: Term) -> str:
    return " * ".join(term)


def term_table(covariates: pd.DataFrame, terms: Sequence[Term]) -> pd.DataFrame:
    """A column for each term. A product with a missing factor is missing."""
    factors = {name for term in terms if len(term) == 2 for name in term}
    numbers = {name: covariates[name].to_numpy(float) for name in factors}
    columns: dict[str, Any] = {
        term_name(t): covariates[t[0]].array if len(t) == 1 else numbers[t[0]] * numbers[t[1]]
        for t in terms
    }
    return pd.DataFrame(columns, index=pd.RangeIndex(len(covariates)), copy=False)
