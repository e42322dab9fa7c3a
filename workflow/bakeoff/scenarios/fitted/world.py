"""What is learnt from a file, and the rows that a seed draws from it."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
lazy from scipy.special import ndtr

from bakeoff.core.by_offer import squeezed
from bakeoff.core.crossfit import Folds
from bakeoff.core.design import Known, Population, Sample
from bakeoff.core.rows import Arms, Clusters, Floats, Rows, weights_of
from bakeoff.randomness import stream
from bakeoff.scenarios.fitted.features import Features
from bakeoff.scenarios.fitted.outcomes import Index, Outcomes
from bakeoff.scenarios.fitted.posterior import Draw

TEST_SHARE = 0.25


@dataclass(frozen=True)
class World:
    """Arrays have an entry for each row of the file."""

    levels: Floats
    """The expected outcome over all arms, by each learner that fits the file well."""
    chances: Floats
    features: Features
    scales: Floats
    parts: list[list[Draw]]
    """An effect is a sum of one draw from each. The first acts on whether the outcome is zero."""
    outcomes: Outcomes
    arm_correlation: float = 0.0
    luck_correlation: float = 0.0
    """These two are within a cluster, on a normal scale."""

    @property
    def n_draws(self) -> int:
        return len(self.parts[0])

    def effects(self, seed: int) -> list[Floats]:
        """Each part's, as rows by offers."""
        drawn = (part[(seed - 1) % self.n_draws] for part in self.parts)
        return [draw.effect(self.features, self.scales) for draw in drawn]

    def expected(self, file: Rows, seed: int, heterogeneity: float) -> tuple[Floats, Floats]:
        """Rows by arms: the expected outcome, and the same with the first part's effects alone."""
        parts = []
        for effect in self.effects(seed):
            mean = np.average(effect, axis=0, weights=file.weights)
            parts.append(np.pad(mean + heterogeneity * (effect - mean), ((0, 0), (1, 0))))
        effect, (low, high) = np.sum(parts, axis=0), self.outcomes.bounds
        level = self.levels[stream(seed, "world").integers(len(self.levels))]
        control = level - (self.chances * effect).sum(axis=1)
        # Near a bound it is the control's mean that gives way, so that effects stay as drawn.
        control = control.clip(low - effect.min(axis=1), high - effect.max(axis=1))[:, None]
        return (control + effect).clip(low, high), (control + parts[0]).clip(low, high)

    def redrawn(
        self, file: Rows, at: Index, clusters: Clusters, means: tuple[Floats, Floats], seed: int
    ) -> Rows:
        """The file's rows `at`, with new arms and outcomes."""
        rng, (expected, by_first) = stream(seed, "world", f"{len(at)} from {at[0]}"), means
        arm = arms(self.chances[at], luck(clusters, self.arm_correlation, rng))
        own = luck(clusters, self.luck_correlation, rng)
        outcome = self.outcomes.draw(expected[at, arm], own, at, by_first[at, arm], rng)
        kept = None if file.clusters is None else clusters
        return replace(file.take(at), treatment=arm, outcome=outcome, places=None, clusters=kept)

    def sample(self, file: Rows, seed: int, heterogeneity: float, sizes: tuple[int, int]) -> Sample:
        """Training rows, then test rows. No cluster of the file lends its rows to both."""
        units, rng = units_of(file), stream(seed, "world", "rows")
        order = rng.permutation(units.max() + 1)
        n_held_out = max(round(TEST_SHARE * len(order)), 1)
        pools = order[n_held_out:], order[:n_held_out]
        (train, of_train), (test, of_test) = map(
            partial(_repeated, units), pools, sizes, strict=True
        )
        at, clusters = np.append(train, test), np.append(of_train, of_test + of_train[-1] + 1)

        means = self.expected(file, seed, heterogeneity)
        rows = replace(self.redrawn(file, at, clusters, means, seed), origins=units[at])
        effect = means[0][:, 1:] - means[0][:, :1]
        weights = weights_of(file) * np.isin(units, pools[0])
        ate, att = (
            np.average(effect, 0, own) for own in (weights, self.chances[:, 1:] * weights[:, None])
        )
        population = Population(tuple(ate.tolist()), tuple(att.tolist()))
        known = Known(population, at, means[0][test], self.chances[test])
        return Sample(rows, Folds.train_then_test(*sizes), squeezed(effect[test]), known)


def units_of(rows: Rows) -> Clusters:
    """Each row's cluster, numbered from 0 without gaps. A row in none is its own."""
    if rows.clusters is None:
        return np.arange(len(rows))
    return np.unique_inverse(rows.clusters).inverse_indices


def luck(clusters: Clusters, correlation: float, rng: np.random.Generator) -> Floats:
    shared, own = rng.normal(size=clusters.max() + 1)[clusters], rng.normal(size=len(clusters))
    return np.asarray(ndtr(correlation**0.5 * shared + (1 - correlation) ** 0.5 * own))


def arms(chances: Floats, luck: Floats) -> Arms:
    return (luck[:, None] > chances.cumsum(axis=1)[:, :-1]).sum(axis=1, dtype=np.int8)


def _repeated(units: Clusters, pool: Index, n_rows: int) -> tuple[Index, Clusters]:
    """The rows of the pool's clusters, over and over until there are enough, and their clusters."""
    place = np.full(units.max() + 1, len(pool))
    place[pool] = np.arange(len(pool))
    once = np.argsort(place[units], kind="stable")[: np.count_nonzero(place[units] < len(pool))]
    lap, at = np.divmod(np.arange(n_rows), len(once))
    return once[at], place[units[once[at]]] + lap * len(pool)
