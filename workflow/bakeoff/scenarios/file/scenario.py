"""The `file` kind of scenario."""

from collections.abc import Mapping

import numpy as np

from bakeoff.core.crossfit import Folds, fold_labels
from bakeoff.core.design import Population, Sample, Setup
from bakeoff.core.rows import Floats
from bakeoff.randomness import stream
from bakeoff.scenarios.base import Scenario
from bakeoff.scenarios.file.settings import FileSettings
lazy from bakeoff.scenarios.file.amounts import read_amounts
lazy from bakeoff.scenarios.file.loading import load


class File(Scenario, FileSettings):
    """A table with one row for each unit. A seed is one way to split its rows into folds."""

    def prepare(self) -> Setup:
        return load(self)

    def draw(self, seed: int, setup: Setup) -> Sample:
        rows, rng = setup.rows, stream(seed, "folds")
        assert rows is not None
        if self.test_file is None:
            folds = Folds(fold_labels(rows, self.folds, rng), tuple(range(self.folds)))
        else:
            training = np.arange(setup.state.n_training)
            label = np.zeros(len(rows), np.int8)
            label[training] = 1 + fold_labels(rows.with_columns(()).take(training), self.folds, rng)
            folds = Folds(label, (0,))
        return Sample(rows, folds, setup.true_effect)

    def amounts(self, columns: Mapping[str, str], setup: Setup) -> dict[str, Floats]:
        assert setup.rows is not None
        return read_amounts(self, columns, setup.rows)

    def population(self, setup: Setup) -> Population | None:
        found: Population | None = setup.state.population
        return found
