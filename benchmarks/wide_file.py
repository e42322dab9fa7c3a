"""The study that `init` writes, on wide and long files

`bakeoff run` from an empty cache on two cores, with the report. The peer is one T-learner of
default LightGBM models, cross-validated on five folds on one core, without start-up or reading.
"Numbers" are normal columns. "Mixed" are those of `benchmarks/grammar.py`, whose counts, flags and
categories have few bins, and so are quick for LightGBM. Memory is that of the largest process.
"""

import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from file_to_list import campaign_of, init
from lightgbm import LGBMRegressor
from measuring import RUN, cost_of, print_table


def with_covariates(table, outcome):
    """A randomised campaign on this table. `outcome` takes the arms."""
    rng, like = np.random.default_rng(len(table)), campaign_of(1_000, 5)
    z = rng.integers(2, size=len(table))
    y = outcome(z) + rng.normal(size=len(table))
    return replace(like, past=table.assign(z=z, y=y.round(3)), new=table[:0])


def numbers(n, width):
    x = pd.DataFrame(np.random.default_rng(width).normal(size=(n, width))).add_prefix("x")
    return with_covariates(x, lambda z: x.x0 + np.abs(x.x1) - x.x2 * (x.x3 > 0) + z * (x.x4 > 0))


def categories(n):
    codes = np.random.default_rng(n).integers(100, size=(n, 5))
    table = ("L" + pd.DataFrame(codes).astype(str)).add_prefix("c")
    return with_covariates(table, lambda z: codes[:, 0] / 50 + z * (codes[:, 1] % 2))


def study(campaign):
    """Its cost, and the bytes of its file and of its cache."""
    with tempfile.TemporaryDirectory() as name:
        init(campaign, folder := Path(name))
        cost, cached = cost_of(RUN, folder), folder.glob(".bakeoff/cache/*/*/*")
        return cost, (folder / "past.csv").stat().st_size, sum(f.stat().st_size for f in cached)


def t_learner_seconds(campaign):
    x, y, z = campaign.past[campaign.new.columns], campaign.past["y"], campaign.past["z"]
    fold, started = np.arange(len(x)) % 5, time.perf_counter()
    for held_out, arm in np.ndindex(5, 2):
        own = (fold != held_out) & (z == arm)
        LGBMRegressor(n_jobs=1, verbose=-1).fit(x[own], y[own]).predict(x[fold == held_out])
    return time.perf_counter() - started


def main():
    files = {
        "numbers, randomised": numbers(4_000, 300),
        "mixed, randomised": campaign_of(4_000, 300),
        "mixed, confounded": campaign_of(4_000, 300, randomised=False),
    }
    costs, rows = {name: study(own)[0] for name, own in files.items()}, []
    for name, cost in costs.items():
        peer = t_learner_seconds(files[name])
        rows.append([name, f"{cost.wall:.0f} s", f"{peer:.0f} s", f"{cost.wall / peer:.1f}×"])
    print_table(["4,000 × 300", "study", "T-learner", "ratio"], rows)

    base, rows = costs["numbers, randomised"], []
    steps = {
        "4,000 to 40,000 rows, of 300 columns": (base, study(numbers(40_000, 300))[0]),
        "30 to 300 columns, of 4,000 rows": (study(numbers(4_000, 30))[0], base),
    }
    for name, (small, large) in steps.items():
        ratios = large.wall / small.wall, large.peak_mb / small.peak_mb
        rows.append([name, *(f"{ratio:.1f}×" for ratio in ratios)])
    print_table(["numbers, randomised", "time", "memory"], rows)

    _, file, cache = study(categories(6_000))
    sizes = f"{file / 1e3:.0f} KB", f"{cache / 1e6:.1f} MB"
    print_table(["", "file", "cache"], [["Five categories of 100 levels", *sizes]])


if __name__ == "__main__":
    main()
