"""A fit whose effects and intervals come from students."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
lazy import pandas as pd

from bakeoff.core.by_offer import as_table, side_by_side
from bakeoff.core.fit import Estimate, Fit, Predictions
from bakeoff.core.quick import Panel, QuickFit, Scored
from bakeoff.core.rows import Arms, Floats, Rows
from bakeoff.models.distilled.student import Student, lesson_for


@dataclass(frozen=True)
class Distilled(QuickFit):
    students: tuple[Student, ...]
    """Of each offer's effect."""
    reaches: tuple[Student, ...]
    """Of the log of how far its interval reaches to either side."""
    binary_outcome: bool
    teacher: Fit | None = None
    """Gives all else. A saved policy has none."""

    @classmethod
    def of(cls, teacher: Fit, rows: Rows, rng: np.random.Generator, intervals: bool) -> Distilled:
        lesson = lesson_for(rows.covariates, rng)

        def students(answers: Floats) -> tuple[Student, ...]:
            return tuple(Student.learn(lesson, own, rng) for own in as_table(answers).T)

        effects = students(np.asarray(teacher.predict(lesson).effect))
        widths = np.diff(teacher.row_intervals(lesson), axis=0)[0] if intervals else None
        reaches = () if widths is None else students(np.log(widths / 2 + 1e-300))
        return cls(effects, reaches, rows.binary_outcome, teacher)

    def effects(self, scored: Scored) -> Floats:
        return self._possible(side_by_side([*map(scored, self.students)]))

    def bounds(self, scored: Scored) -> Floats:
        effect, reach = self.effects(scored), np.exp(side_by_side([*map(scored, self.reaches)]))
        return self._possible(np.array([effect - reach, effect + reach]))

    def _possible(self, effect: Floats) -> Floats:
        return effect.clip(-1, 1) if self.binary_outcome else effect

    def predict(self, covariates: pd.DataFrame, treatment: Arms | None = None) -> Predictions:
        outcome = None
        if self.teacher and treatment is not None:
            outcome = self.teacher.predict(covariates, treatment).outcome
        return Predictions(outcome, self.effects(self._scored(covariates)))

    def row_intervals(self, covariates: pd.DataFrame) -> Floats:
        return self.bounds(self._scored(covariates))

    def _scored(self, covariates: pd.DataFrame) -> Scored:
        return self._panel.ask(self.students[0].trees.layout.numbers(covariates))

    @cached_property
    def _panel(self) -> Panel:
        return Panel(self.students + self.reaches)

    def __getstate__(self) -> dict[str, Any]:
        return {name: own for name, own in vars(self).items() if name != "_panel"}

    def estimates(self, rows: Rows) -> tuple[Estimate, ...]:
        return self.teacher.estimates(rows) if self.teacher else ()

    def diagnostics(self) -> dict[str, float]:
        return self.teacher.diagnostics() if self.teacher else {}
