"""Bayesian regression as a sum of a few patterns, each of unknown kind and size.

This is the sum of single effects of Wang, Sarkar, Carbonetto and Stephens (2020). Here a pattern
may span several columns, and its size is averaged over, not estimated. So weak evidence gives small
coefficients, never exactly zero, and strong evidence leaves them unshrunk.

With several offers, each has its own coefficients, and a pattern may belong to one or to all.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bakeoff.core.rows import Floats

SWEEPS = 4


@dataclass(frozen=True)
class Pattern:
    """One way in which the effect may vary."""

    columns: NDArray[np.intp]
    spreads: Floats
    """The prior SD of each column's coefficient, when the pattern's size is 1."""
    chance: float


@dataclass(frozen=True)
class Loadings:
    """The ways in which a pattern may be shared."""

    values: Floats
    """A row for each way: how strongly each offer has the pattern."""
    chances: Floats


ONE_OFFER = Loadings(np.ones((1, 1)), np.ones(1))


@dataclass(frozen=True)
class Sizes:
    """The prior for how many patterns there are, and how large."""

    n_patterns: int
    values: Floats
    chances: Floats


@dataclass(frozen=True)
class Posterior:
    """Arrays hold the first offer's columns, then the next one's."""

    means: Floats
    variances: Floats
    log_evidence: float


def regress(
    gram: Floats,
    moments: Floats,
    patterns: Sequence[Pattern],
    sizes: Sizes,
    loadings: Loadings = ONE_OFFER,
) -> Posterior:
    """From sums over rows whose noise has a variance of 1. Each offer's column 0 is flat."""
    flat = slice(None, None, len(gram) // loadings.values.shape[1])
    covariance = np.linalg.inv(gram[flat, flat])
    centres, levels = covariance @ gram[flat], covariance @ moments[flat]
    means, variances, evidence = np.zeros(len(gram)), np.zeros(len(gram)), 0.0
    if patterns:
        centred = gram - centres.T @ gram[flat], moments - moments[flat] @ centres
        means, variances, evidence = _sum_of_patterns(*centred, patterns, sizes, loadings)
    means[flat], variances[flat] = levels - centres @ means, covariance.diagonal()
    evidence += (moments[flat] @ levels + np.linalg.slogdet(covariance)[1]) / 2
    return Posterior(means, variances, evidence)


def _sum_of_patterns(
    gram: Floats, moments: Floats, patterns: Sequence[Pattern], sizes: Sizes, loadings: Loadings
) -> tuple[Floats, Floats, float]:
    """Each pattern in turn is fitted to what the others leave. The evidence is a lower bound."""
    ways, (n_ways, n_offers) = loadings.values, loadings.values.shape
    blocks = gram.reshape(2 * (n_offers, len(gram) // n_offers))
    found = [_principal_axes(np.einsum("j,jpkq,k->pq", w, blocks, w), patterns) for w in ways]
    axes, information = np.array([own for own, _ in found]), np.ravel([own for _, own in found])
    widths = n_ways * [len(pattern.columns) for pattern in patterns]
    starts, owner = np.cumsum([0, *widths[:-1]]), np.repeat(np.arange(len(widths)), widths)
    chances = np.outer(loadings.chances, [pattern.chance for pattern in patterns])
    # These tables have a row for each size.
    prior = np.square(sizes.values)[:, None]
    left = prior / (1 + prior * information)
    log_prior = np.log(np.outer(sizes.chances, chances))
    log_prior -= np.add.reduceat(np.log1p(prior * information), starts, axis=1) / 2

    means, explained = np.zeros((2, sizes.n_patterns, len(gram)))
    variances, evidence = np.zeros(len(information)), 0.0
    for step in range(-SWEEPS * sizes.n_patterns, 0):
        own = step % sizes.n_patterns
        unexplained = moments - explained.sum(axis=0) + explained[own]
        pull = np.matvec(axes, ways @ unexplained.reshape(n_offers, -1)).ravel()
        log_odds = log_prior + np.add.reduceat(left * pull**2, starts, axis=1) / 2
        odds = np.exp(log_odds - (top := log_odds.max()))
        weighted = (odds / (total := odds.sum()))[:, owner] * left
        shrunk = weighted.sum(axis=0)
        means[own] = (ways.T @ np.vecmat((shrunk * pull).reshape(n_ways, -1), axes)).ravel()
        explained[own] = gram @ means[own]
        if step >= -sizes.n_patterns:
            variances += shrunk + pull**2 * ((weighted * left).sum(axis=0) - shrunk**2)
            evidence += top + np.log(total) - (unexplained - explained[own] / 2) @ means[own]
    mean = means.sum(axis=0)
    evidence += float((moments - explained.sum(axis=0) / 2) @ mean)
    by_way = np.vecmat(np.maximum(variances, 0).reshape(n_ways, -1), np.square(axes))
    return mean, (np.square(ways).T @ by_way).ravel(), float(evidence)


def _principal_axes(gram: Floats, patterns: Sequence[Pattern]) -> tuple[Floats, Floats]:
    """Within each pattern, directions with independent posteriors, and the information on each."""
    ends = np.cumsum([len(pattern.columns) for pattern in patterns])
    axes, information = np.zeros((ends[-1], len(gram))), np.empty(ends[-1])
    for width in {len(pattern.columns) for pattern in patterns}:
        alike = [at for at, pattern in enumerate(patterns) if len(pattern.columns) == width]
        columns = np.array([patterns[at].columns for at in alike])[:, None]
        spreads = np.array([patterns[at].spreads for at in alike])[:, None]
        places = ends[alike, None] + np.arange(-width, 0)
        information[places], vectors = np.linalg.eigh(
            gram[columns.mT, columns] * spreads * spreads.mT
        )
        axes[places[..., None], columns] = vectors.mT * spreads
    return axes, information.clip(0)
