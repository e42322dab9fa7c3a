"""Least squares through the R factor of the QR decomposition of [X y]."""

import numpy as np
from numpy.typing import NDArray

from bakeoff.core.rows import Floats
from bakeoff.errors import FitError
from bakeoff.models.regression.aliasing import independent
from bakeoff.models.regression.posterior import Posterior

# A column is redundant if earlier ones leave less than this share of its length unexplained.
TOLERANCE = 1e-9


def r_factor(matrix: Floats, outcome: Floats, weights: Floats | None) -> Floats:
    """A square, upper triangular R with R'R = [X y]' W [X y]."""
    width = matrix.shape[1] + 1
    joined = np.zeros((max(len(outcome), width), width), order="F")
    joined[: len(outcome), :-1], joined[: len(outcome), -1] = matrix, outcome
    if weights is not None:
        joined[: len(outcome)] *= np.sqrt(weights)[:, None]
    return upper_factor(joined)


def upper_factor(matrix: Floats) -> Floats:
    return np.asarray(np.linalg.qr(matrix, mode="r"), np.float64)


def independent_columns(factor: Floats) -> tuple[NDArray[np.intp], Floats, Floats]:
    """The columns of X to keep, their R factor, and a basis of the null space of X."""
    width, whole = len(factor) - 1, factor
    kept = np.flatnonzero(independent(whole[:, :-1], TOLERANCE))
    if len(kept) < width:
        factor = upper_factor(whole[:, [*kept, width]])
    dropped = np.setdiff1d(np.arange(width), kept)
    null_space = np.eye(width)[:, dropped]
    if len(dropped):
        null_space[kept] = -np.linalg.lstsq(whole[:, kept], whole[:, dropped])[0]
    return kept, factor, null_space


def exact_posterior(factor: Floats, n_rows: int) -> Posterior:
    """Flat priors on the coefficients and on sigma give a t with n - k - 1 degrees of freedom."""
    width = len(factor) - 1
    if n_rows <= width + 3:
        raise FitError(f"{n_rows} rows are too few for {width} coefficients with a flat prior")
    root = np.linalg.inv(factor[:-1, :-1])
    noise = factor[-1, -1] ** 2 / (n_rows - width - 3)
    return Posterior(root @ factor[:-1, -1], noise * root @ root.T, {})
