"""False claims and coverage on simulated campaigns

Each campaign has 2,000 rows and goes through the nuisance model and the selection of a real file,
with two linear candidates and a small LightGBM. The 95% interval should cover the population value
of the policy that `bakeoff decide` would apply. A sure "treat no one" is not counted. The last
column is the same for the best targeted policy, recommended or not.
"""

import os
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
import pandas as pd
from selecting import recommendation

from bakeoff.core.crossfit import Folds, fold_labels
from bakeoff.core.design import Sample
from bakeoff.core.rows import Rows
from bakeoff.models.lightgbm.model import LightGBM
from bakeoff.models.regression.linear import Linear
from bakeoff.policy.decision import Decision

ROWS, POPULATION, FOLDS = 2_000, 50_000, 5
MODELS = {
    "constant": Linear(formula="z + a + b + c"),
    "linear": Linear(formula="z * (a + b + c)"),
    "trees": LightGBM(n_estimators=15, num_leaves=8, learning_rate=0.3),
}


@dataclass(frozen=True)
class World:
    effect: Callable[[pd.DataFrame], np.ndarray]
    decision: Decision
    skewed: bool = False
    confounded: bool = False


WORLDS = {
    "constant effect that just covers its cost": World(
        lambda x: np.full(len(x), 0.3), Decision(cost=0.3)
    ),
    "constant effect, skewed outcome, budget 0.4": World(
        lambda x: np.full(len(x), 0.5), Decision(cost=0.2, budget=0.4), skewed=True
    ),
    "strong heterogeneity, confounded": World(
        lambda x: (0.1 + 0.5 * x["a"] + 0.4 * (x["b"] > 0)).to_numpy(),
        Decision(cost=0.2),
        confounded=True,
    ),
}


def covariates(n, rng):
    return pd.DataFrame(rng.normal(size=(n, 3)), columns=["a", "b", "c"])


def draw(world, rng):
    x = covariates(ROWS, rng)
    chance = 1 / (1 + np.exp(-0.6 * x["c"].to_numpy())) if world.confounded else 0.5
    z = (rng.random(ROWS) < chance).astype(np.int8)
    noise = rng.lognormal(size=ROWS) if world.skewed else rng.normal(size=ROWS)
    y = (x["c"] + np.sin(x["a"])).to_numpy() + z * world.effect(x) + noise
    known = None if world.confounded else np.full((ROWS, 2), 0.5)
    return Rows(x, y, treatment=z, treatment_name="z", chances=known)


def campaign(name, seed):
    world = WORLDS[name]
    rng = np.random.default_rng([seed, list(WORLDS).index(name)])
    rows, decision = draw(world, rng), world.decision
    folds = Folds(fold_labels(rows, FOLDS, rng), tuple(range(FOLDS)))
    advice, fits = recommendation(Sample(rows, folds), MODELS, decision, seed)

    population = covariates(POPULATION, rng)
    gain = decision.net_gain(world.effect(population))
    fit = fits[advice.model]
    targeted = np.mean(decision.policy(fit.predict(population).effect) * gain)
    truth = decision.budget * gain.mean() * (advice.action == "everyone")
    truth = targeted if advice.targets else truth
    value, of_targeting = advice.policy.value, advice.targeted.value
    return {
        "claimed": advice.action == "target",
        # A sure "treat no one" is worth exactly 0, which would be a free success.
        "covered": value.lower <= truth <= value.upper if value.se else np.nan,
        "targeted_covered": of_targeting.lower <= targeted <= of_targeting.upper,
    }


def main(campaigns=200, processes=None):
    print(
        "| world | campaigns | targeting claimed | recommended value covered | targeted covered |"
    )
    print("|---|---|---|---|---|")
    with ProcessPoolExecutor(processes) as pool:
        for name in WORLDS:
            found = pd.DataFrame(pool.map(partial(campaign, name), range(1, campaigns + 1)))
            covered = found["covered"].dropna().astype(float)
            print(
                f"| {name} | {campaigns} | {found['claimed'].mean():.1%} "
                f"| {covered.mean():.1%} of {len(covered)} "
                f"| {found['targeted_covered'].mean():.1%} |",
                flush=True,
            )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
