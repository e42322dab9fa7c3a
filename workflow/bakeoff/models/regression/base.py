"""What the models that predict from a formula's coefficients have in common."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from pydantic import Field
lazy import pandas as pd

from bakeoff.core.design import Design
from bakeoff.core.fit import Estimate, OutcomeFit
from bakeoff.core.mean import Mean
from bakeoff.core.rows import Floats, Rows, weights_of
from bakeoff.errors import FitError, Place, SettingError
from bakeoff.limits import MAX_SEED
from bakeoff.models.base import Context, Model, check_covariates
from bakeoff.models.precision import weighted_sum
from bakeoff.models.regression.formula import Products, Terms, has_transforms, parse, terms_for
from bakeoff.models.regression.posterior import Posterior
from bakeoff.numerics import expit


class FormulaModel(Model):
    formula: str | None = None

    def columns(self, design: Design) -> tuple[str, ...]:
        if self.formula is None:
            return super().columns(design)
        return tuple(sorted(parse(self.formula).variables - {design.treatment}))

    def free_settings(self) -> list[Place]:
        return [("formula",)] if has_transforms(self.formula) else []


class Regression(FormulaModel):
    formula: str | None = Field(
        None,
        description="The right-hand side, such as `x * z + log(w)`. "
        "By default, every covariate and the treatment, with no interactions.",
    )
    seed: int | None = Field(
        None,
        ge=0,
        le=MAX_SEED,
        description="One Stan seed for every replication. By default each gets its own.",
    )

    def check(self, design: Design) -> None:
        if self.formula is None:
            return
        response = parse(self.formula).response
        if response not in (None, design.outcome):
            problem = f"the left side is '{response}', but the outcome is '{design.outcome}'."
            raise SettingError(problem, "formula")
        used = self.columns(design)
        check_covariates(used, design, "formula")
        if self.covariates is not None and self.covariates != used:
            raise SettingError(
                f"the formula uses [{', '.join(used)}], which differs. Keep just the formula.",
                "covariates",
            )

    def design_matrix(self, rows: Rows) -> tuple[Terms, Floats]:
        terms = terms_for(self.formula, rows)
        matrix = terms.matrix(rows.covariates, rows.treatment)
        if not np.isfinite(matrix).all():
            raise FitError("a term of the formula is not finite, as when log meets 0")
        return terms, matrix

    def stan_seed(self, context: Context) -> int:
        return context.random_state("stan") if self.seed is None else self.seed


@dataclass(frozen=True)
class RegressionFit(OutcomeFit):
    """Predicts from the posterior mean of the coefficients."""

    terms: Terms
    coefficients: Posterior
    logistic: bool
    has_treatment: bool

    @property
    def is_quick_to_ask(self) -> bool:
        return isinstance(self.terms, Products)

    def _expected(self, matrix: Floats) -> Floats:
        predictor = weighted_sum(self.coefficients.mean, matrix.T)
        return expit(predictor) if self.logistic else predictor

    def expected(self, covariates: pd.DataFrame, arm: int | None) -> Floats:
        return self._expected(self.terms.matrix(covariates, arm))

    def estimates(self, rows: Rows) -> tuple[Estimate, ...]:
        if rows.treatment is None:
            return ()
        groups = np.array([weights_of(rows), weights_of(rows) * rows.treatment])
        ate, att = (self._mean(rows, *found) for found in self._averages(rows, groups))
        return Estimate.of("ate", ate), Estimate.of("att", att)

    def average_over(self, population: Rows, training: Rows) -> Estimate:
        ((value, influence, slope),) = self._averages(population, weights_of(population)[None])
        sampling = Mean.from_influence(value, influence, population.clusters).variance
        fitting = self._mean(training, value, np.zeros(len(training)), slope)
        return Estimate.of("ate", fitting.widened(sampling))

    def _averages(self, rows: Rows, groups: Floats) -> Iterator[tuple[float, Floats, Floats]]:
        """For each row of weights: the average effect, each row's influence, and its gradient."""
        shares = groups / groups.sum(axis=1, keepdims=True)
        effect, gradient = np.zeros(len(rows)), np.zeros((len(groups), len(self.coefficients.mean)))
        for arm, sign in ((0, -1), (1, 1)):
            matrix = self.terms.matrix(rows.covariates, arm)
            expected = self._expected(matrix)
            slopes = shares * (expected * (1 - expected)) if self.logistic else shares
            effect += sign * expected
            gradient += sign * (slopes @ matrix)
        for share, slope in zip(shares, gradient, strict=True):
            average = float(share @ effect)
            yield average, share * (effect - average), slope

    def _mean(self, rows: Rows, value: float, influence: Floats, slope: Floats) -> Mean:
        """The coefficients are uncertain, and the rows are only a sample of the population."""
        if rows.weights is None and rows.clusters is None:
            uncertain = float(slope @ self.coefficients.covariance @ slope)
            return Mean.from_influence(value, influence).widened(uncertain)
        return self._sandwich(rows, value, influence, slope)

    def _sandwich(self, rows: Rows, value: float, influence: Floats, slope: Floats) -> Mean:
        """For the posterior, which takes rows to be independent and equally likely to be drawn."""
        matrix = self.terms.matrix(rows.covariates, rows.treatment)
        expected, weights = self._expected(matrix), weights_of(rows)
        curvature = weights * (expected * (1 - expected) if self.logistic else 1)
        unit = np.sqrt(curvature @ np.square(matrix)) + 1e-300
        matrix = matrix / unit
        direction = np.linalg.lstsq((matrix.T * curvature) @ matrix, slope / unit)[0]
        leverage, residuals = weights * (matrix @ direction), rows.outcome - expected
        mean = Mean.from_influence(value, influence + leverage * residuals, rows.clusters)
        return mean.resting_on(rows.observed, leverage, residuals)

    def diagnostics(self) -> dict[str, float]:
        return self.coefficients.diagnostics
