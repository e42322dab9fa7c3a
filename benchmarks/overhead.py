"""Bakeoff's own share

Where the CPU time of a run from an empty cache goes, by the jobs' logs. "Models" is the time inside
fitting and predicting, which includes looking up shared fits, and "Shapley" is the time spent
explaining them. The rest is Bakeoff's own: figures and the report; other work in jobs (data, files,
scores and tables); and start-up, which is imports, planning and Snakemake. Its share is of models
plus own time. "Busy" is CPU time over twice the wall time.

The large studies have 50 covariates, 10 of them categorical, a binary outcome and 12 models; the
explained one adds a tuned stack. `benchmarks/workloads.py` defines them all. A mean fit is one
model on one seed, with all its folds. The aim is an own share of 25% or less. Start-up and figures
cost several seconds in any study, so one that has little fitting in all misses it.
"""

import re
import tempfile
from functools import partial
from pathlib import Path

import workloads
from measuring import INTERFACES, cost_of, print_table

STUDIES = {
    "Default study, 2 seeds": workloads.tiny_simulation,
    "Bad controls, 2 seeds": workloads.tiny_estimators,
    "File of 500 rows": workloads.tiny_file,
    "Small stack, explained": workloads.tiny_explained,
    "One seed of 10,000 rows": partial(workloads.large_simulation, rows=10_000),
    "One seed of 20,000 rows": workloads.large_simulation,
    "The same, explained": workloads.large_explained,
    "File of 5,000 rows": workloads.large_file,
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
        f"{models / len(fits):.2f}",
        *(f"{seconds:.1f}" for seconds in (models, shapley, *own)),
        f"{sum(own) / (models + sum(own)):.1%}",
        f"{cost.cpu / (2 * cost.wall):.0%}",
    ]


def main():
    runs = [(title, write, name) for title, write in STUDIES.items() for name in INTERFACES]
    seconds = ["wall s", "mean fit", "models", "Shapley", "figures", "other jobs", "start-up"]
    print_table(
        ["study", "through", *seconds, "own share", "busy"],
        [[title, name, *split(write, INTERFACES[name])] for title, write, name in runs],
    )


if __name__ == "__main__":
    main()
