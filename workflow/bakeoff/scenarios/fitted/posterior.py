"""Draws of the effects that a file leaves plausible, by Gibbs sampling.

An effect is a constant plus a few features, as it stands or times the outcome's own scale. The
features' size is drawn too, and may be zero. So effects vary as far as the rows allow, not as far
as noise would make a fitted model's vary.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from bakeoff.core.rows import Floats
from bakeoff.scenarios.fitted.features import FAMILIES, Features

N_FEATURES = 12
TAPERS = (0.4, 0.7, 0.95)
"""Each feature's size over that of the one before: from one that dominates to many alike."""
DECAY = 0.8
"""How much less likely effects are to vary twice as far."""
SHARED = 0.5
"""The correlation between two offers' coefficients."""
WARM_UP, THINNING, DRAWS_PER_FAMILY = 60, 4, 40
CHUNK = 4096


@dataclass(frozen=True)
class Draw:
    family: str
    scale: int
    features: NDArray[np.intp]
    coefficients: Floats
    """A row for the constant, then one for each feature. A column for each offer."""

    def effect(self, features: Features, scales: Floats) -> Floats:
        """Rows by offers."""
        found = np.tile(self.coefficients[0], (scales.shape[1], 1))
        for feature, own in zip(self.features, self.coefficients[1:], strict=True):
            found += np.outer(features.one(feature), own)
        return np.asarray(found * scales[self.scale][:, None])


@dataclass(frozen=True)
class Sums:
    """All that the rows say of the features. The first axis is the scale.

    The offers are rotated so that their priors and their evidence are both independent.
    """

    rotation: Floats
    information: Floats
    """What multiplies `gram` for each rotated offer."""
    gram: Floats
    moments: Floats

    @classmethod
    def of(cls, features: Features, scales: Floats, treatment: Floats, outcome: Floats) -> Sums:
        """`outcome` is the effects times `treatment`, plus noise with a variance of 1."""
        between, weights = treatment.T @ treatment, np.square(treatment).sum(axis=1)
        root = np.linalg.cholesky(SHARED + (1 - SHARED) * np.eye(len(between)))
        information, axes = np.linalg.eigh(root.T @ between @ root / between.trace())
        # With several offers, the sums take each row's arm to be a fair draw of them all.
        pull, sums = treatment * outcome[:, None] @ root @ axes, []
        for scale in scales:
            gram, moments = 0.0, 0.0
            for start in range(0, len(outcome), CHUNK):
                rows = slice(start, start + CHUNK)
                values = features.all(rows) * scale[rows]
                moments += values @ pull[rows]
                values *= np.sqrt(weights[rows])
                gram += values @ values.T
            sums.append((gram, moments))
        return cls(root @ axes, information, *map(np.array, zip(*sums, strict=True)))


def draws(
    features: Features, sums: Sums, largest: float, none: float, rng: np.random.Generator
) -> list[Draw]:
    """The families take turns. Before the rows are seen, `none` is the chance of no features."""
    # A size below the average effect's error might as well be zero.
    error = float(sums.gram[0, 0, 0] * sums.information.mean()) ** -0.5
    steps = np.arange(0, np.log2(max(largest / error, 16)), 0.5)
    sizes = np.append(0, error * 2**steps)
    prior = np.append(none, (1 - none) * DECAY**steps / np.sum(DECAY**steps))
    chains = [
        islice(_chain(family, chances, sums, sizes, prior, rng), WARM_UP, None, THINNING)
        for family, chances in zip(FAMILIES, features.chances, strict=True)
    ]
    return [next(chain) for _ in range(DRAWS_PER_FAMILY) for chain in chains]


def _chain(
    family: str,
    chances: Floats,
    sums: Sums,
    sizes: Floats,
    prior: Floats,
    rng: np.random.Generator,
) -> Iterator[Draw]:
    # The constant has a flat prior, so the features are centred and it is drawn last.
    totals, information = sums.gram[:, 0, 0], sums.information
    centres = sums.gram[:, 0, 1:] / totals[:, None]
    grams = sums.gram[:, 1:, 1:] - centres[:, :, None] * sums.gram[:, None, 0, 1:]
    moments = sums.moments[:, 1:] - centres[:, :, None] * sums.moments[:, None, 0]
    constants = sums.moments[:, 0] / np.outer(totals, information)
    of_constant = (constants * sums.moments[:, 0] - np.log(totals)[:, None]).sum(axis=1) / 2
    tapers = np.power.outer(TAPERS, np.arange(N_FEATURES))
    tapers /= np.linalg.norm(tapers, axis=1, keepdims=True)

    chosen, log_chances = np.zeros(N_FEATURES, np.intp), np.log(chances)
    scale, spreads = 0, sizes[-1] * tapers[1]
    betas = np.zeros((N_FEATURES, len(information)))
    while True:
        # Each feature in turn, given the others.
        gram = grams[scale]
        for slot, spread in enumerate(spreads):
            betas[slot] = 0
            pull = moments[scale] - gram[chosen].T @ betas * information
            left, evidence = _shrunk(spread**2, np.outer(gram.diagonal(), information), pull)
            chosen[slot] = at = _pick(log_chances + evidence.sum(axis=1), rng)
            betas[slot] = rng.normal(left[at] * pull[at], np.sqrt(left[at]))

        # Then the scale, the taper, the size and the coefficients, given the features.
        blocks = grams[:, chosen[:, None], chosen][:, None] * tapers[:, None] * tapers[..., None]
        values, axes = np.linalg.eigh(blocks)
        pulls = axes.mT @ (moments[:, None, chosen] * tapers[..., None])
        squares = np.square(sizes).reshape(-1, 1, 1, 1, 1)
        left, evidence = _shrunk(squares, values[..., None] * information, pulls)
        odds = evidence.sum(axis=(3, 4)) + of_constant[:, None] + np.log(prior)[:, None, None]
        size, scale, taper = map(int, np.unravel_index(_pick(odds, rng), odds.shape))
        own, spreads = left[size, scale, taper], sizes[size] * tapers[taper]
        on_axes = rng.normal(own * pulls[scale, taper], np.sqrt(own))
        betas = tapers[taper][:, None] * (axes[scale, taper] @ on_axes)

        constant = constants[scale] - centres[scale, chosen] @ betas
        constant = rng.normal(constant, (totals[scale] * information) ** -0.5)
        used = N_FEATURES if size else 0
        coefficients = np.vstack([constant, betas[:used]]) @ sums.rotation.T
        yield Draw(family, scale, chosen[:used].copy(), coefficients)


def _shrunk(prior: Floats | float, information: Floats, pull: Floats) -> tuple[Floats, Floats]:
    """A coefficient's posterior variance, and the log of its Bayes factor against zero."""
    gained = prior * information.clip(0)
    left = prior / (1 + gained)
    return left, (left * np.square(pull) - np.log1p(gained)) / 2


def _pick(log_odds: Floats, rng: np.random.Generator) -> int:
    return int(np.argmax(log_odds + rng.gumbel(size=log_odds.shape)))
