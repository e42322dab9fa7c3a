"""The `explain` rule: Shapley values of cached fits."""

from dataclasses import dataclass
from typing import Any

from bakeoff.cache.blocks import Blocks
from bakeoff.execution.stages.job import JobOutput
from bakeoff.explain.settings import ExplainSettings
from bakeoff.models.base import Context
from bakeoff.study.samples import Samples
lazy from bakeoff.explain.run import explain


@dataclass(frozen=True)
class ExplainTask:
    settings: ExplainSettings
    fits: Blocks
    columns: tuple[str, ...]
    samples: Samples
    offer: int

    def run(self, output: JobOutput) -> None:
        output.write_each(self._explain)

    def _explain(self, seed: int) -> dict[str, Any]:
        fits = self.fits.read(seed, "fits")
        if fits is None:
            return {"failure": "the fit failed"}
        rows, folds = self.samples.rows(seed).with_columns(self.columns), self.samples.folds(seed)
        splits = [
            (fits[left_out], rows.take(~folds.mask(left_out)), rows.take(folds.mask(left_out)))
            for left_out in folds.outer
        ]
        return {"explanation": explain(self.settings, splits, Context(seed), self.offer)}
