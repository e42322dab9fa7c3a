"""The `select` rule: choose a model inside the training folds, and value the choice outside."""

from dataclasses import dataclass
from typing import Any

from bakeoff.cache.blocks import Blocks
from bakeoff.execution.stages.job import JobOutput
from bakeoff.study.references import References
lazy from bakeoff.policy.selection import select


@dataclass(frozen=True)
class SelectTask:
    references: References
    inner_nuisance: Blocks
    candidates: dict[str, tuple[Blocks, Blocks]]
    """Each model's outer and inner fits."""

    def run(self, output: JobOutput) -> None:
        output.write_each(self._select)

    def _select(self, seed: int) -> dict[str, Any]:
        reference, samples = self.references.reference(seed), self.references.samples
        nuisance = self.inner_nuisance.read(seed, "predictions")
        if nuisance is None or reference.nuisance is None:
            return {"failure": "the nuisance model failed"}
        observed = samples.observed(seed)
        candidates = {
            name: (outer.read(seed, "predictions"), inner.read(seed, "predictions"))
            for name, (outer, inner) in sorted(self.candidates.items())
        }
        arms_and_outcome = (observed["treatment"], observed["outcome"])
        selection = select(reference, samples.folds(seed), arms_and_outcome, nuisance, candidates)
        return {"selection": selection}
