"""Distributions, each a function of its arguments and of one noise value for each row.

The noise never depends on the arguments. So the cells of a grid share their random numbers, and
an intervention changes a row without redrawing it.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

import numpy as np
lazy from scipy import special, stats

from bakeoff.scenarios.simulated.functions import Function, logit


@dataclass(frozen=True)
class Distribution:
    arguments: tuple[str, ...]
    """Their names, or none if it takes any number of arguments."""
    transform: Function
    """Turns noise into draws: `transform(noise, *arguments)`."""
    mean: Callable[..., Any]
    """Builds the `Expression` for its mean from those for its arguments."""
    constraints: dict[str, Function] = field(default_factory=dict)
    """Each constraint on the arguments, in words and as a test."""
    scipy: Callable[..., tuple[Any, ...]] | None = None
    """Its name and arguments in scipy.stats, for densities and cumulative probabilities."""
    chances: Callable[..., list[Any]] | None = None
    """The probabilities of 0, 1, 2, ..., if it has only those few values."""
    normal_noise: bool = False
    """The noise is standard normal, rather than uniform on (0, 1)."""
    discrete: bool = False

    def statistic(self, method: str, value: Any, *arguments: Any) -> Any:
        assert self.scipy is not None
        name, *shape = self.scipy(*arguments)
        return getattr(getattr(stats, name), method)(value, *shape)


def _count_quantile(noise: Any, mean: Any, sd: Any, cdf: Function, *arguments: Any) -> Any:
    """The least count whose `cdf` reaches the noise, searched for from a normal guess.

    scipy.stats has `ppf`, but is slow to import, and its Poisson takes over twice as long.
    """
    guess = np.maximum(np.round(mean + sd * special.ndtri(np.maximum(noise, 1e-300))), 0)
    shape = np.shape(guess)
    count = guess.ravel()
    noise, *given = (np.broadcast_to(a, shape).ravel() for a in (noise, *arguments))
    for step, offset, wrong in ((1, 0, np.less), (-1, -1, np.greater_equal)):
        active = np.flatnonzero(count < 2**52)
        while len(active := active[count[active] + offset >= 0]):
            reached = cdf(count[active] + offset, *(a[active] for a in given))
            active = active[wrong(reached, noise[active])]
            count[active] += step
    return count.reshape(shape)


def _poisson(noise: Any, rate: Any) -> Any:
    if not np.max(rate) <= 30:
        return _count_quantile(noise, rate, np.sqrt(rate), special.pdtr, rate)
    # For small rates, adding up the chances one by one is ten times faster.
    chance = reached = np.exp(-rate)
    count = np.zeros(np.broadcast(noise, rate).shape, np.uint8)
    for value in range(1, 100):
        if not (further := noise > reached).any():
            break
        count += further
        chance = chance * (rate / value)
        reached = reached + chance
    return count.astype(np.float64)


def _binomial(noise: Any, n: Any, p: Any) -> Any:
    def cdf(k: Any, n: Any, p: Any) -> Any:
        return np.where(k >= n, 1, special.betaincc(k + 1, np.maximum(n - k, 1), p))

    return _count_quantile(noise, n * p, np.sqrt(n * p * (1 - p)), cdf, n, p)


def _categorical(noise: Any, *chances: Any) -> Any:
    return sum(1.0 * (noise >= edge) for edge in accumulate(chances[:-1]))


def _is_probability(p: Any) -> Any:
    # The slack forgives rounding, as in 0.1 + 0.2 + 0.7.
    return (p >= -1e-12) & (p <= 1 + 1e-12)


DISTRIBUTIONS = {
    "normal": Distribution(
        ("mean", "sd"),
        lambda noise, mean, sd: mean + sd * noise,
        lambda mean, sd: mean,
        {"sd must not be negative": lambda mean, sd: sd >= 0},
        lambda mean, sd: ("norm", mean, sd),
        normal_noise=True,
    ),
    "uniform": Distribution(
        ("low", "high"),
        lambda noise, low, high: low + (high - low) * noise,
        lambda low, high: (low + high) / 2,
        {"low must not be above high": lambda low, high: low <= high},
        lambda low, high: ("uniform", low, high - low),
    ),
    "bernoulli": Distribution(
        ("p",),
        lambda noise, p: 1.0 * (noise < p),
        lambda p: p,
        {"p must be between 0 and 1 (expit or clip can keep it there)": _is_probability},
        chances=lambda p: [1 - p, p],
        discrete=True,
    ),
    "categorical": Distribution(
        (),
        _categorical,
        lambda *chances: sum(value * chance for value, chance in enumerate(chances)),
        {
            "the probabilities must be between 0 and 1, and add up to 1": lambda *chances: (
                (abs(sum(chances) - 1) < 1e-6) & (sum(abs(p) - p for p in chances) < 1e-12)
            )
        },
        chances=lambda *chances: list(chances),
        discrete=True,
    ),
    "binomial": Distribution(
        ("n", "p"),
        _binomial,
        lambda n, p: n * p,
        {
            "n must be a whole number, 0 or more": lambda n, p: (n >= 0) & (n % 1 == 0),
            "p must be between 0 and 1": lambda n, p: (p >= 0) & (p <= 1),
        },
        lambda n, p: ("binom", n, p),
        discrete=True,
    ),
    "poisson": Distribution(
        ("rate",),
        _poisson,
        lambda rate: rate,
        {"rate must not be negative": lambda rate: rate >= 0},
        lambda rate: ("poisson", rate),
        discrete=True,
    ),
    "exponential": Distribution(
        ("rate",),
        lambda noise, rate: -np.log1p(-noise) / rate,
        lambda rate: 1 / rate,
        {"rate must be positive": lambda rate: rate > 0},
        lambda rate: ("expon", 0, 1 / rate),
    ),
    "lognormal": Distribution(
        ("meanlog", "sdlog"),
        lambda noise, meanlog, sdlog: np.exp(meanlog + sdlog * noise),
        lambda meanlog, sdlog: (meanlog + sdlog * sdlog / 2).exp(),
        {"sdlog must not be negative": lambda meanlog, sdlog: sdlog >= 0},
        lambda meanlog, sdlog: ("lognorm", sdlog, 0, np.exp(meanlog)),
        normal_noise=True,
    ),
    "gamma": Distribution(
        ("shape", "rate"),
        lambda noise, shape, rate: special.gammaincinv(shape, noise) / rate,
        lambda shape, rate: shape / rate,
        {"shape and rate must be positive": lambda shape, rate: (shape > 0) & (rate > 0)},
        lambda shape, rate: ("gamma", shape, 0, 1 / rate),
    ),
    "beta": Distribution(
        ("a", "b"),
        lambda noise, a, b: special.betaincinv(a, b, noise),
        lambda a, b: a / (a + b),
        {"a and b must be positive": lambda a, b: (a > 0) & (b > 0)},
        lambda a, b: ("beta", a, b),
    ),
    "student_t": Distribution(
        ("df", "location", "scale"),
        lambda noise, df, location, scale: location + scale * special.stdtrit(df, noise),
        lambda df, location, scale: location,
        {
            "df must be above 1, or there is no mean": lambda df, location, scale: df > 1,
            "scale must not be negative": lambda df, location, scale: scale >= 0,
        },
        lambda df, location, scale: ("t", df, location, scale),
    ),
    "logistic": Distribution(
        ("location", "scale"),
        lambda noise, location, scale: location + scale * logit(noise),
        lambda location, scale: location,
        {"scale must not be negative": lambda location, scale: scale >= 0},
        lambda location, scale: ("logistic", location, scale),
    ),
}
