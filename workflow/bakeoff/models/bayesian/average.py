"""The posterior mean of each row's effect, and its variance.

The effect is a constant plus a few patterns, either as it stands or times the outcome's own scale,
as when an offer lifts every customer's spend by a tenth. The rows' evidence weighs the two.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
lazy import pandas as pd

from bakeoff.core.by_offer import over_offers
from bakeoff.core.mean import cluster_totals
from bakeoff.core.rows import Floats, Mask, Rows, weights_of
from bakeoff.models.bayesian.noise import Residuals
from bakeoff.models.bayesian.patterns import LEVEL, patterns_of
from bakeoff.models.bayesian.single_effects import ONE_OFFER, Loadings, Posterior, Sizes, regress
from bakeoff.models.precision import weighted_sum
from bakeoff.models.regularised.basis import MAX_WIDTH, ColumnGroup, expand, products

# For the first part of the residuals, and the second: how many patterns, and the chance of each.
PATTERNS = (6, 0.5), (2, 0.25)
DECAY = 0.7
"""How much less likely a pattern of twice the size is."""
SHARED = 0.6
"""The chance that a pattern belongs to all of several offers."""
CHUNK = 4096  # rows that stay in the processor's cache
LEAST_SCALE = 0.05
REACH = 3


@dataclass(frozen=True)
class Scale:
    """What an effect may be in proportion to. Its mean over the training rows is 1."""

    binary: bool
    mean: float
    """Of `_raw`. 0 if the outcome has no natural zero."""

    @classmethod
    def of(cls, level: Floats, binary: bool) -> Scale:
        has_zero = np.mean(level > 0) > 0.9
        return cls(binary, float(cls(binary, 1)._raw(level).mean()) if has_zero else 0.0)

    def _raw(self, level: Floats) -> Floats:
        return level * (1 - level) if self.binary else level.clip(0)

    def __call__(self, level: Floats) -> Floats:
        """A row for each way in which the effect may scale."""
        found = [np.ones(len(level))]
        if self.mean:
            found.append((self._raw(level) / self.mean + LEAST_SCALE) / (1 + LEAST_SCALE))
        return np.array(found)


@dataclass(frozen=True)
class Average:
    """Arrays are indexed by the part of the residuals, the scale and the basis column."""

    terms: list[ColumnGroup]
    scale: Scale
    chances: Floats
    means: Floats
    variances: Floats

    def mean(self, table: pd.DataFrame) -> Floats:
        """`table` has the covariates and `LEVEL`."""
        coefficients = (self.chances * self.means).sum(axis=0)
        return np.asarray(self._scaled(coefficients, table).sum(axis=0))

    def variance(self, table: pd.DataFrame) -> Floats:
        """The covariances of the coefficients are left out."""
        own = (self.chances * self.variances).sum(axis=0)
        within = np.repeat(own[:, :1], len(table), axis=1)
        for term, block in zip(self.terms, self._by_term(own), strict=True):
            within += weighted_sum(block.T[..., None], np.square(term.evaluate(table)))
        found = (within * np.square(self.scale(table[LEVEL].to_numpy()))).sum(axis=0)
        for chances, means in zip(self.chances, self.means, strict=True):
            each = self._scaled(means, table)
            found += (chances * np.square(each - (chances * each).sum(axis=0))).sum(axis=0)
        return np.asarray(found)

    def _scaled(self, coefficients: Floats, table: pd.DataFrame) -> Floats:
        found = np.repeat(coefficients[:, :1], len(table), axis=1)
        for term, block in zip(self.terms, self._by_term(coefficients), strict=True):
            found += term.evaluate(table, block @ term.table)
        return found * self.scale(table[LEVEL].to_numpy())

    def _by_term(self, coefficients: Floats) -> list[Floats]:
        ends = np.cumsum([1, *(len(term.table) for term in self.terms)])
        return np.split(coefficients, ends, axis=1)[1:-1]


def fit_averages(
    rows: Rows, treatment: Floats, parts: Sequence[Residuals], scale: Scale, folds: Sequence[Mask]
) -> tuple[list[Average], Floats]:
    """Each offer's fit on all rows, and a table of each row's effects without its fold.

    The covariates include `LEVEL`. `treatment` is rows by offers: getting it, less the chance.
    """
    table, level = rows.covariates, rows.covariates[LEVEL].to_numpy()
    n_offers, any_offer = treatment.shape[1], over_offers(treatment)
    pull = (weights_of(rows) * treatment.T * parts[0].outcome / parts[0].variance).T
    # The work grows as the square of all the offers' columns.
    terms, basis = expand(_without_extremes(table), pull, int(MAX_WIDTH / n_offers**0.5))
    pulls = [*pull.T, over_offers(pull)] if n_offers > 1 else pull.T
    if pairs := products(terms, basis[1:], [own - own.mean() for own in pulls]):
        terms, basis = terms + pairs, np.vstack([basis, *(pair.evaluate(table) for pair in pairs)])
    patterns = patterns_of(terms, basis, level, table.shape[1] - 1)
    blocks, scales = [basis.compress(fold, axis=1) for fold in folds], scale(level)
    roots = [np.sqrt(precision_of(rows, any_offer, part)) for part in parts]
    weighted = roots[0] * treatment.T
    covariance = np.linalg.inv(weighted @ weighted.T)
    loadings = _loadings(covariance @ weighted @ (roots[0] * parts[0].outcome))

    def posteriors(factors: Floats, target: Floats, sizes: Sizes) -> list[Posterior]:
        """On all rows, and then without each fold."""
        sums = [_sums(b, factors[:, f], target[f]) for b, f in zip(blocks, folds, strict=True)]
        gram, moments = (np.sum(each, axis=0) for each in zip(*sums, strict=True))
        fit = partial(regress, patterns=patterns, sizes=sizes, loadings=loadings)
        return [fit(gram, moments), *(fit(gram - own, moments - part) for own, part in sums)]

    found, error = [], float(covariance.diagonal().mean() ** 0.5)
    for part, root, (count, chance) in zip(parts, roots, PATTERNS, strict=False):
        sizes = _sizes(error, 3 * float(rows.outcome.std()), count + n_offers - 1, chance)
        target = root * part.outcome
        found.append([posteriors(root * treatment.T * s, target, sizes) for s in scales])
    evidence, means, variances = (
        np.array([[[getattr(fit, name) for fit in fits] for fits in part] for part in found])
        for name in ("log_evidence", "means", "variances")
    )
    chances = np.exp(evidence - np.logaddexp.reduce(evidence, axis=1, keepdims=True))[..., None]

    averages, held_out = [], np.empty(treatment.shape, order="F")
    by_offer = (np.split(each, n_offers, axis=-1) for each in (means, variances))
    for effect, own, spread in zip(held_out.T, *by_offer, strict=True):
        coefficients = (chances * own).sum(axis=0)
        for at, (fold, block) in enumerate(zip(folds, blocks, strict=True), 1):
            effect[fold] = (coefficients[:, at] @ block * scales[:, fold]).sum(axis=0)
        averages.append(Average(terms, scale, chances[:, :, 0], own[:, :, 0], spread[:, :, 0]))
    return averages, held_out


def _sums(basis: Floats, factors: Floats, target: Floats) -> tuple[Floats, Floats]:
    """The sums of products of the basis times each factor: with itself, and with `target`."""
    width = len(factors) * len(basis)
    gram, moments = np.zeros((width, width)), np.zeros(width)
    for start in range(0, len(target), CHUNK):
        rows = slice(start, start + CHUNK)
        own = (factors[:, None, rows] * basis[:, rows]).reshape(width, -1)
        gram += own @ own.T
        moments += own @ target[rows]
    return gram, moments


def _loadings(effects: Floats) -> Loadings:
    """A pattern is one offer's, or all have it alike, or in proportion to their average effects."""
    if len(effects) == 1:
        return ONE_OFFER
    in_proportion = effects / (np.sqrt(np.mean(effects**2)) or 1)
    values = np.vstack([np.eye(len(effects)), np.ones(len(effects)), in_proportion])
    chances = np.append(np.full(len(effects), (1 - SHARED) / len(effects)), [SHARED / 2] * 2)
    return Loadings(values, chances)


def _without_extremes(table: pd.DataFrame) -> pd.DataFrame:
    """A basis is flat beyond the values that it is made from, so no line follows a long tail."""
    clipped = {}
    for name in table.select_dtypes("number"):
        values = table[name]
        middle, reach = values.mean(), REACH * values.std()
        clipped[str(name)] = values.to_numpy().clip(middle - reach, middle + reach)
    return table.assign(**clipped)


def precision_of(rows: Rows, treatment: Floats, part: Residuals) -> Floats:
    """Each row's weight, scaled so that the average effect gets its sandwich error."""
    weights = weights_of(rows) / part.variance
    influence = weights * treatment * part.noise
    noise = max(np.square(cluster_totals(influence, by)).sum() for by in (None, rows.clusters))
    information = weights @ np.square(treatment)
    return np.asarray(weights * information / max(noise, 1e-6 * information))


def _sizes(error: float, largest: float, n_patterns: int, chance: float) -> Sizes:
    """Zero, or doubling from the average effect's error, below which a size might as well be."""
    steps = np.arange(np.log2(max(largest / error, 16)))
    odds = DECAY**steps
    chances = np.append(1 - chance, chance * odds / odds.sum())
    return Sizes(n_patterns, np.append(0, error * 2**steps), chances)
