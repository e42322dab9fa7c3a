"""Propensity scores for the estimators: fitting them, trimming them and checking their overlap."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from pydantic import Field

from bakeoff.core.design import Design
from bakeoff.core.overlap import LOW_FLOOR
from bakeoff.core.rows import Floats, Mask, Rows
from bakeoff.errors import FitError, Place, SettingError
from bakeoff.models.base import TREATMENT, AnyModel, Context, Model, Target
from bakeoff.models.estimators.base import Estimator
from bakeoff.models.learners.nuisances import held_out_chances
from bakeoff.models.learners.overlap import refuse_separation, unsupported
from bakeoff.models.regression.logit import Logit, LogitFit, Separation

# A fit is refused if this share of its rows lack overlap even by the low floor.
MOST_UNSUPPORTED = 1 / 3


@dataclass(frozen=True)
class Propensities:
    values: Floats
    design: Floats | None = None
    """The logit's design matrix, which lets a standard error allow for the score's own error."""
    information: Floats | None = None

    def times_covariance(self, vector: Floats) -> Floats:
        """The covariance matrix of the logit's coefficients, times a vector."""
        assert self.information is not None
        return np.linalg.lstsq(self.information, vector, rcond=1e-15)[0].astype(np.float64)


class ScoreEstimator(Estimator):
    propensity: AnyModel = Field(
        Logit(),
        description="The model of the chance of treatment: any classifier.",
    )
    folds: int = Field(
        5,
        ge=2,
        le=100,
        description="Folds for cross-fitting. A `logit` score needs none, and uses all rows.",
    )
    trim: float = Field(
        0.0,
        ge=0,
        lt=0.5,
        description="Leave out, and count, rows with a score above 1 - trim or, for `ate`, below "
        "trim. The estimate is then for the rest.",
    )

    def inner_models(self) -> list[Model | None]:
        """None stands for a built-in model of all the covariates."""
        return [self.propensity]

    def columns(self, design: Design) -> tuple[str, ...]:
        """What the inner models use, which is less than is offered if they choose their own."""
        offered = super().columns(design)
        inner = replace(design, default_covariates=offered)
        used = (model.columns(inner) if model else offered for model in self.inner_models())
        return tuple(sorted(set().union(*used)))

    def adjusts_for(self, design: Design) -> set[str]:
        inner = self.inner_design(design)
        offered = inner.default_covariates
        return set().union(*(m.adjusts_for(inner) if m else offered for m in self.inner_models()))

    def inner_targets(self, target: Target) -> Iterator[tuple[Place, Model, Target]]:
        yield ("propensity",), self.propensity, replace(TREATMENT, weighted=target.weighted)

    def check(self, design: Design) -> None:
        if self.covariates is not None and self.covariates != (used := self.columns(design)):
            raise SettingError(
                f"the models inside this one use [{', '.join(used)}], which differs. "
                "List the covariates in one place.",
                "covariates",
            )

    def scores(self, rows: Rows, treated: Mask, context: Context) -> Propensities:
        # Known chances that differ between rows may follow something that isn't a covariate.
        if isinstance(self.propensity, Logit) and (rows.chances is None or rows.common_chance):
            return self._logit_scores(self.propensity, rows, treated, context)
        # A flexible model would learn each row's own arm by heart, so it is cross-fitted.
        values = held_out_chances(self.propensity, rows, self.folds, context)[:, 1]
        if values.min() < 0 or values.max() > 1:
            raise FitError("the propensity model gave values outside 0 to 1. Use a classifier.")
        return Propensities(values)

    def _logit_scores(
        self, logit: Logit, rows: Rows, treated: Mask, context: Context
    ) -> Propensities:
        task = rows.propensity_task()
        usable = np.ones(len(rows), bool)
        while True:
            try:
                fit = logit.train(task if usable.all() else task.take(usable), context)
                break
            except Separation as error:
                separated = np.flatnonzero(usable)[error.separated]
                usable[separated] = False
                # Controls unlike any treated row have a score of 0, and the ATT doesn't need them.
                if self.targets(treated)[separated].any() or treated[usable].all():
                    raise
        assert isinstance(fit, LogitFit)
        design = fit.design(rows.covariates)
        return Propensities(fit.chances(design) * usable, design, fit.information)

    def overlapping(self, scores: Floats, treated: Mask) -> tuple[Mask, dict[str, float]]:
        """The rows that trimming keeps, and counts. Refuses arms with too little in common."""
        kept = (scores <= 1 - self.trim) & ((scores >= self.trim) | (self.estimand == "att"))
        counts = {"trimmed": float(np.sum(~kept))}
        if not 2 <= treated[kept].sum() <= kept.sum() - 2:
            raise FitError("no overlap: trimming leaves an arm with under two rows", counts)
        scores, arm = scores[kept], treated[kept].astype(np.int8)
        rows = scores, arm, np.bincount(arm) / len(arm), self.estimand
        counts["poor_overlap"] = float(unsupported(*rows).sum())
        share = unsupported(*rows, LOW_FLOOR).sum() / self.targets(arm == 1).sum()
        if share > MOST_UNSUPPORTED:
            cure = "Set trim" if self.estimand == "att" else "Set trim, or try estimand: att"
            raise FitError(
                f"no overlap: {share:.0%} of the rows that the {self.estimand} is "
                f"about have almost no chance of the other arm. {cure}.",
                counts,
            )
        refuse_separation(scores, arm)
        return kept, counts
