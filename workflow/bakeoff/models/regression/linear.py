"""Bayesian linear and logistic regression."""

import re
from dataclasses import replace
from functools import cache
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, field_validator, model_validator
lazy import pandas as pd

from bakeoff.core.fit import OutcomeFit
from bakeoff.core.rows import Floats, Rows, weights_of
from bakeoff.errors import FitError, SettingError
from bakeoff.locations import ROOT
from bakeoff.models.base import Context, Target
from bakeoff.models.regression.base import Regression, RegressionFit
from bakeoff.models.regression.formula import Terms
from bakeoff.models.regression.least_squares import (
    exact_posterior,
    independent_columns,
    r_factor,
    upper_factor,
)
from bakeoff.models.regression.logit import Logit, Separation
from bakeoff.models.regression.posterior import Posterior
from bakeoff.models.stan.inference import Inference, Program

# With this many of the rarer outcome per coefficient, the posterior is as good as normal.
LAPLACE_EVENTS_PER_COEFFICIENT = 50


@cache
def _program(family: str) -> str:
    return (ROOT / "stan" / f"{family}.stan").read_text(encoding="utf-8")


class Linear(Regression):
    """Linear or logistic regression, solved exactly or by Stan."""

    family: Literal["gaussian", "logistic"] | None = Field(
        None, description="By default, logistic for a binary outcome and otherwise Gaussian."
    )
    prior: str = Field(
        "flat", description="`flat`, or `normal(0, SD)` on every coefficient, the intercept too."
    )
    inference: Literal["exact", "nuts", "laplace", "advi"] | None = Field(
        None,
        description="By default `exact` where there is a closed form (Gaussian, flat prior), "
        "`laplace` for a logistic model with 50 events or more per coefficient, else `nuts`.",
    )

    @field_validator("prior")
    @classmethod
    def _canonical_prior(cls, prior: str) -> str:
        return prior if prior == "flat" else f"normal(0, {_prior_sd(prior)})"

    @model_validator(mode="after")
    def _exact_needs_a_closed_form(self) -> Self:
        if self.inference == "exact" and (self.prior != "flat" or self.family == "logistic"):
            raise SettingError(NO_CLOSED_FORM, "inference")
        return self

    def check_target(self, target: Target) -> None:
        if self.family == "logistic" and not target.binary:
            raise SettingError(f"{target.name} isn't 0 or 1. Use gaussian.", "family")
        if self.inference == "exact" and self._is_logistic(target.binary):
            raise SettingError(f"{target.name} is binary: {NO_CLOSED_FORM}", "inference")

    def stan_programs(self, may_be_binary: bool) -> tuple[str, ...]:
        families = [] if self._is_exact(logistic=False) else ["gaussian"]
        if self.inference != "exact" and self._is_logistic(may_be_binary):
            families.append("logistic")
        return tuple(map(_program, families))

    def _is_logistic(self, binary_outcome: bool) -> bool:
        return binary_outcome and self.family != "gaussian"

    def _is_exact(self, logistic: bool) -> bool:
        return self.inference in (None, "exact") and self.prior == "flat" and not logistic

    def fit(self, rows: Rows, context: Context) -> OutcomeFit:
        logistic = self._is_logistic(rows.binary_outcome)
        if not (context.runs_stan or self._is_exact(logistic)):
            return without_stan(self.formula, logistic).fit(rows, context)
        terms, matrix = self.design_matrix(rows)
        if logistic and self.inference == "exact":
            raise FitError(NO_CLOSED_FORM)
        factor = r_factor(matrix, rows.outcome, rows.weights)
        kept = np.arange(matrix.shape[1])
        if self.prior == "flat":
            kept, factor, null_space = independent_columns(factor)
            _require_identified_effect(terms, rows, null_space)
        if logistic:
            found = self._logistic(matrix[:, kept], factor, rows, context)
        else:
            found = self._gaussian(factor, len(rows), context)
        coefficients = _with_zeros(found, kept, matrix.shape[1])
        return RegressionFit(terms, coefficients, logistic, rows.treatment is not None)

    def _gaussian(self, factor: Floats, n_rows: int, context: Context) -> Posterior:
        exact = exact_posterior(factor, n_rows) if self.prior == "flat" else None
        if exact and self._is_exact(logistic=False):
            return exact
        width = len(factor) - 1
        # Guesses of the noise and the posterior, for the sampler to start from.
        unit = abs(factor[-1, -1]) / np.sqrt(max(n_rows - width, 1)) or 1.0
        shift, stretch = self._whitening(factor[:-1] / unit)
        data = {"N": n_rows, "R": factor, "unit": 1 if self.inference == "advi" else unit}
        found = self._run("gaussian", data, shift, stretch, "nuts", context)
        if exact:
            gaps = np.abs(found.mean - exact.mean) / np.sqrt(np.diag(exact.covariance))
            found.diagnostics["distance_from_exact"] = float(gaps.max())
        return found

    def _logistic(self, matrix: Floats, factor: Floats, rows: Rows, context: Context) -> Posterior:
        if self.prior == "flat":
            _require_no_separation(matrix, rows, context)
        weights = weights_of(rows)
        distinct, group = np.unique(matrix, axis=0, return_inverse=True)
        data = {
            "N": len(distinct),
            "X": distinct,
            "ones": np.bincount(group, weights * rows.outcome),
            "trials": np.bincount(group, weights),
        }
        rate = np.clip(rows.outcome.mean(), 0.001, 0.999)
        _, stretch = self._whitening(factor[:-1] * np.sqrt(rate * (1 - rate)))
        events = len(rows) * min(rows.outcome.mean(), 1 - rows.outcome.mean())
        plenty = events >= LAPLACE_EVENTS_PER_COEFFICIENT * matrix.shape[1]
        default: Inference = "laplace" if plenty else "nuts"
        return self._run("logistic", data, np.zeros(len(stretch)), stretch, default, context)

    def _whitening(self, scaled_factor: Floats) -> tuple[Floats, Floats]:
        """The mean and a covariance root of the normal posterior that this [R | Q'y] implies."""
        width = len(scaled_factor)
        if self.prior != "flat":
            prior_rows = np.eye(width, width + 1) / _prior_sd(self.prior)
            scaled_factor = upper_factor(np.vstack([scaled_factor, prior_rows]))
        stretch = np.linalg.inv(scaled_factor[:width, :width]).astype(np.float64)
        return stretch @ scaled_factor[:width, -1], stretch

    def _run(
        self,
        family: str,
        data: dict[str, Any],
        shift: Floats,
        stretch: Floats,
        default: Inference,
        context: Context,
    ) -> Posterior:
        assert self.inference != "exact"
        if self.inference == "advi":
            # Mean-field ADVI's answer depends on the coordinates, so it gets the plain ones.
            shift, stretch = np.zeros(len(shift)), np.eye(len(shift))
        prior_sd = 0 if self.prior == "flat" else _prior_sd(self.prior)
        data = {**data, "K": len(shift), "shift": shift, "stretch": stretch, "prior_sd": prior_sd}
        executable = context.executables[_program(family)]
        program = Program(executable, context.toolchain.cmdstan, "u", is_first_parameter=True)
        u = program.posterior(data, self.inference or default, self.stan_seed(context))
        return replace(
            u, mean=shift + stretch @ u.mean, covariance=stretch @ u.covariance @ stretch.T
        )


NO_CLOSED_FORM = "only a Gaussian model with a flat prior has a closed form. Use nuts or laplace."


def without_stan(formula: str | None, logistic: bool) -> Linear | Logit:
    """The plain regression that stands in for Stan's in a trial fit."""
    if logistic:
        return Logit(formula=formula, penalty=1)
    return Linear(formula=formula, family="gaussian")


def _prior_sd(prior: str) -> float:
    stated = re.fullmatch(r"normal\(\s*0(?:\.0*)?\s*,\s*(\d*\.?\d+(?:e[-+]?\d+)?)\s*\)", prior)
    if not stated or not 0 < float(stated[1]) < np.inf:
        raise SettingError(f"'{prior}' isn't a prior. Write flat, or normal(0, SD) with SD > 0.")
    return float(stated[1])


def _require_identified_effect(terms: Terms, rows: Rows, null_space: Floats) -> None:
    """Redundant columns are harmless, unless the choice of which to drop changes the effect."""
    if rows.treatment is None or not null_space.size:
        return
    contrast = terms.matrix(rows.covariates, 1) - terms.matrix(rows.covariates, 0)
    if np.abs(contrast @ null_space).max() > 1e-6 * max(np.abs(contrast).max(), 1):
        raise FitError(
            "no overlap: the covariates determine a treatment term, so it has no estimate"
        )


def _require_no_separation(matrix: Floats, rows: Rows, context: Context) -> None:
    """Find perfect separation at once. A sampler would wander for minutes before it failed."""
    terms = Rows(pd.DataFrame(matrix).rename(columns=str), rows.outcome, True, weights=rows.weights)
    try:
        Logit().fit(terms, context)
    except Separation as error:
        cause = "perfect separation leaves a flat prior no posterior; give `prior: normal(0, SD)`"
        raise FitError(cause, error.diagnostics) from error


def _with_zeros(found: Posterior, kept: Any, width: int) -> Posterior:
    mean, covariance = np.zeros(width), np.zeros((width, width))
    mean[kept], covariance[np.ix_(kept, kept)] = found.mean, found.covariance
    dropped = {"redundant_columns": float(width - len(kept))} if len(kept) < width else {}
    return Posterior(mean, covariance, found.diagnostics | dropped)
