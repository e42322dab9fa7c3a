"""Segments' intervals

Each campaign has 2,000 rows, and goes through the nuisance model and the search for segments as a
real file does. An interval should cover the segment's true average effect, taken from 100,000 fresh
rows. The last column is how often the page says that the effect is larger in one group.
"""

import os
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
import pandas as pd
from measuring import print_table
from scipy.special import expit

from bakeoff.core.crossfit import Folds, fold_labels
from bakeoff.core.rows import Rows, two_arm_chances
from bakeoff.execution.stages.replication import for_scores
from bakeoff.models.base import Context
from bakeoff.models.nuisance import Nuisance
from bakeoff.policy.decision import Decision
from bakeoff.policy.rule import follows
from bakeoff.policy.segments import segments

ROWS, POPULATION, FOLDS = 2_000, 100_000, 5


@dataclass(frozen=True)
class World:
    varies: bool = False
    outcome: str = "normal"
    confounded: bool = False
    n_offers: int = 1
    household: int = 1


WORLDS = {
    "equal effects": World(),
    "equal effects, rare and skewed purchases": World(outcome="skewed"),
    "equal effects, households of 5": World(household=5),
    "unequal effects, yes or no, two offers": World(True, "binary", n_offers=2),
    "unequal effects, confounded": World(True, confounded=True),
}


def covariates(n, rng):
    table = pd.DataFrame(rng.normal(size=(n, 3)), columns=["a", "b", "c"])
    table["b"] = table["b"].mask(rng.random(n) < 0.1)
    return table.assign(town=pd.Categorical.from_codes(rng.integers(8, size=n), [*"stuvwxyz"]))


def effects(world, x):
    """Rows by arms."""
    shape = (
        0.2 + 1.0 * (x["a"] > 0.3) + 0.6 * x["town"].isin([*"stu"])
        if world.varies
        else 0 * x["a"] + 1
    )
    scale = 0.15 if world.outcome == "binary" else 0.4
    return scale * np.outer(shape, np.arange(world.n_offers + 1) / world.n_offers)


def draw(world, rng):
    size, n_arms = world.household, world.n_offers + 1
    homes = np.arange(ROWS) // size
    x = covariates(ROWS, rng)
    x["a"] = x["a"].to_numpy()[homes]
    chances = np.full((ROWS, n_arms), 1 / n_arms)
    if world.confounded:
        chances = two_arm_chances(expit(0.6 * x["c"].to_numpy()))
    z = (rng.random(ROWS)[homes, None] > chances.cumsum(axis=1)).sum(axis=1).astype(np.int8)
    effect, level = effects(world, x)[np.arange(ROWS), z], (x["c"] + np.sin(x["a"])).to_numpy()
    y = {
        "normal": level + effect + rng.normal(0, 0.7, ROWS)[homes] + rng.normal(0, 0.7, ROWS),
        "binary": 1.0 * (rng.random(ROWS) < 0.4 * expit(level) + effect),
        "skewed": (rng.random(ROWS) < 0.05) * rng.lognormal(-0.5, 1, ROWS) * (1 + effect) / 0.05,
    }[world.outcome]
    known, clusters = None if world.confounded else chances, homes if size > 1 else None
    names = tuple(map(str, range(n_arms)))
    return Rows(x, y, world.outcome == "binary", z, "z", None, known, None, clusters, names)


def campaign(name, seed):
    world, rng = WORLDS[name], np.random.default_rng([seed, list(WORLDS).index(name)])
    rows = draw(world, rng)
    folds = Folds(fold_labels(rows, FOLDS, rng), tuple(range(FOLDS)))
    nuisance = for_scores(Nuisance(), rows, folds, Context(seed))["predictions"]
    found = segments(rows, nuisance.scores(rows.observed).with_overlap, Decision(), rng)
    population = covariates(POPULATION, rng)
    truth = effects(world, population)[:, 1:]
    covered = [
        mean.lower <= own <= mean.upper
        for group in found.groups
        for mean, own in zip(
            group.effects, truth[follows(group.path, population)].mean(0), strict=True
        )
    ]
    return sum(covered), len(covered), bool(found.responders)


def main(campaigns=400, processes=None):
    table = []
    with ProcessPoolExecutor(processes) as pool:
        for name in WORLDS:
            found = pool.map(partial(campaign, name), range(1, campaigns + 1))
            covered, n, claimed = np.sum(list(found), axis=0)
            table.append(
                [name, campaigns, f"{covered / n:.1%} of {n:,}", f"{claimed / campaigns:.1%}"]
            )
    print_table(["world", "campaigns", "intervals that cover", "difference claimed"], table)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
