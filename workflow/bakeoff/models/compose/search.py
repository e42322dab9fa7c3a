"""The candidates that a `tune` key describes."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator
lazy from sklearn.model_selection import ParameterGrid

from bakeoff.errors import SettingError
from bakeoff.models.compose.resampling import SHUFFLE
from bakeoff.parts import Part

MAX_CANDIDATES = 1_000
Candidate = dict[str, Any]


class Range(Part):
    """An interval for random search. It gives whole numbers if both ends are written as such."""

    low: int | float = Field(description="The smallest value.")
    high: int | float = Field(description="The largest value.")
    log: bool = Field(False, description="Draw evenly on the log scale.")

    @model_validator(mode="after")
    def _is_an_interval(self) -> Self:
        if self.low >= self.high:
            raise SettingError("low must be below high.", "low")
        if self.log and self.low <= 0:
            raise SettingError("low must be above 0 on the log scale.", "low")
        return self

    def draw(self, rng: np.random.Generator) -> float:
        whole = isinstance(self.low, int) and isinstance(self.high, int)
        low, high, share = self.low, self.high + whole, rng.random()
        value: float = low * (high / low) ** share if self.log else low + (high - low) * share
        return math.floor(value) if whole else value


def _values(given: Any) -> Any:
    if isinstance(given, Mapping):
        return Range.model_validate(given)
    if not isinstance(given, Range) and not (isinstance(given, list | tuple) and given):
        raise SettingError("give a list of values, such as [3, 5], or {low: 3, high: 8}.")
    return given


class Search(Part):
    """The `tune` key of a model."""

    grid: dict[str, Annotated[tuple[Any, ...] | Range, BeforeValidator(_values)]] = Field(
        min_length=1,
        description="For each setting, a list of values or (for random search) a range. "
        "`base.num_leaves` reaches into an inner model.",
    )
    method: Literal["grid", "random"] = Field(
        "grid", description="Try every combination, or `draws` of them."
    )
    draws: int = Field(10, ge=1, le=MAX_CANDIDATES, description="Candidates for random search.")
    metric: Literal["auto", "auc", "log_loss", "rmse", "mae", "r_loss"] = Field(
        "auto",
        description="`auto` is `log_loss` for a binary target and otherwise `rmse`; for a model "
        "that predicts only effects, it is `r_loss`.",
    )
    folds: int = Field(5, ge=2, le=100, description="Folds inside the training rows.")
    shuffle: bool = Field(True, description=SHUFFLE)

    @model_validator(mode="after")
    def _grid_is_finite(self) -> Self:
        if self.method == "random":
            return self
        for key, values in self.grid.items():
            if isinstance(values, Range):
                raise SettingError("a range needs `method: random`.", "grid", key)
        if self.size() > MAX_CANDIDATES:
            raise SettingError(
                f"the grid has {self.size():,} combinations; the limit is {MAX_CANDIDATES:,}. "
                "Use `method: random`.",
                "grid",
            )
        return self

    def landmarks(self) -> dict[str, tuple[Any, ...]]:
        """For each setting, its listed values or the ends of its range."""
        return {k: (v.low, v.high) if isinstance(v, Range) else v for k, v in self.grid.items()}

    def size(self) -> float:
        return math.prod(math.inf if isinstance(v, Range) else len(v) for v in self.grid.values())

    def candidates(self, rng: np.random.Generator) -> list[Candidate]:
        """The settings to try, none of them twice. The order of the grid's keys has no effect."""
        if self.method == "grid" or self.size() <= self.draws:
            return list(ParameterGrid(self.grid))
        # scikit-learn's ParameterSampler takes no Generator, and repeats candidates from a range.
        found: list[Candidate] = []
        # Repeats are drawn again, but a narrow range may hold fewer than `draws` values.
        for _ in range(20 * self.draws):
            candidate = {
                key: axis.draw(rng) if isinstance(axis, Range) else axis[rng.integers(len(axis))]
                for key, axis in sorted(self.grid.items())
            }
            if candidate not in found:
                found.append(candidate)
            if len(found) == self.draws:
                break
        return found
