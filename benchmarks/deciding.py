"""Deciding with a saved policy

Each world is from `benchmarks/grammar.py`, and none had a part in the design of `auto`'s students.
Its policy is that of `auto`, saved and loaded again, and gives the whole list: effects, actions,
intervals, cautions, and the stability over five refits. The peers give effects alone, unless it is
said. The T-learner is two default LightGBM models, and the forest is EconML's `CausalForestDML`
with its defaults. All times are CPU time, and the ratios are to the peer's.

The last table sets one fit of `auto` beside its student, on new rows of the worlds of the default
list's benchmark and of IHDP.
"""

import os
import sys
import tempfile
import time
import warnings
from dataclasses import replace
from pathlib import Path
from timeit import repeat

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
import pandas as pd
from auto import ihdp
from econml.dml import CausalForestDML
from grammar import as_rows, world
from lightgbm import LGBMRegressor
from measuring import BAKEOFF, cost_of, print_table

import bakeoff
from bakeoff.models.auto import Auto

WORLDS = [1002, 1007, 1009, 1014]
MILLION = 1_000_000


def cpu(call, times=1):
    return min(repeat(call, number=times, repeat=3, timer=time.process_time)) / times


def saved_policy(campaign, path):
    bakeoff.compare(
        campaign.past.assign(id=range(len(campaign.past))),
        **{"id": "id", "treatment": "z", "outcome": "y", "covariates": list(campaign.new)},
        randomised=campaign.randomised,
        models={"auto": "auto"},
        decision={"cost": campaign.decision.cost, "budget": 0.2},
        report=False,
        progress=False,
    ).policy("auto").save(path)
    return bakeoff.Policy.load(path)


def many_rows(campaign, policy):
    past, names = campaign.past, list(campaign.new)
    rows = campaign.new.sample(MILLION, replace=True, random_state=1, ignore_index=True)
    arms = [
        LGBMRegressor(n_jobs=1, verbose=-1).fit(own[names], own["y"])
        for _, own in past.groupby("z")
    ]
    peer, rows = cpu(lambda: [arm.predict(rows[names]) for arm in arms]), rows.assign(id=rows.index)
    free = replace(policy, settings=policy.settings.changed(budget=1))
    ours = [cpu(lambda: free.decide(rows)), cpu(lambda: policy.decide(rows))]
    return [f"{peer:.1f} s", *(f"{own / peer:.2f}×" for own in ours)]


def one_row(campaign, policy):
    x = pd.get_dummies(campaign.past[list(campaign.new)], drop_first=True).to_numpy(float)[:5000]
    y, z = (campaign.past[name][:5000] for name in "yz")
    frame, peers = campaign.new[:1].assign(id=1), []
    for jobs in (-1, 1):
        forest = CausalForestDML(discrete_treatment=True, n_jobs=jobs).fit(y, z, X=x)
        peers.append(cpu(lambda own=forest: own.effect(x[:1]), 20))
    peers.append(peers[1] + cpu(lambda: forest.effect_interval(x[:1]), 20))
    (row,) = frame.to_dict("records")
    ours = (
        cpu(lambda: policy.decide_one(row), 200),
        cpu(lambda: policy.decide(frame, cutoff="fixed"), 200),
    )
    return [
        " / ".join(f"{1000 * peer:.1f}" for peer in peers) + " ms",
        *(" / ".join(f"{own / peer:.2f}" for peer in peers) for own in ours),
    ]


def streaming(campaign, path):
    with (new := path.with_name("new.csv")).open("w") as file:
        for part in range(10):
            rows = campaign.new.sample(MILLION, replace=True, random_state=part).round(4)
            rows.assign(id=range(part * MILLION, (part + 1) * MILLION)).to_csv(
                file, header=not part, index=False
            )
            if part in (0, 9):
                file.flush()
                options = ["--policy", path, "--cutoff", "fixed"]
                cost = cost_of([*BAKEOFF, "decide", new, *options], path.parent)
                yield f"{(part + 1) * MILLION:,}", f"{cost.cpu:.0f} s", f"{cost.peak_mb:.0f} MB"


def losses():
    """One fit of `auto` on each world of the regret benchmark, and on each IHDP set."""

    def effects(rows, new):
        fit = Auto().fit(rows, bakeoff.Context(1))
        student = fit.distilled(rows, np.random.default_rng(0), intervals=False)
        return (own.predict(new).effect for own in (fit, student))

    regrets, errors = [], []
    for campaign in map(world, range(1000, 1072)):
        found = effects(as_rows(campaign, campaign.past), campaign.new)
        regrets.append([campaign.regret(campaign.decision.policy(own)) for own in found])
    for _, rows, new, truth in ihdp():
        errors.append([np.sqrt(np.mean((own - truth) ** 2)) for own in effects(rows, new)])
    for name, found in (("regret, 72 worlds", regrets), ("effect RMSE, IHDP", errors)):
        yield [name, *(f"{mean:.3f}" for mean in np.mean(found, axis=0))]


def main():
    warnings.simplefilter("ignore")
    large, small = [], []
    with tempfile.TemporaryDirectory() as folder:
        for number in WORLDS:
            campaign = world(number)
            policy = saved_policy(campaign, Path(folder, f"{number}.json"))
            shape = f"{len(campaign.past):,} × {campaign.new.shape[1]}"
            shape += ", confounded" * (not campaign.randomised)
            large.append([shape, *many_rows(campaign, policy)])
            small.append([shape, *one_row(campaign, policy)])
            print(large[-1], small[-1], file=sys.stderr, flush=True)
        print_table(
            ["training file", "T-learner, 1,000,000 rows", "`decide`", "with a budget"], large
        )
        peers = "forest, one row: all cores / one / one, with an interval"
        print_table(["training file", peers, "`decide_one`", "`decide`"], small)
        rows = streaming(world(WORLDS[0]), Path(folder, f"{WORLDS[0]}.json"))
        print_table(
            ["rows streamed by `bakeoff decide --cutoff fixed`", "time", "peak memory"], [*rows]
        )
    print_table(["", "`auto`", "its student"], losses())


if __name__ == "__main__":
    main()
