"""Bakeoff's own share

Where the CPU time of a run from an empty cache goes. "Models" is the time inside fitting and
predicting, from the jobs' logs. The rest is Bakeoff's: imports, Snakemake, drawing data, files,
scoring, tables, figures and the report. The large studies have 50 covariates, 10 of them
categorical, a binary outcome and 12 models. "Busy" is CPU time over twice the wall time.
"""

import re
import tempfile
from pathlib import Path

from measuring import (
    BAKEOFF,
    INTERFACES,
    cost_of,
    default_study,
    median_wall,
    print_table,
    write_config,
)

TREES = {"kind": "lightgbm", "num_leaves": 15}
MODELS = {
    "lightgbm": {"kind": "lightgbm"},
    "deep": {"kind": "lightgbm", "num_leaves": 63, "n_estimators": 200},
    "linear": {"kind": "linear", "family": "gaussian"},
    "forest": {"kind": "random_forest", "n_estimators": 50, "min_samples_leaf": 20},
    **{name: {"kind": f"{name}_learner", "base": TREES} for name in ("s", "t", "x", "dr", "r")},
    "ipw": {"kind": "ipw"},
    "matching": {"kind": "matching"},
    "boosting": {"kind": "gradient_boosting", "n_estimators": 15},
}


def large_study(seeds, rows, vary):
    variables = {f"x{i}": "normal(0, 1)" if i % 2 else "uniform(-2, 2)" for i in range(40)}
    variables |= {f"c{i}": "categorical(a=0.4, b=0.3, c=0.2, d=0.1)" for i in range(10)}
    variables["z"] = "bernoulli(expit(slope * (x1 + x2 - (c0 == 'a'))))"
    variables["y"] = "bernoulli(expit(x1 - 0.5*x3*x4 + (c1 == 'b') + lift * z * (x5 + 0.5)))"
    scenario = {"variables": variables, "parameters": {"slope": 0.3, "lift": 1}, "vary": vary}
    scenario |= {"treatment": "z", "outcome": "y", "n_train": rows, "n_test": 2000}
    return {"seeds": seeds, "scenarios": {"wide": scenario}, "models": MODELS}


def split(config, command):
    with tempfile.TemporaryDirectory() as folder:
        write_config(config, folder)
        cost = cost_of(command, folder)
        logs = "".join(path.read_text() for path in Path(folder).glob(".bakeoff/logs/fit/*/*"))
    fits = [float(seconds) for seconds in re.findall(r"([\d.]+) CPU seconds in the model", logs)]
    return [
        f"{cost.wall:.1f} s",
        f"{sum(fits) / len(fits):.2f} s",
        f"{sum(fits):.1f} s",
        f"{cost.cpu - sum(fits):.1f} s",
        f"{1 - sum(fits) / cost.cpu:.0%}",
        f"{cost.cpu / (2 * cost.wall):.0%}",
    ]


def main():
    tiny = default_study() | {"seeds": 2}
    one_seed = large_study(1, 20_000, {})
    grid = {"slope": [0, 0.1, 0.2, 0.3, 0.4, 0.5], "lift": [0, 0.25, 0.5, 1, 2]}
    runs = [("Default study, 2 seeds", tiny, name) for name in INTERFACES]
    runs += [("One seed, 20,000 rows", one_seed, name) for name in INTERFACES]
    runs += [("30-cell grid, 1 seed, 8,000 rows", large_study(1, 8000, grid), "`bakeoff run`")]
    rows = [[title, name, *split(config, INTERFACES[name])] for title, config, name in runs]
    header = ["study", "through", "wall", "mean fit", "models", "Bakeoff", "its share", "busy"]
    print_table(header, rows)

    with tempfile.TemporaryDirectory() as folder:
        write_config(default_study(), folder)
        first_check = cost_of([*BAKEOFF, "check"], folder).wall
        later_check = median_wall([*BAKEOFF, "check"], folder)
        help_seconds = median_wall([*BAKEOFF, "--help"], folder)
    print_table(
        ["command", "wall"],
        [
            ["`bakeoff --help`", f"{help_seconds:.2f} s"],
            ["`bakeoff check`, in a new folder", f"{first_check:.2f} s"],
            ["`bakeoff check`, again", f"{later_check:.2f} s"],
        ],
    )


if __name__ == "__main__":
    main()
