"""The shape of an outcome's noise, which says how much each row can tell of the effect."""

from dataclasses import dataclass

import numpy as np
lazy from scipy.optimize import nnls

from bakeoff.core.rows import Floats, Rows

FLOOR = 0.2
"""The share of each row's variance that is the average one, so that no row decides alone."""
OUTLIER = 1 / 8
"""A row is cut back to this many SDs times the root of the rows' number: in the limit, never."""
MANY_ZEROS = 0.3
LARGEST_BODY = 0.85


@dataclass(frozen=True)
class Residuals:
    outcome: Floats
    """The outcome, less what the covariates predict of it."""
    noise: Floats
    """The same, less what the row's arm adds."""
    variance: Floats
    """That of the noise, in rows with a like expected outcome."""


def whole_and_parts(
    rows: Rows, outcome: Floats, noise: Floats, level: Floats, scale: Floats
) -> tuple[Residuals, list[Residuals]]:
    """The residuals, and parts that add up to them, the least noisy first.

    Whether a customer buys is far less noisy than what they spend, and the body of a distribution
    than its tails. The first part is that, in the outcome's units. The second holds the rest, so
    that an effect on amounts or on tails is still learnt, at the pace that its noise allows.
    """
    height = (level - level.min()) / (np.ptp(level) or 1)
    shapes = np.array([np.ones(len(level)), np.sqrt(height), height, height**2, 1 - height, scale])
    least = 1e-12 * rows.outcome.var() or 1.0

    def residuals(outcome: Floats, noise: Floats) -> Residuals:
        variance = _variance(np.square(noise) + least, shapes)
        if rows.binary_outcome:
            return Residuals(outcome, noise, variance)
        bound = np.sqrt(variance * max(len(noise) * OUTLIER**2, 9))
        excess = noise - noise.clip(-bound, bound)
        excess -= excess.mean()
        return Residuals(outcome - excess, noise - excess, variance)

    whole = residuals(outcome, noise)
    if rows.binary_outcome:
        return whole, [whole]
    spread = np.sqrt(whole.variance)
    if MANY_ZEROS < np.mean(rows.outcome == 0) < 1:
        body = body_noise = _buying(rows.outcome, shapes, spread)
    else:
        body_noise = _without_tails(noise / spread) * spread
        body = body_noise + (outcome - noise)
    share = np.sum(np.square(body_noise / spread)) / (np.sum(np.square(noise / spread)) or 1)
    if not 0 < share < LARGEST_BODY:
        return whole, [whole]
    return whole, [residuals(body, body_noise), residuals(outcome - body, noise - body_noise)]


def _variance(squares: Floats, shapes: Floats) -> Floats:
    average, variance = squares.mean(), np.ones(len(squares))
    for _ in range(2):
        weighted = np.vstack([shapes, squares / average]) / variance
        # The same least squares as on all the rows, from their sums of products.
        sizes, vectors = np.linalg.eigh(weighted @ weighted.T)
        root = np.sqrt(sizes.clip(0))[:, None] * vectors.T
        variance = FLOOR + (1 - FLOOR) * nnls(root[:, :-1], root[:, -1])[0] @ shapes
    return np.asarray(average * variance)


def _buying(outcome: Floats, shapes: Floats, spread: Floats) -> Floats:
    """Whether the outcome isn't zero, less the chance of that, times its usual size if so."""
    buys = outcome != 0
    chance = np.linalg.lstsq((shapes / spread).T, buys / spread)[0] @ shapes
    usual = outcome[buys].mean() or 1.0
    relative = np.linalg.lstsq(shapes[:2, buys].T, outcome[buys] / usual)[0] @ shapes[:2]
    return np.asarray((buys - chance) * usual * relative.clip(0.3))


def _without_tails(noise: Floats) -> Floats:
    """The noise's projection on Huber's function of it."""
    middle = np.median(noise)
    reach = 1.5 * np.median(np.abs(noise - middle))
    body = noise.clip(middle - reach, middle + reach)
    body -= body.mean()
    return np.asarray(body * (body @ noise) / (body @ body or 1))
