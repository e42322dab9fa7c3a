"""Main-effects logistic regression by Newton's method: the default propensity score."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from bakeoff.data import Arms, Floats, Mask, Rows
from bakeoff.errors import FitError
from bakeoff.models.base import Context, Model, OutcomeFit
from bakeoff.models.encoding import Encoder

if TYPE_CHECKING:
    import pandas as pd

MAX_STEPS = 100
CHUNK = 8192  # rows that stay in the processor's cache
WARM_START_ROWS = 20_000


class Separation(FitError):
    """Some rows' classes can be told for certain, so the likelihood has no maximum."""

    separated: Mask


class Logit(Model):
    """Logistic regression on the main effects of its covariates, for a 0/1 target."""

    penalty: float = Field(
        0.0,
        ge=0,
        description="Ridge penalty on the standardised coefficients. 0 is maximum likelihood.",
    )

    def fit(self, rows: Rows, context: Context) -> LogitFit:
        target = rows.outcome
        if not np.all((target == 0) | (target == 1)):
            raise FitError("logit needs a target of 0s and 1s. Use linear or lightgbm here.")
        counted = target if rows.weights is None else target[rows.weights > 0]
        if not 0 < counted.sum() < len(counted):
            raise FitError("logit needs both classes, but all rows have the same one.")
        encoder = Encoder.learn(rows.covariates, drop_first=True)
        raw = _features(encoder, rows.covariates, rows.treatment)
        centre = raw.mean(axis=0)
        scale = np.array([c.std() if c.min() < c.max() else np.inf for c in raw.T])
        design = _standardised(raw, centre, scale)
        kept = np.ones(design.shape[1], bool)
        if not self.penalty:
            kept = independent_columns(design if rows.weights is None else design[rows.weights > 0])
        names = ["", *(source for source, _ in encoder.features), rows.treatment_name]
        coefficients = np.zeros(len(kept))
        coefficients[kept] = _maximise(
            design if kept.all() else design[:, kept],
            target,
            np.ones(len(rows)) if rows.weights is None else rows.weights / rows.weights.mean(),
            self.penalty,
            [names[i] for i in np.flatnonzero(kept)],
        )
        return LogitFit(encoder, centre, scale, kept, coefficients, rows.treatment is not None)


@dataclass(frozen=True)
class LogitFit(OutcomeFit):
    encoder: Encoder
    centre: Floats
    scale: Floats
    kept: Mask
    coefficients: Floats
    has_treatment: bool

    def design(self, covariates: pd.DataFrame) -> Floats:
        """The intercept and the standardised, unaliased features of a fit with no treatment."""
        design = _standardised(self.encoder.matrix(covariates), self.centre, self.scale)
        return design if self.kept.all() else design[:, self.kept]

    def expected(self, covariates: pd.DataFrame, arm: int | None) -> Floats:
        raw = _features(self.encoder, covariates, arm)
        log_odds = np.full(len(raw), self.coefficients[0])
        # Column by column: BLAS may round equal rows differently, which would break their tie.
        for column, centre, slope in zip(
            raw.T, self.centre, self.coefficients[1:] / self.scale, strict=True
        ):
            log_odds += (column - centre) * slope
        return _expit(log_odds)

    def diagnostics(self) -> dict[str, float]:
        return {"aliased_columns": float(np.sum(~self.kept))}


def independent_columns(matrix: Floats) -> Mask:
    """The columns that are not combinations of earlier ones."""
    gram = matrix.T @ matrix
    size = np.diag(gram).copy()
    kept = np.zeros(len(gram), bool)
    for i in range(len(gram)):
        if gram[i, i] > 1e-11 * size[i]:
            kept[i] = True
            gram[i:, i:] -= np.outer(gram[i:, i], gram[i, i:] / gram[i, i])
    return kept


def _features(encoder: Encoder, covariates: pd.DataFrame, treatment: Arms | int | None) -> Floats:
    matrix = encoder.matrix(covariates)
    if treatment is None:
        return matrix
    return np.column_stack([matrix, np.broadcast_to(treatment, len(matrix))])


def _standardised(raw: Floats, centre: Floats, scale: Floats) -> Floats:
    design = np.empty((len(raw), raw.shape[1] + 1), order="F")
    design[:, 0] = 1
    np.subtract(raw, centre, out=design[:, 1:])
    design[:, 1:] /= scale
    return design


def _expit(log_odds: Floats) -> Floats:
    return 1 / (1 + np.exp(np.minimum(-log_odds, 700)))


def _maximise(
    design: Floats, target: Floats, weights: Floats, penalty: float, names: list[str]
) -> Floats:
    ridge = np.r_[0, np.full(design.shape[1] - 1, penalty)]
    sign = (2 * target - 1) * (weights > 0)
    coefficients = _start(design, target, weights, penalty, names)
    loss, gradient, hessian = _derivatives(design, sign, weights, ridge, coefficients)
    for _ in range(MAX_STEPS):
        step = np.linalg.lstsq(hessian, gradient, rcond=1e-15)[0]
        gain = sign * (design @ step)
        best, worst = gain.max(), gain.min()
        if max(best, -worst) < 1e-7:
            return coefficients + step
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
            return _maximise(thinned, target[::stride], weights[::stride], penalty + 1e-2, names)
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
    culprits = list(dict.fromkeys(names[i + 1] for i in large))
    error = Separation(
        f"perfect separation: {', '.join(culprits[:5])} can tell the class of "
        f"{separated.sum():,} of {len(separated):,} rows for certain. Leave out or coarsen "
        "that covariate, or use {kind: logit, penalty: 1}.",
        {"separated_rows": float(separated.sum())},
    )
    error.separated = separated
    return error
