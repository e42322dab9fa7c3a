"""A tiny and a large study of each feature. Each function writes one into a folder."""

import numpy as np
import pandas as pd
from measuring import default_study, write_config
from ruamel.yaml import YAML
from scipy.special import expit

from bakeoff.config.starting import starting_models
from bakeoff.locations import ROOT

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
STACK = {
    "kind": "stack",
    "bases": [TREES | {"tune": {"grid": {"min_child_samples": [10, 40]}}}, MODELS["forest"]],
}
GRID = {"slope": [0, 0.1, 0.2, 0.3, 0.4, 0.5], "lift": [0, 0.25, 0.5, 1, 2]}
NUMBERS, CATEGORIES = [f"x{i}" for i in range(40)], [f"c{i}" for i in range(10)]


def wide_world(rows, vary):
    variables = {x: "normal(0, 1)" if i % 2 else "uniform(-2, 2)" for i, x in enumerate(NUMBERS)}
    variables |= dict.fromkeys(CATEGORIES, "categorical(a=0.4, b=0.3, c=0.2, d=0.1)")
    variables["z"] = "bernoulli(expit(slope * (x1 + x2 - (c0 == 'a'))))"
    variables["y"] = "bernoulli(expit(x1 - 0.5*x3*x4 + (c1 == 'b') + lift * z * (x5 + 0.5)))"
    scenario = {"variables": variables, "parameters": {"slope": 0.3, "lift": 1}, "vary": vary}
    return {"wide": scenario | {"treatment": "z", "outcome": "y", "n_train": rows, "n_test": 2000}}


def write_table(path, rows, covariates):
    rng = np.random.default_rng(rows)
    table = pd.DataFrame({x: rng.normal(size=rows).round(4) for x in NUMBERS})
    table = table.assign(**{c: rng.choice(list("abcd"), rows) for c in CATEGORIES})
    z = rng.random(rows) < expit(0.3 * table.x1)
    y = rng.random(rows) < expit(table.x1 + (table.c1 == "b") + 2 * z * table.x5)
    table[covariates].assign(z=z.astype(int), y=y.astype(int)).to_csv(path, index_label="id")


def file_study(folder, rows, new_rows, covariates, models):
    write_table(folder / "past.csv", rows, covariates)
    write_table(folder / "next.csv", new_rows, covariates)
    file = {"file": "past.csv", "id": "id", "treatment": "z", "outcome": "y", "folds": 3}
    scenarios = {"past": file | {"covariates": covariates}}
    write_config({"scenarios": scenarios, "models": models}, folder)


def offers_study(folder, rows):
    """The default models, on households that got one of three arms, with weights and money."""
    rng, homes = np.random.default_rng(rows), np.arange(rows) // 3
    table = pd.DataFrame({x: rng.normal(size=rows).round(4) for x in NUMBERS[:7]})
    table["c0"], arm = rng.choice(list("abcd"), rows), rng.integers(3, size=rows)[homes]
    covariates, lift = list(table), np.choose(arm, [0, 0.3 + table.x1 / 2, 0.8 * (table.c0 == "a")])
    y = table.x0 + rng.normal(size=rows)[homes] / 2 + lift + rng.normal(size=rows)
    table = table.assign(home=homes, weight=1 + homes % 3, fee=rng.uniform(0.1, 0.5, rows).round(2))
    table = table.assign(z=np.array(["none", "coupon", "call"])[arm], y=y.round(3))
    table.to_csv(folder / "past.csv", index=False)
    file = {"file": "past.csv", "treatment": "z", "control": "none", "outcome": "y"}
    file |= {"treated": ["coupon", "call"], "covariates": covariates, "randomised": True}
    study = {"scenarios": {"past": file | {"cluster": "home", "weight": "weight"}}}
    decision = {"cost": {"coupon": 0.2, "call": "fee"}, "spend": 0.08}
    write_config(study | starting_models() | {"decision": decision}, folder)


def tiny_simulation(folder):
    write_config(default_study() | {"seeds": 2}, folder)


def tiny_estimators(folder):
    study = YAML(typ="safe").load(ROOT / "studies" / "bad-controls.yaml")
    write_config(study | {"seeds": 2}, folder)


def tiny_file(folder):
    file_study(folder, 500, 100, ["x1", "x5", "c1"], {"auto": {"kind": "auto"}, "t": MODELS["t"]})


def tiny_explained(folder):
    scenarios = {"tumours": {"dataset": "breast_cancer", "folds": 2}}
    study = {"seeds": 1, "scenarios": scenarios, "models": {"stack": STACK}}
    write_config(study | {"explain": {"rows": 20}}, folder)


def large_simulation(folder, rows=20_000):
    write_config({"seeds": 1, "scenarios": wide_world(rows, {}), "models": MODELS}, folder)


def large_file(folder):
    file_study(folder, 5000, 100_000, NUMBERS + CATEGORIES, MODELS)


def large_explained(folder):
    study = {"seeds": 1, "scenarios": wide_world(20_000, {}), "models": MODELS | {"stack": STACK}}
    write_config(study | {"explain": {"models": ["stack", "t"], "rows": 50}}, folder)


def large_grid(folder):
    write_config({"seeds": 1, "scenarios": wide_world(8000, GRID), "models": MODELS}, folder)
