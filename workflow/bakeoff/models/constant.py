"""One effect for everyone: what a model of individual effects has to beat."""

from dataclasses import dataclass
from typing import ClassVar

from bakeoff.core.fit import Estimate, SameEffect
from bakeoff.core.rows import Rows
from bakeoff.models.base import Context, Model
from bakeoff.models.held_out import held_out_scores
from bakeoff.models.learners.nuisances import average_effects


class Constant(Model):
    """The same effect for every row: the cross-fitted, doubly robust average effect."""

    needs_treatment: ClassVar[bool] = True
    takes_several_offers: ClassVar[bool] = True
    predicts_outcomes: ClassVar[bool] = False

    def fit(self, rows: Rows, context: Context) -> ConstantFit:
        scores = held_out_scores(rows, context)
        averages = average_effects(scores)
        constants = tuple(found.estimate for found in averages if found.estimand == "ate")
        return ConstantFit(constants, averages, scores.n_clipped)

    def shared_work(self) -> object:
        return held_out_scores


@dataclass(frozen=True)
class ConstantFit(SameEffect):
    averages: tuple[Estimate, ...]
    n_clipped: int

    def estimates(self, rows: Rows) -> tuple[Estimate, ...]:
        return self.averages

    def diagnostics(self) -> dict[str, float]:
        return {"clipped": self.n_clipped}
