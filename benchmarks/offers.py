"""Several offers: what the list earns, and how quickly money is allocated

The worlds have three to six arms, 800 to 3,000 rows an arm, and 5 to 20 simulated covariates. Most
have a limit on money, on rows or on both. In all else, the worlds and the peers are those of the
default decision list's benchmark. The peers' effects go through Bakeoff's allocator. Regret is the
share forgone of what the best policy gains over an arm drawn by lot. Rows' intervals are those of
the treated rows. The worlds are numbered from 1,000, and none had a part in the design.

The allocation is timed against the method of R's maq in plain NumPy: keep each row's arms on the
convex hull of cost and gain, and sort all the upgrades. Each row has its own costs. A study's
time is the CPU time from `init` to the decision list.
"""

import sys
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial

from regret import LEARNERS, by_bakeoff, one, report  # first, as it limits the threads  # isort: skip

import numpy as np
import pandas as pd
from grammar import offers_world
from measuring import print_table

from bakeoff.policy.decision import Decision
from bakeoff.processes import cpu_seconds


def hull_and_sort(gain, cost, money):
    """The total gain."""
    rows, held, steps = np.arange(len(gain)), np.zeros((2, len(gain))), []
    while len(rows):
        more, dearer = gain[rows] - held[0][:, None], cost[rows] - held[1][:, None]
        slopes = np.divide(more, dearer, out=np.zeros(more.shape), where=dearer > 0)
        best = slopes.argmax(axis=1)
        pays = np.flatnonzero(slopes[np.arange(len(rows)), best] > 0)
        steps.append([more[pays, best[pays]], dearer[pays, best[pays]]])
        rows = rows[pays]
        held = gain[rows, best[pays]], cost[rows, best[pays]]
    more, dearer = np.hstack(steps)
    order = np.argsort(-more / dearer)
    return more[order][np.cumsum(dearer[order]) <= money].sum()


def timed(work):
    times = []
    for _ in range(5):
        started = time.process_time()
        found = work()
        times.append(time.process_time() - started)
    return found, min(times)


def allocation(n=1_000_000, n_offers=5):
    rng, rows = np.random.default_rng(0), []
    cost = rng.lognormal(0, 0.5, (n, n_offers)) * np.arange(1, n_offers + 1)
    gain = rng.normal(0.3, 1, (n, n_offers)) * np.sqrt(cost)
    effect = gain + cost
    for spend in (0.2, 2.0):
        decision = Decision(cost=cost, spend=spend, offers=tuple("abcde"))
        policy, ours = timed(partial(decision.policy, effect))
        total, theirs = timed(partial(hull_and_sort, gain, cost, spend * n))
        assert abs(np.sum(policy * gain) - total) < gain.max()
        rows.append([spend, f"{ours:.2f} s", f"{theirs:.2f} s", f"{ours / theirs:.2f}"])
    print_table([f"spend a row, {n:,} × {n_offers}", "Bakeoff", "hull and sort", "ratio"], rows)


def growth(n=6_000):
    rows = []
    for randomised in (True, False):
        times = []
        for n_offers in (2, 5):
            campaign = replace(offers_world(0, n_offers, n), randomised=randomised)
            started = cpu_seconds()
            by_bakeoff(campaign)
            times.append(cpu_seconds() - started)
        label = "known" if randomised else "estimated"
        rows.append([label, *(f"{own:.0f} s" for own in times), f"{times[1] / times[0]:.2f}"])
    print_table([f"chances, on {n:,} rows", "3 arms", "6 arms", "ratio"], rows)


def main(worlds=48, first=1_000):
    with ProcessPoolExecutor() as pool:
        found = pd.DataFrame(
            pool.map(partial(one, draw=offers_world), range(first, first + worlds))
        )
    report(found, ["Bakeoff", *LEARNERS])
    allocation()
    growth()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
