"""The `select` rule: choose a model inside the training folds, and value the choice outside."""

from dataclasses import dataclass
from typing import Any

from bakeoff.cache.blocks import Blocks
from bakeoff.core.rows import weights_of
from bakeoff.execution.stages.job import JobOutput
from bakeoff.models.base import Context
from bakeoff.study.references import References
lazy from bakeoff.models.balance import balance
lazy from bakeoff.models.strength import covariate_strengths
lazy from bakeoff.policy.selection import select


@dataclass(frozen=True)
class SelectTask:
    references: References
    inner_nuisance: Blocks
    candidates: dict[str, tuple[Blocks, Blocks | None]]
    """Each model's outer and inner fits."""
    adjusted: tuple[str, ...] | None
    """The covariates whose balance and strength are wanted. None if all rows had equal chances."""

    def run(self, output: JobOutput) -> None:
        output.write_each(self._select)

    def _select(self, seed: int) -> dict[str, Any]:
        references, samples = self.references, self.references.samples
        assert references.nuisance is not None
        nuisance = self._predictions(references.nuisance, self.inner_nuisance, seed)
        if None in nuisance:
            return {"failure": "the nuisance model failed"}
        models = {
            name: self._predictions(*fits, seed) for name, fits in sorted(self.candidates.items())
        }
        observed, folds = samples.observed(seed), samples.folds(seed)
        decision = references.decision(seed)
        found = {"selection": select(observed, folds, nuisance, models, decision, for_report=True)}
        if self.adjusted is None:
            return found
        rows = samples.rows(seed).with_columns(self.adjusted).take(folds.test)
        inverse_chance = 1 / nuisance[0].scores(rows.observed).own_chance
        strengths = {} if rows.chances is not None else covariate_strengths(rows, Context(seed))
        gaps = balance(rows, weights_of(rows) * inverse_chance)
        return found | {"balance": gaps, "strengths": strengths}

    def _predictions(self, outer: Blocks, inner: Blocks | None, seed: int) -> tuple[Any, Any]:
        found = self.references.samples.predictions(outer, seed)
        return found, inner and inner.read(seed, "predictions")
