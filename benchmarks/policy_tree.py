"""The policy tree

The search at depth 2, binning included, is timed against the method of R's policytree in plain
NumPy: sort each column once, and for each first split scan every column on both sides. Each column
has 64 values, so both search the same trees, and they must find the same optimum. On a million rows
the peer is one default LightGBM fit. The whole fit includes the cross-fitted scores. Times are CPU
seconds on one thread.

Under a budget, the tree is compared with the best of all trees that keep it, found by enumeration,
on 48 samples of 3,000 rows with budgets of 10% to 35%.
"""

import os
import time
from functools import partial

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import lightgbm
import numpy as np
import pandas as pd
from measuring import print_table

from bakeoff.core.rows import Rows
from bakeoff.models.base import Context
from bakeoff.models.policy_tree import PolicyTree
from bakeoff.policy.decision import Decision
from bakeoff.policy.rule import RuleFit
from bakeoff.policy.splits import binned


def sort_and_scan(x, gain):
    """The total gain."""
    orders = np.argsort(x, axis=0).T
    columns = [(order, gain[order], x[order, j]) for j, order in enumerate(orders)]
    columns = [(order, own, np.flatnonzero(np.diff(ranked))) for order, own, ranked in columns]

    def both_stumps(left):
        best = np.zeros(2)
        for order, own, cuts in columns:
            on_left = own * left[order]
            for side, gains in enumerate((on_left, own - on_left)):
                running = np.cumsum(gains)
                below, above = running[cuts], running[-1] - running[cuts]
                best[side] = max(best[side], (below.clip(0) + above.clip(0)).max())
        return best.sum()

    return max(both_stumps(own <= cut) for own in x.T.copy() for cut in np.unique(own)[:-1])


def timed(work, times):
    spent = []
    for _ in range(times):
        started = time.process_time()
        found = work()
        spent.append(time.process_time() - started)
    return found, min(spent)


def treated_by(tree, rows):
    return RuleFit(tree).predict(rows.covariates).policy


def speed():
    rng = np.random.default_rng(0)
    x = rng.integers(64, size=(10_000, 11)).astype(float)
    gain = (x[:, 0] > 20) * (x[:, 1] - 32) / 32 + rng.normal(size=len(x))
    rows = Rows(pd.DataFrame(x).add_prefix("x"), gain)
    tree, ours = timed(partial(PolicyTree(min_leaf=1).tree, rows, gain), 5)
    total, theirs = timed(partial(sort_and_scan, x, gain), 5)
    assert np.isclose(treated_by(tree, rows) @ gain, total)
    found = [("search, 10,000 × 11", "sort and scan", ours, theirs)]

    x = pd.DataFrame(rng.normal(size=(1_000_000, 10))).add_prefix("x")
    effect, z = ((x.x0 > -0.5) * x.x1).to_numpy(), rng.integers(2, size=len(x), dtype=np.int8)
    y = x.x2.to_numpy() + z * effect + rng.normal(size=len(x))
    rows = Rows(x, y, treatment=z, chances=np.full((len(x), 2), 0.5))
    theirs = timed(partial(lightgbm.LGBMRegressor(n_jobs=1, verbose=-1).fit, x.assign(z=z), y), 2)[
        1
    ]
    for name, work in (
        ("search", partial(PolicyTree().tree, rows, 2 * (2 * z - 1) * y)),
        ("whole fit", partial(PolicyTree().fit, rows, Context(1))),
    ):
        found.append((f"{name}, 1,000,000 × 10", "LightGBM", timed(work, 2)[1], theirs))
    print_table(
        ["", "peer", "Bakeoff", "peer's time", "times faster"],
        [[*names, f"{a:.3g} s", f"{b:.3g} s", f"{b / a:.1f}"] for *names, a, b in found],
    )


def best_within(table, gain, room, least):
    lefts = np.vstack([own.left[:, own.codes] for own in binned(table, gain[None], 64)])

    def choices(side):
        """The rows treated and the gain, for every way to end this side."""
        below = np.array([lefts @ side, lefts @ (side * gain)])
        whole = np.array([[side.sum()], [side @ gain]])
        allowed = np.minimum(below[0], whole[0] - below[0]) >= least
        return np.hstack([0 * whole, whole, below[:, allowed], (whole - below)[:, allowed]])

    roots = (left for left in lefts if least <= left.sum() <= len(gain) - least)
    totals = (choices(left)[:, :, None] + choices(1 - left)[:, None] for left in roots)
    return max(gains[treated <= room].max() for treated, gains in totals)


def under_a_budget(n=3_000, least=30):
    found = []
    for seed in range(1_000, 1_048):
        rng, budget = np.random.default_rng(seed), (0.1, 0.2, 0.35)[seed % 3]
        a, b, c = rng.integers(13, size=n), rng.random(n), rng.integers(2, size=n)
        gain = (1 + 5 * (a > 6), 1 + 5 * c, 3, 4 * b + c)[seed % 4] + rng.normal(0, 3, n)
        rows = Rows(
            1.0 * pd.DataFrame({"a": a, "b": b, "c": c}), gain, decision=Decision(budget=budget)
        )
        treated = treated_by(PolicyTree(min_leaf=least).tree(rows, gain), rows)
        best = best_within(rows.covariates, gain, budget * n, least)
        found.append([treated @ gain / best, treated.mean() / budget])
    named = zip(("of the best tree's gain", "of the budget used"), np.transpose(found), strict=True)
    print_table(
        ["under a budget", "mean", "least"],
        [[name, f"{own.mean():.1%}", f"{own.min():.1%}"] for name, own in named],
    )


if __name__ == "__main__":
    speed()
    under_a_budget()
