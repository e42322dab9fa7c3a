"""What a scenario's held-out rows are judged against."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from bakeoff.cache.blocks import Blocks
from bakeoff.cache.records import Record
from bakeoff.core.design import Population
from bakeoff.core.rows import Floats
from bakeoff.metrics.base import Reference
from bakeoff.policy.decision import Decision
from bakeoff.policy.settings import DecisionSettings
from bakeoff.study.samples import Samples


@dataclass(frozen=True)
class References:
    samples: Samples
    truth: Blocks | None
    nuisance: Blocks | None
    settings: DecisionSettings
    offers: tuple[str, ...]
    fresh_rows: bool
    amounts: Path | None = field(default=None, compare=False)
    """Where `Scenario.amounts` is stored. The rows and the settings decide it."""

    def decision(self, seed: int) -> Decision:
        """For all rows."""
        return self.settings.rule(self.offers, self.columns(seed))

    def columns(self, seed: int) -> dict[str, Floats]:
        """Those of values and costs, for all rows."""
        found = Record(self.amounts)["amounts"] if self.amounts else {}
        if found and (known := self.samples.known(seed)):
            found = {name: values[known.file_rows] for name, values in found.items()}
        for name in self.settings.columns.keys() - found.keys():
            found[name] = self.samples.rows(seed).covariates[name].to_numpy(np.float64)
        return found

    @cached_property
    def population(self) -> Population | None:
        return self.truth.whole("population") if self.truth else None

    def population_of(self, seed: int) -> Population | None:
        """Each seed of a world like a file has its own."""
        known = self.samples.known(seed)
        return known.population if known else self.population

    def reference(self, seed: int) -> Reference:
        fields, folds = self.samples.fields(seed), self.samples.folds(seed)
        test, scores = folds.test, None
        if self.nuisance and (known := self.nuisance.read(seed, "predictions")):
            scores = known.scores(self.samples.held_out(seed))
        rows = np.flatnonzero(test)

        def of_test(name: str) -> Any:
            return None if fields[name] is None else fields[name][rows]

        return Reference(
            outcome=of_test("outcome"),
            binary_outcome=fields["binary_outcome"],
            treatment=of_test("treatment"),
            weights=of_test("weights"),
            clusters=of_test("clusters"),
            true_effect=self.samples.true_effect(seed),
            population=self.population_of(seed),
            private=fields["origins"] is not None,
            scores=scores,
            decision=self.decision(seed).take(test),
            fresh_rows=self.fresh_rows,
            folds=folds.among_test if len(folds.held_out) > 1 else (slice(None),),
        )
