"""The short way to write a scenario in Python: one function that draws a table."""

from abc import abstractmethod
from typing import Any

import numpy as np
from pydantic import Field
lazy import pandas as pd
lazy from pandas.api.types import is_numeric_dtype

from bakeoff.core.crossfit import Folds
from bakeoff.core.design import Design, Population, Sample, Setup
from bakeoff.core.rows import Rows
from bakeoff.errors import SettingError, unknown
from bakeoff.limits import MAX_ROWS
from bakeoff.randomness import seed_global_generators, stream
from bakeoff.scenarios.base import Scenario

TRUTH = "true_effect"
PILOT_ROWS = 2_000
POPULATION_DRAWS, POPULATION_ROWS = 20, 100_000


class Simulation(Scenario):
    """Every column but the treatment, the outcome and `true_effect` is a covariate."""

    treatment: str | None = Field("z", description="The 0/1 column. None for pure prediction.")
    outcome: str = Field("y", description="The outcome's column.")
    n_train: int = Field(1000, ge=2, le=MAX_ROWS, description="Training rows per seed.")
    n_test: int = Field(1000, ge=1, le=MAX_ROWS, description="Test rows per seed.")

    @abstractmethod
    def simulate(self, n: int, rng: np.random.Generator) -> Any:
        """`n` rows, as a DataFrame or a dict of columns. Use no randomness but `rng`."""

    def _table(self, n: int, seed: int, stage: str) -> pd.DataFrame:
        seed_global_generators(seed, stage)
        table = pd.DataFrame(self.simulate(n, stream(seed, stage))).rename(columns=str)
        if len(table) != n:
            raise SettingError(f"simulate() gave {len(table)} rows when asked for {n}.", "kind")
        for key, name in (("treatment", self.treatment), ("outcome", self.outcome)):
            if name is not None and name not in table:
                raise SettingError(f"simulate(): {unknown('column', name, table.columns)}", key)
        if self.treatment and not table[self.treatment].isin([0, 1]).all():
            raise SettingError(f"simulate() must give '{self.treatment}' as 0 or 1.", "treatment")
        return table

    def prepare(self) -> Setup:
        pilot = self._table(PILOT_ROWS, 0, "pilot")
        covariates = tuple(sorted(set(pilot.columns) - {self.treatment, self.outcome, TRUTH}))
        if self.treatment and TRUTH not in pilot:
            raise SettingError(f"simulate() must give each row's '{TRUTH}' too.", "kind")
        design = Design(
            outcome=self.outcome,
            binary_outcome=bool(pilot[self.outcome].isin([0, 1]).all()),
            treatment=self.treatment,
            covariates=covariates,
            default_covariates=covariates,
            n_rows=self.n_train + self.n_test,
            n_test=self.n_test,
            fresh_rows=True,
            truth_known=self.treatment is not None,
            categorical=tuple(name for name in covariates if not is_numeric_dtype(pilot[name])),
        )
        return Setup(design)

    def draw(self, seed: int, setup: Setup) -> Sample:
        design, test = setup.design, self._table(self.n_test, seed, "test")
        table = pd.concat([self._table(self.n_train, seed, "train"), test], ignore_index=True)
        types = {n: "category" if n in design.categorical else "float64" for n in design.covariates}
        rows = Rows(
            covariates=table[list(design.covariates)].astype(types),
            outcome=table[self.outcome].to_numpy(np.float64),
            binary_outcome=design.binary_outcome,
            treatment=table[self.treatment].to_numpy(np.int8) if self.treatment else None,
            treatment_name=self.treatment or "",
        )
        folds = Folds.train_then_test(self.n_train, self.n_test)
        return Sample(rows, folds, test[TRUTH].to_numpy(np.float64) if self.treatment else None)

    def population(self, setup: Setup) -> Population:
        means = []
        for draw in range(POPULATION_DRAWS):
            table = self._table(POPULATION_ROWS, draw, "population")
            means.append([table[TRUTH].mean(), table[TRUTH][table[self.treatment] == 1].mean()])
        ate, att = np.mean(means, axis=0)
        error = np.std(means, axis=0, ddof=1).max() / np.sqrt(POPULATION_DRAWS)
        return Population(float(ate), float(att), float(error))
