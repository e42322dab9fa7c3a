"""Bakeoff's own share

The wall seconds of a run from an empty cache through each interface, and where the command's CPU
seconds go, by the jobs' logs. "Models" is the time inside fitting and predicting, and "Shapley" is
the time spent explaining them. The rest is Bakeoff's own: figures and the report; other work in
jobs (data, files, scores and tables); and start-up, which is imports, planning and Snakemake. Its
share is of models plus own time. "Busy" is CPU time over twice the wall time.

The large studies have 50 covariates, 10 of them categorical, a binary outcome and 12 models; the
explained one adds a tuned stack. Those with offers have three arms, a limit on money and the
default models. `benchmarks/workloads.py` defines them all. The aim is an own share of 25% or less.
Start-up and figures cost several seconds in any study, so one with little fitting misses it.
"""

import re
import tempfile
from functools import partial
from pathlib import Path

import workloads
from measuring import INTERFACES, RUN, cost_of, print_table

STUDIES = {
    "Default study, 2 seeds": workloads.tiny_simulation,
    "Bad controls, 2 seeds": workloads.tiny_estimators,
    "File of 500 rows": workloads.tiny_file,
    "Small stack, explained": workloads.tiny_explained,
    "One seed of 20,000 rows": workloads.large_simulation,
    "The same, explained": workloads.large_explained,
    "File of 5,000 rows": workloads.large_file,
    "Offers, clusters and weights: 600 rows": partial(workloads.offers_study, rows=600),
    "The same: 30,000 rows": partial(workloads.offers_study, rows=30_000),
    "30 cells of 8,000 rows, one seed": workloads.large_grid,
}


def logged(folder, rules, where):
    logs = (log for rule in rules for log in folder.glob(f".bakeoff/logs/{rule}/*/*"))
    pattern = rf"([\d.]+) CPU seconds in the {where}"
    return [float(seconds) for log in logs for seconds in re.findall(pattern, log.read_text())]


def split(write, command):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write(folder)
        cost, fits = cost_of(command, folder), logged(folder, ["fit"], "model")
        jobs, shapley, figures = (
            sum(logged(folder, rules, "job")) for rules in (["*"], ["explain"], ["plot", "report"])
        )
    models = sum(fits)
    own = [figures, jobs - models - shapley - figures, cost.cpu - jobs]
    return [
        f"{cost.wall:.1f}",
        *(f"{seconds:.1f}" for seconds in (models, shapley, *own)),
        f"{sum(own) / (models + sum(own)):.1%}",
        f"{cost.cpu / (2 * cost.wall):.0%}",
    ]


def main():
    rows = []
    for title, write in STUDIES.items():
        ours, others = split(write, RUN), [*INTERFACES.values()][1:]
        # The grid takes as long as all the rest.
        walls = ("" if write is workloads.large_grid else split(write, own)[0] for own in others)
        rows.append([title, ours[0], *walls, *ours[1:]])
    seconds = ["models", "Shapley", "figures", "other jobs", "start-up"]
    print_table(["study", *INTERFACES, *seconds, "own share", "busy"], rows)


if __name__ == "__main__":
    main()
