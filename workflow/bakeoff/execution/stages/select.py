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
        references, samples = self.references, self.references.samples
        assert references.nuisance is not None
        nuisance = _predictions(references.nuisance, self.inner_nuisance, seed)
        if None in nuisance:
            return {"failure": "the nuisance model failed"}
        models = {name: _predictions(*fits, seed) for name, fits in sorted(self.candidates.items())}
        observed, folds = samples.observed(seed), samples.folds(seed)
        return {"selection": select(observed, folds, nuisance, models, references.decision)}


def _predictions(outer: Blocks, inner: Blocks, seed: int) -> tuple[Any, Any]:
    return outer.read(seed, "predictions"), inner.read(seed, "predictions")
