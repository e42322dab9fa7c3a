"""One effect for everyone: what a model of individual effects has to beat."""

from dataclasses import dataclass
from typing import ClassVar

from bakeoff.core.crossfit import cross_fit, in_row_order
from bakeoff.core.fit import Estimate, SameEffect
from bakeoff.core.rows import Rows
from bakeoff.core.scores import Scores
from bakeoff.models.base import Context, Model
from bakeoff.models.learners.nuisances import average_effects, clip_for, folds_for
from bakeoff.models.learners.overlap import refuse_any_separation, require_overlap
from bakeoff.models.nuisance import Nuisance


class Constant(Model):
    """The same effect for every row: the cross-fitted, doubly robust average effect."""

    needs_treatment: ClassVar[bool] = True
    takes_several_offers: ClassVar[bool] = True
    predicts_outcomes: ClassVar[bool] = False

    def fit(self, rows: Rows, context: Context) -> ConstantFit:
        require_overlap(rows, context)
        folds = folds_for(rows, 3 if len(rows) < 10_000 else 2, context)
        parts = cross_fit(rows, folds, lambda seen, new: Nuisance().fit(seen, context).scores(new))
        expected = in_row_order([part.expected for part in parts], folds)
        chances = in_row_order([part.chances for part in parts], folds)
        refuse_any_separation(chances, rows.observed.arm)
        scores = Scores(rows.observed, expected, chances, clip_for(rows))
        averages = average_effects(scores)
        constants = tuple(found.estimate for found in averages if found.estimand == "ate")
        return ConstantFit(constants, averages, scores.n_clipped)


@dataclass(frozen=True)
class ConstantFit(SameEffect):
    averages: tuple[Estimate, ...]
    n_clipped: int

    def estimates(self, rows: Rows) -> tuple[Estimate, ...]:
        return self.averages

    def diagnostics(self) -> dict[str, float]:
        return {"clipped": self.n_clipped}
