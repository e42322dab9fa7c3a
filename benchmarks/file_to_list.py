"""From a file to a decision list, against an EconML script

`bakeoff init` and `bakeoff decide` from an empty cache, on a randomised campaign with 10 covariates
from `benchmarks/grammar.py`, and 10,000 new rows. `benchmarks/econml_script.py` cross-validates
five models on five folds, refits the best and decides. They are a tuned causal forest, whose trees
see at most 50,000 rows each, an S-learner, a T-learner, a tree of depth 2 and `LinearDML`. Both use
two cores, and times are wall times. Bakeoff also values its choice on rows that had no say in it,
which takes 16 fits of each model where the script makes five.
"""

import sys
import tempfile
from dataclasses import replace
from itertools import count
from pathlib import Path

from grammar import world
from measuring import BAKEOFF, cost_of, print_table

SCRIPT = Path(__file__).resolve().with_name("econml_script.py")


def campaign_of(n, width, randomised=True, first=3_002):
    """The first world of moderate signal that has these columns and this design."""
    drawn = (world(number, n, widths={width: 1}) for number in count(first, 4))
    fits = (w for w in drawn if "x00" in w.new and w.randomised == randomised)
    found = next(fits)
    return replace(found, decision=replace(found.decision, budget=1.0))


def init(campaign, folder):
    campaign.past.round(5).to_csv(folder / "past.csv", index=False)
    options = ["--data", "past.csv", "--treatment", "z", "--outcome", "y"]
    options += ["--covariates", ",".join(campaign.new), "--cost", str(campaign.decision.cost)]
    return cost_of([*BAKEOFF, "init", *options, *["--randomised"] * campaign.randomised], folder)


def row_for(n, folder):
    campaign = campaign_of(n, 10)
    campaign.new.round(5).to_csv(folder / "new.csv", index=False)
    ours = init(campaign, folder).wall
    ours += cost_of([*BAKEOFF, "decide", "new.csv", "-o", "ours.csv"], folder).wall
    script = [sys.executable, SCRIPT, "past.csv", "new.csv", str(campaign.decision.cost)]
    peer = cost_of(script, folder).wall
    return [f"{n:,}", f"{ours:.0f} s", f"{peer:.0f} s", f"{ours / peer:.2f}×"]


def main(*sizes):
    rows = []
    for n in sizes or (10_000, 1_000_000):
        with tempfile.TemporaryDirectory() as folder:
            rows.append(row_for(n, Path(folder)))
    print_table(["rows", "Bakeoff", "the script", "ratio"], rows)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
