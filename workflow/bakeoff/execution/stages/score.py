"""The `score` rule: metrics from cached predictions. It never fits a model."""

from dataclasses import dataclass
from typing import Any

from bakeoff.cache.blocks import Blocks
from bakeoff.core.fit import FitReport, Predictions
from bakeoff.execution.stages.job import JobOutput
from bakeoff.metrics.base import Answers, Metric
from bakeoff.metrics.scoring import score_all
from bakeoff.study.references import References


@dataclass(frozen=True)
class ScoreTask:
    metrics: dict[str, Metric]
    fits: Blocks
    references: References

    def run(self, output: JobOutput) -> None:
        output.write_each(self._score)

    def _score(self, seed: int) -> dict[str, Any]:
        report: FitReport = self.fits.read(seed, "report")
        predictions = self.references.samples.predictions(self.fits, seed) or Predictions()
        answers = Answers.of(predictions, report.estimates)
        reference = self.references.reference(seed)
        return {"scores": score_all(self.metrics, answers, report.failure, reference)}
