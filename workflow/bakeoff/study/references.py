"""What a scenario's held-out rows are judged against."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bakeoff.cache.blocks import Blocks
from bakeoff.cache.layout import WHOLE
from bakeoff.cache.records import Record
from bakeoff.core.design import Population
from bakeoff.metrics.base import Reference
from bakeoff.policy.decision import Decision
from bakeoff.study.samples import Samples


@dataclass(frozen=True)
class References:
    samples: Samples
    truth: Blocks | None
    nuisance: Blocks | None
    decision: Decision
    fresh_rows: bool

    @cached_property
    def _population(self) -> Population | None:
        return Record(self.truth.path(WHOLE))["population"] if self.truth else None

    def population(self) -> Population | None:
        return self._population

    def reference(self, seed: int) -> Reference:
        observed, folds = self.samples.observed(seed), self.samples.folds(seed)
        test = np.flatnonzero(folds.test)
        treatment = observed["treatment"]
        return Reference(
            outcome=observed["outcome"][test],
            binary_outcome=observed["binary_outcome"],
            treatment=None if treatment is None else treatment[test],
            true_effect=self.samples.true_effect(seed),
            population=self._population,
            nuisance=self.nuisance.read(seed, "predictions") if self.nuisance else None,
            decision=self.decision,
            fresh_rows=self.fresh_rows,
            fold=folds.label[test] if len(folds.held_out) > 1 else None,
        )
