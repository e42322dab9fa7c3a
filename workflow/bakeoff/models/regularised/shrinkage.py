"""Linear and logistic regression whose penalties are learnt by maximising the evidence.

Each group of coefficients has its own prior variance, drawn towards a scale common to its
family. So a few strong groups stay unshrunk while many weak ones vanish, with no tuning.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
lazy from scipy.linalg import cholesky, lapack

from bakeoff.core.rows import Floats
from bakeoff.models.regularised.columns import Columns
from bakeoff.numerics import expit

# Degrees of freedom of the Student prior that ties a group to its family.
POOLING = 1.0
# Prior variances, for standardised columns and a standardised or log-odds outcome.
SMALLEST, FIRST, LARGEST, UNPENALISED = 1e-10, 0.05, 1e3, 1e6
LINEAR_STEPS = 12
LOGISTIC_STEPS = 4
# Newton's method keeps its curvature until this share of it has moved, or until a row's has grown
# by this factor: from 2, steps could swing ever wider.
STALE_SHARE, STALE_GROWTH = 0.1, 1.7


@dataclass
class Prior:
    group: NDArray[np.intp]
    """For each column, its group, or -1 if it is unpenalised."""
    family: NDArray[np.intp]
    """For each group, its family."""

    def __post_init__(self) -> None:
        self.variance = np.full(len(self.family), FIRST)
        self.scale = np.full(self.family.max(initial=0) + 1, FIRST)

    def solve(self, gram: Floats, moment: Floats, noise: float) -> tuple[Floats, float]:
        """Posterior means and their degrees of freedom. Moves the prior one step (MacKay's)."""
        spread = np.sqrt(np.append(self.variance, UNPENALISED)[self.group] / noise)
        scaled = gram * spread
        scaled *= spread[:, None]
        scaled.flat[:: len(spread) + 1] += 1
        root = _root_of_inverse(scaled)
        coefficients = spread * (root @ (spread * moment) @ root)
        freedom = np.maximum(1 - np.einsum("ij,ij->j", root, root), 1e-12)

        used, size = (
            np.bincount(self.group + 1, values, len(self.family) + 1)[1:]
            for values in (freedom, coefficients**2)
        )
        seen, expected = (
            np.bincount(self.family, values, len(self.scale)) + 1e-12
            for values in (size / self.variance, used)
        )
        self.scale = np.clip(self.scale * seen / expected, SMALLEST, LARGEST)
        pooled = (size + POOLING * self.scale[self.family]) / (used + POOLING)
        self.variance = np.clip(pooled, SMALLEST, LARGEST)
        return coefficients, float(freedom.sum())


def linear(columns: Columns, target: Floats, weights: Floats, prior: Prior) -> Floats:
    """Coefficients for `columns`. The first must be the intercept."""
    centre = np.average(target, weights=weights)
    spread = np.sqrt(np.average((target - centre) ** 2, weights=weights)) or 1.0
    standard = (target - centre) / spread
    gram, moment = columns.gram(weights), columns.moments(weights * standard)
    total, noise = weights @ standard**2, 1.0
    for _ in range(LINEAR_STEPS):
        coefficients, freedom = prior.solve(gram, moment, noise)
        left = total - 2 * coefficients @ moment + coefficients @ gram @ coefficients
        noise = max(float(left) / max(len(target) - freedom, 1), 1e-6)
    coefficients *= spread
    coefficients[0] += centre
    return coefficients


def logistic(
    columns: Columns, target: Floats, weights: Floats, prior: Prior, start: Floats | None = None
) -> Floats:
    """As `linear`, on the log-odds scale. Separation leaves the coefficients finite.

    From nothing, the answer is rough: call this again with that answer as `start`.
    """
    if start is None:
        share = (weights @ target + 0.5) / (weights.sum() + 1)
        start = np.append(np.log(share / (1 - share)), np.zeros(len(columns) - 1))
    coefficients, scores, in_gram = start, columns.scores(start), np.zeros(len(target))
    for _ in range(LOGISTIC_STEPS):
        chance = expit(scores)
        curvature = weights * np.maximum(chance * (1 - chance), 1e-6)
        moved = np.abs(curvature - in_gram).sum() / curvature.sum()
        if moved > STALE_SHARE or (curvature > STALE_GROWTH * in_gram).any():
            gram, in_gram = columns.gram(curvature), curvature
        moment = gram @ coefficients + columns.moments(weights * (target - chance))
        prior.solve(gram, moment, 1.0)
        step = prior.solve(gram, moment, 1.0)[0] - coefficients
        change = columns.scores(step)
        # Newton's step overshoots where events are rare, so halve it while the fit gets worse.
        allowed = _deviance(scores, target, weights) + len(columns)
        while _deviance(scores + change, target, weights) > allowed:
            step, change = step / 2, change / 2
        coefficients, scores = coefficients + step, scores + change
    return coefficients


def _root_of_inverse(matrix: Floats) -> Floats:
    """A triangle T for which T'T is the inverse. It overwrites the positive definite `matrix`."""
    factor = cholesky(matrix.T, lower=True, overwrite_a=True, check_finite=False)
    return np.asarray(lapack.dtrtri(factor, lower=True, overwrite_c=True)[0])


def _deviance(scores: Floats, target: Floats, weights: Floats) -> float:
    return float(2 * weights @ (np.logaddexp(0, scores) - target * scores))
