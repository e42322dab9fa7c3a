"""Small statistical tools, each with its Monte Carlo error."""

import math
from functools import lru_cache

import numpy as np
from scipy import special

from bakeoff.core.mean import Z95, Mean
from bakeoff.core.rows import Floats

NAN = float("nan")


def finite(value: float) -> float:
    return value if math.isfinite(value) else NAN


def mean(values: Floats) -> float:
    return float(values.sum()) / len(values) if len(values) else NAN


def sd(values: Floats) -> float:
    # Several times quicker than `std` on short arrays, and a big grid makes 100,000 calls.
    squares = (values - mean(values)) ** 2
    return math.sqrt(squares.sum() / (len(values) - 1)) if len(values) > 1 else NAN


def standard_error(values: Floats) -> float:
    return Mean.of(values).se


def sd_error(values: Floats) -> float:
    """By the delta method, so that it holds for skewed metrics too."""
    spread = sd(values)
    if not spread > 0:
        return spread
    return spread * standard_error(((values - values.mean()) / spread) ** 2) / 2


def quantile(values: Floats, share: float) -> tuple[float, float]:
    """A quantile, and half the span of the quantiles one binomial error either side of it."""
    if len(values) < 2:
        return mean(values), NAN
    step = math.sqrt(share * (1 - share) / len(values))
    places = np.array([share - step, share, share + step]) * (len(values) - 1)
    low, point, high = np.interp(places, np.arange(len(values)), np.sort(values))
    return float(point), float(high - low) / 2


@lru_cache(maxsize=64)
def critical_t(df: float) -> float:
    """For a 95% interval."""
    return float(special.stdtrit(df, 0.975))


def p_value(t: float, df: float) -> float:
    """Two-sided."""
    return float(2 * special.stdtr(df, -abs(t)))


def wilson_interval(share: float, n: int) -> tuple[float, float]:
    pull = Z95**2 / n
    reach = math.sqrt(pull * share * (1 - share) + pull**2 / 4)
    low, high = ((share + pull / 2 + side * reach) / (1 + pull) for side in (-1, 1))
    return max(0.0, min(low, share)), min(1.0, max(high, share))


def hochberg(p_values: list[float]) -> list[float]:
    """Step-up adjusted p-values. None exceeds the largest raw one; NaN counts as 1."""
    raw = np.nan_to_num(np.asarray(p_values, np.float64), nan=1.0)
    order = np.argsort(-raw, kind="stable")
    adjusted = np.empty(len(raw))
    adjusted[order] = np.minimum.accumulate(raw[order] * np.arange(1, len(raw) + 1))
    return [float(p) for p in adjusted]
