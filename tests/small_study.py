"""A study small enough to run many times."""

import copy

WORLD = {
    "variables": {
        "x": "uniform(0, 10)",
        "z": "bernoulli(expit(slope * (x - 5)))",
        "y": "normal(0.1 + 0.2*x - 3*z + 0.4*x*z, 0.5)",
    },
    "parameters": {"slope": 0.5},
    "treatment": "z",
    "outcome": "y",
    "n_train": 300,
    "n_test": 200,
}
EXACT = {"kind": "linear", "formula": "x * z"}
ADVI = {**EXACT, "inference": "advi", "seed": 123}


def small_study(**changes):
    config = {
        "seeds": 4,
        "seeds_per_job": 2,
        "scenarios": {"world": WORLD},
        "models": {"full": EXACT, "additive": {"kind": "linear"}},
        "metrics": ["pred_rmse", "effect_rmse"],
        "report": False,
    }
    return copy.deepcopy(config | changes)
