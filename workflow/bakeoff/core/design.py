"""What a scenario gives: its design, its samples and its true average effects."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bakeoff.core.crossfit import Folds
from bakeoff.core.rows import Floats, Rows

type Determined = tuple[tuple[str, tuple[str, ...]], ...]
"""Variables, each with others whose values fix its own, as income fixes its logarithm."""


@dataclass(frozen=True)
class Design:
    """What is known of a scenario before any seed is drawn. Name tuples are sorted."""

    outcome: str
    binary_outcome: bool
    treatment: str | None
    covariates: tuple[str, ...]
    """Every observed variable that a model may ask for."""
    default_covariates: tuple[str, ...]
    n_rows: int
    fresh_rows: bool
    """Each seed draws new rows, so seeds are independent replications."""
    truth_known: bool
    n_test: int | None = None
    """How many rows get a held-out prediction, if not all. It sizes the cache."""
    categorical: tuple[str, ...] = ()
    edges: tuple[tuple[str, str], ...] | None = None
    hidden: tuple[str, ...] = ()
    determined: Determined = ()
    randomised: bool = False
    """Every row's chance of treatment is known."""
    equal_chances: bool = False
    weighted: bool = False
    notes: tuple[str, ...] = ()
    """Sentences for `bakeoff check` and the report, such as the count of rows left out.

    They are published, so they quote no cell but an arm's name.
    """
    offers: tuple[str, ...] = ("1",)
    """The names of the arms but the control."""
    private: bool = False
    """The rows are the user's own, so nothing that is published may show a single one."""

    @property
    def n_train(self) -> int:
        """The rows that aren't kept for testing alone."""
        return self.n_rows - (self.n_test or 0)

    @property
    def needs_evidence(self) -> bool:
        """Effects can be judged only against cross-fitted pseudo-outcomes."""
        return self.treatment is not None and not self.truth_known


@dataclass(frozen=True)
class Sample:
    """One seed of a scenario."""

    rows: Rows
    folds: Folds
    true_effect: Floats | None = None
    """For the rows of `folds.test`, in row order."""
    known: Known | None = None


@dataclass(frozen=True)
class Known:
    """What else is true of one seed of a world like a file."""

    population: Population
    file_rows: NDArray[np.intp]
    """The row of the file that lent each row its covariates."""
    expected: Floats
    chances: Floats
    """These two are test rows by arms."""


@dataclass(frozen=True)
class Setup:
    """What every seed of a scenario shares. Made once, before any job, and cached."""

    design: Design
    rows: Rows | None = None
    """The rows, if all seeds have the same. A sample that reuses them doesn't copy them."""
    true_effect: Floats | None = None
    """Their true effects, if known, as in `Sample`."""
    state: Any = None
    """Anything else that the scenario wants to keep."""


@dataclass(frozen=True)
class Population:
    """True average effects, and the standard error of computing them (0 where exact)."""

    ate: float | tuple[float, ...]
    att: float | tuple[float, ...]
    """Each is a tuple if there are several offers."""
    error: float = 0.0

    def truth(self, estimand: str, arm: int) -> float:
        value = getattr(self, estimand)
        return float(value[arm - 1] if isinstance(value, tuple) else value)
