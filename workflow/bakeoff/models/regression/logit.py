"""Logistic regression by Newton's method: the default propensity score."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from pydantic import Field
lazy import pandas as pd

from bakeoff.core.design import Design
from bakeoff.core.fit import OutcomeFit
from bakeoff.core.rows import Floats, Mask, Rows
from bakeoff.errors import FitError, SettingError
from bakeoff.models.base import Context, Target, check_covariates
from bakeoff.models.precision import weighted_sum
from bakeoff.models.regression.aliasing import independent
from bakeoff.models.regression.base import FormulaModel
from bakeoff.models.regression.formula import MainEffects, Terms, parse, terms_for
from bakeoff.numerics import expit

# X'X keeps only half the digits, so this is looser than for least squares.
ALIASED = 3e-6
MAX_STEPS = 100
CHUNK = 8192  # rows that stay in the processor's cache
WARM_START_ROWS = 20_000


class Separation(FitError):
    """Some rows' classes can be told for certain, so the likelihood has no maximum."""

    separated: Mask


class Logit(FormulaModel):
    """Maximum-likelihood logistic regression for a 0/1 target, with no need of Stan."""

    formula: str | None = Field(
        None,
        description="The terms, such as `a * b + I(a**2)`; there is always an intercept. "
        "By default, the main effect of every covariate.",
    )
    penalty: float = Field(
        0.0,
        ge=0,
        description="Ridge penalty on the standardised coefficients. 0 is maximum likelihood.",
    )

    def check(self, design: Design) -> None:
        if self.formula is not None:
            if parse(self.formula).response is not None:
                raise SettingError("give only the terms to the right of ~.", "formula")
            check_covariates(self.columns(design), design, "formula")

    def check_target(self, target: Target) -> None:
        if not target.binary:
            raise SettingError(f"logit classifies, but {target.name} isn't 0 or 1. Use linear.")

    def fit(self, rows: Rows, context: Context) -> LogitFit:
        target = rows.outcome
        if not np.all((target == 0) | (target == 1)):
            raise FitError("logit needs a target of 0s and 1s. Use linear or lightgbm here.")
        counted = target if rows.weights is None else target[rows.weights > 0]
        if not 0 < counted.sum() < len(counted):
            raise FitError("logit needs both classes, but all rows have the same one.")
        terms = terms_for(self.formula, rows)
        raw = np.asfortranarray(terms.matrix(rows.covariates, rows.treatment))
        if not np.isfinite(raw).all():
            raise FitError("a term of the logit is not finite, as when log meets 0")
        centre = raw.mean(axis=0)
        scale = np.array([c.std() if c.min() < c.max() else 0 for c in raw.T])
        used = np.flatnonzero(scale)
        design = _standardised(raw, centre, scale, used)
        if not self.penalty:
            root = _gram_root(design if rows.weights is None else design[rows.weights > 0])
            kept = independent(root, ALIASED)
            design, used = design if kept.all() else design[:, kept], used[kept[1:]]
        names = ["the formula"] * len(scale)
        if isinstance(terms, MainEffects):
            names = ["", *(name for name, _ in terms.encoder.features), rows.treatment_name]
        weights = np.ones(len(rows)) if rows.weights is None else rows.weights / rows.weights.mean()
        found = _maximise(design, target, weights, self.penalty, [names[i] for i in used])
        return LogitFit(terms, centre, scale, used, *found, rows.treatment is not None)


@dataclass(frozen=True)
class LogitFit(OutcomeFit):
    terms: Terms
    centre: Floats
    scale: Floats
    used: NDArray[np.intp]
    """The columns of the terms that are neither constant nor aliased."""
    coefficients: Floats
    information: Floats
    """The inverse of the coefficients' covariance matrix."""
    has_treatment: bool

    def design(self, covariates: pd.DataFrame, arm: int | None = None) -> Floats:
        """The intercept and the standardised columns that the coefficients multiply."""
        return _standardised(self.terms.matrix(covariates, arm), self.centre, self.scale, self.used)

    def chances(self, design: Floats) -> Floats:
        return expit(weighted_sum(self.coefficients, design.T))

    def expected(self, covariates: pd.DataFrame, arm: int | None) -> Floats:
        return self.chances(self.design(covariates, arm))

    def diagnostics(self) -> dict[str, float]:
        return {"aliased_columns": float(np.count_nonzero(self.scale) - len(self.used))}


def _gram_root(design: Floats) -> Floats:
    """A square root of X'X. With many rows, it is far quicker to find than the R of QR."""
    sizes, directions = np.linalg.eigh(design.T @ design)
    return np.asarray((directions * np.sqrt(sizes.clip(0))).T, np.float64)


def _standardised(raw: Floats, centre: Floats, scale: Floats, used: NDArray[np.intp]) -> Floats:
    design = np.empty((len(raw), len(used) + 1), order="F")
    design[:, 0] = 1
    for column, i in zip(design.T[1:], used, strict=True):
        np.subtract(raw[:, i], centre[i], out=column)
        column /= scale[i]
    return design


def _maximise(
    design: Floats, target: Floats, weights: Floats, penalty: float, names: list[str]
) -> tuple[Floats, Floats]:
    """The coefficients, and their information matrix."""
    ridge = np.r_[0, np.full(design.shape[1] - 1, penalty)]
    sign = (2 * target - 1) * (weights > 0)
    coefficients = _start(design, target, weights, penalty, names)
    loss, gradient, hessian = _derivatives(design, sign, weights, ridge, coefficients)
    for _ in range(MAX_STEPS):
        step = np.linalg.lstsq(hessian, gradient, rcond=1e-15)[0].astype(np.float64)
        gain = sign * (design @ step)
        best, worst = gain.max(), gain.min()
        if max(best, -worst) < 1e-7:
            return coefficients + step, hessian
        # A direction that helps some rows and hurts none can be followed for ever.
        if not penalty and worst > -1e-7 * best:
            raise _separation(gain > 1e-5 * best, step, names)
        for _ in range(40):
            trial = _derivatives(design, sign, weights, ridge, coefficients + step)
            if trial[0] <= loss * (1 + 1e-12):
                break
            step /= 2
        coefficients = coefficients + step
        loss, gradient, hessian = trial
    raise FitError("logit did not converge: the classes are nearly separated. Set its penalty.")


def _start(
    design: Floats, target: Floats, weights: Floats, penalty: float, names: list[str]
) -> Floats:
    """The fit to a thinned table if there are many rows, or else the intercept alone."""
    stride = len(target) // WARM_START_ROWS
    if stride >= 4:
        thinned = np.asfortranarray(design[::stride])
        try:
            return _maximise(thinned, target[::stride], weights[::stride], penalty + 1e-2, names)[0]
        except FitError:
            pass  # Only the whole table can show that there is no answer.
    share = np.clip(weights @ target / len(target), 1e-9, 1 - 1e-9)
    return np.asarray(np.r_[np.log(share / (1 - share)), np.zeros(design.shape[1] - 1)])


def _derivatives(
    design: Floats, sign: Floats, weights: Floats, ridge: Floats, coefficients: Floats
) -> tuple[float, Floats, Floats]:
    """The penalised loss, the gradient of the likelihood, and the information matrix."""
    loss, gradient, hessian = ridge @ coefficients**2 / 2, -ridge * coefficients, np.diag(ridge)
    for start in range(0, len(sign), CHUNK):
        rows = slice(start, start + CHUNK)
        block = design[rows]
        odds_against = np.exp(np.minimum(-sign[rows] * (block @ coefficients), 700))
        right = 1 / (1 + odds_against)
        wrong = weights[rows] * (odds_against * right)
        loss -= weights[rows] @ np.log(right)
        gradient += (sign[rows] * wrong) @ block
        hessian += (block.T * (wrong * right)) @ block
    return float(loss), gradient, hessian


def _separation(separated: Mask, direction: Floats, names: list[str]) -> Separation:
    size = np.abs(direction[1:])
    large = np.flatnonzero(size >= 0.2 * size.max(initial=0))
    culprits = list(dict.fromkeys(names[i] for i in large))
    error = Separation(
        f"perfect separation: {', '.join(culprits[:5])} can tell the class of "
        f"{separated.sum():,} of {len(separated):,} rows for certain. Leave out or coarsen "
        "that covariate, or use {kind: logit, penalty: 1}.",
        {"separated_rows": float(separated.sum())},
    )
    error.separated = separated
    return error
