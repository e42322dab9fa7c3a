"""Coverage on the designs of real campaigns, against DoubleML

Each campaign is written to a file, and takes the path of `bakeoff run`: the reader, five folds, the
nuisance model and the choice among a linear and a LightGBM candidate. The treatment has the same
effect on every row and just covers its cost, so any claim that targeting pays is false. Coverage is
of the true average effect, and width is the median, with DoubleML's as 1. The nuisance model was
not designed on the three shapes of confounding.

DoubleML's IRM gets five folds, small LightGBM models, and whatever Bakeoff is told: the clusters,
the weights and the known chances. Of the later period it gets the test file. Neither is told of
duplicates. With 400 campaigns, a coverage has a Monte Carlo error of 1.1 points.
"""

import os
import sys
import tempfile
import warnings
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import doubleml
import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from measuring import print_table
from scipy.special import expit
from selecting import recommendation

from bakeoff.errors import BakeoffError
from bakeoff.models.lightgbm.model import LightGBM
from bakeoff.models.regression.linear import Linear
from bakeoff.policy.decision import Decision
from bakeoff.scenarios.file.scenario import File

COVARIATES = ["a", "b", "c", "d"]
MODELS = {
    "linear": Linear(formula="z * (a + b + c + d)", family="gaussian"),
    "trees": LightGBM(n_estimators=10, num_leaves=16, learning_rate=0.4),
}
RANDOMISED = {"randomised": True}


@dataclass(frozen=True)
class Campaign:
    past: pd.DataFrame
    keys: dict
    effect: float = 0.3
    later: pd.DataFrame | None = None


def people(n, rng):
    return pd.DataFrame(rng.normal(size=(n, 4)), columns=COVARIATES)


def treated(rows, chance, rng, level=0, noise=1):
    z = (rng.random(len(rows)) < chance).astype(int)
    return responding(rows.assign(z=z), level + noise * rng.normal(size=len(rows)))


def responding(rows, rest):
    return rows.assign(y=rows["a"] + np.sin(rows["b"]) + 0.3 * rows["z"] + rest)


def clustered(n_stores, rng):
    """Stores of unequal size, each in one arm, with a level and a covariate of their own."""
    sizes = rng.lognormal(0, 0.5, n_stores)
    store = rng.choice(n_stores, 2_000, p=sizes / sizes.sum())
    rows = people(2_000, rng).assign(store=store, d=rng.normal(size=n_stores)[store])
    rows["z"] = (rng.permutation(n_stores) % 2)[store]
    noise = 0.5 * rng.normal(size=n_stores)[store] + rng.normal(size=2_000)
    return Campaign(responding(rows, noise), RANDOMISED | {"cluster": "store"})


def weighted(rng):
    """Those who respond more, for a reason not in the file, are sampled four times as often."""
    rows, keen = people(2_000, rng), rng.random(2_000) < 0.5
    rows = treated(rows.assign(w=np.where(keen, 1, 4) * rng.lognormal(0, 0.4, 2_000)), 0.5, rng)
    rows["y"] += rows["z"] * np.where(keen, 0.8, -0.2)
    return Campaign(rows, RANDOMISED | {"weight": "w"})


def adaptive(rng):
    """The chance of treatment rises over the weeks, which are no covariate, as does the outcome."""
    week = rng.integers(0, 10, 2_000)
    rows = people(2_000, rng)
    rows["p"] = expit(0.4 * (week - 4.5) + 0.4 * rows["a"]).clip(0.05, 0.95)
    return Campaign(treated(rows, rows["p"], rng, 0.15 * week), {"assignment_probability": "p"})


def later_period(rng):
    later = treated(people(1_500, rng), 0.8, rng, level=10, noise=1.5)
    return Campaign(treated(people(1_500, rng), 0.5, rng), RANDOMISED, later=later)


def small_arm(skewed, rng):
    rows = people(6_000, rng).assign(z=(rng.random(6_000) < 0.05).astype(int))
    rate, lift = (0.08, 0.02) if skewed else (0.03, 0.01)
    buys = rng.random(6_000) < rate * 2 * expit(rows["a"]) + lift * rows["z"]
    rows["y"] = buys * (rng.lognormal(-0.5, 1, 6_000) if skewed else 1)
    return Campaign(rows, RANDOMISED, lift)


def duplicated(rng):
    rows = treated(people(1_200, rng), 0.5, rng)
    return Campaign(rows.loc[rows.index.repeat(rng.choice([1, 1, 2, 3], 1_200))], RANDOMISED)


SHAPES = {
    "a tilted hill": lambda x: np.exp(-((x["a"] + x["b"]) ** 2 + (x["c"] - x["d"]) ** 2) / 4),
    "a ramp that a threshold switches on": lambda x: (x["c"] > 0.2) * expit(2 * (x["b"] - x["d"])),
    "a gap between two columns": lambda x: expit(3 * (np.abs(x["b"] - x["d"]) - 1)),
}


def confounded(shape, rng):
    rows = people(2_000, rng)
    cause = SHAPES[shape](rows)
    return Campaign(treated(rows, 0.25 + 0.5 * cause, rng, level=1.5 * cause), {})


DESIGNS = {
    "200 clusters": partial(clustered, 200),
    "20 clusters": partial(clustered, 20),
    "weights": weighted,
    "a chance for each row": adaptive,
    "a later period": later_period,
    "95/5, a rare outcome": partial(small_arm, False),
    "95/5, a skewed outcome": partial(small_arm, True),
    "duplicates": duplicated,
    **{f"confounded by {shape}": partial(confounded, shape) for shape in SHAPES},
}


def by_bakeoff(campaign, seed):
    with tempfile.TemporaryDirectory() as folder:
        files = {"file": campaign.past, "test_file": campaign.later}
        paths = {key: Path(folder, f"{key}.csv") for key in files if files[key] is not None}
        for key, path in paths.items():
            files[key].to_csv(path, index=False)
        file = File(treatment="z", outcome="y", covariates=COVARIATES, **paths, **campaign.keys)
        sample = file.draw(seed, file.prepare())
    return recommendation(sample, MODELS, Decision(cost=campaign.effect), seed)[0]


def by_doubleml(campaign, seed):
    rows, keys = campaign.past if campaign.later is None else campaign.later, campaign.keys
    rows = rows.reset_index(drop=True)
    np.random.seed(seed)
    trees = {"n_estimators": 50, "num_leaves": 6, "n_jobs": 1, "verbose": -1}
    data = doubleml.DoubleMLData(rows, "y", "z", COVARIATES, cluster_cols=keys.get("cluster"))
    weights = (rows["w"] / rows["w"].mean()).to_numpy() if "weight" in keys else None
    model = doubleml.DoubleMLIRM(
        data, LGBMRegressor(**trees), LGBMClassifier(**trees), weights=weights
    )
    known = rows["p"] if "p" in rows else np.full(len(rows), rows["z"].mean())
    given = {"z": {"ml_m": np.array(known)[:, None]}} if keys else None
    return model.fit(external_predictions=given).confint().to_numpy()[0]


def one(design, seed):
    warnings.simplefilter("ignore")
    campaign = DESIGNS[design](np.random.default_rng([seed, list(DESIGNS).index(design)]))
    lower, upper = by_doubleml(campaign, seed)
    peer = {"peer_covered": lower <= campaign.effect <= upper, "peer_width": upper - lower}
    try:
        advice = by_bakeoff(campaign, seed)
    except BakeoffError:
        return peer | {"silent": True}
    effect, targeted = advice.effects[0].on_all, advice.targeted.value
    if advice.withheld or np.isnan(effect.lower):
        return peer | {"silent": True}
    return peer | {
        "silent": False,
        "covered": effect.lower <= campaign.effect <= effect.upper,
        "width": effect.upper - effect.lower,
        "policy_covered": targeted.lower <= 0 <= targeted.upper,
        "claimed": advice.action == "target",
    }


def row_for(design, seeds, pool):
    found = pd.DataFrame(pool.map(partial(one, design), seeds, chunksize=5)).astype(float)
    mean, median = found.mean(), found.median()
    shares = (f"{mean[name]:.1%}" for name in ("covered", "policy_covered", "claimed"))
    row = [design, len(seeds), int(found["silent"].sum()), *shares, f"{median['width']:.3g}"]
    row += [f"{mean['peer_covered']:.1%}", f"{median['width'] / median['peer_width']:.2f}"]
    print(*row, sep=" | ", file=sys.stderr, flush=True)
    return row


def main(campaigns=400, first_seed=1, *chosen):
    seeds = range(first_seed, first_seed + campaigns)
    with ProcessPoolExecutor() as pool:
        names = [list(DESIGNS)[at] for at in chosen] or DESIGNS
        rows = [row_for(design, seeds, pool) for design in names]
    own = ["effect covered", "targeted value covered", "false claims", "width"]
    print_table(
        ["design", "campaigns", "no answer", *own, "DoubleML covered", "width, DoubleML = 1"], rows
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
