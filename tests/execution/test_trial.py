"""The trial fit refuses what would fail on every seed, and nothing else."""

import random
import re

import numpy as np
import pandas as pd
import pytest

from bakeoff.errors import BakeoffError
from harness import compute, plan_of, tables_of
from small_study import WORLD, small_study
from stacking_helpers import BOOSTING, FOREST, LIGHTGBM, RIDGE

BINARY = WORLD | {"variables": WORLD["variables"] | {"y": "bernoulli(expit(z - x / 9))"}}
BAD_TREES = LIGHTGBM | {"num_leaves": 1}
ISOTONIC = RIDGE | {"estimator": "sklearn.isotonic.IsotonicRegression"}
OWN = """
import os, random, time
import numpy as np
from sklearn.dummy import DummyRegressor
from bakeoff import Model

class Spy(DummyRegressor):
    def __init__(self, then="None", n_estimators=1):
        super().__init__()
        self.then, self.n_estimators = then, n_estimators
    def fit(self, X, y):
        with open("fits.txt", "a") as log:
            print(len(X), self.n_estimators, file=log)
        eval(self.then)
        return super().fit(X, y)

class Broken(Model):
    def fit(self, rows, context):
        raise ValueError
"""


def neighbours(k):
    path = "sklearn.neighbors.KNeighborsRegressor"
    return {"kind": "sklearn", "estimator": path, "params": {"n_neighbors": k}}


def spy(**params):
    return {"kind": "sklearn", "estimator": "spying.Spy", "params": params}


def study(model, world=WORLD, **changes):
    return small_study(scenarios={"world": world}, models={"m": model}, **changes)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "spying.py").write_text(OWN)
    return tmp_path


@pytest.mark.parametrize(
    ("model", "world", "place", "reason"),
    [
        (LIGHTGBM | {"objective": "gamma"}, WORLD, "objective", "label is negative"),
        (LIGHTGBM | {"feature_contri": [1, 1, 1]}, WORLD, "feature_contri", "Check failed"),
        (BOOSTING | {"loss": "huber"}, BINARY, "loss", "GradientBoostingClassifier"),
        (FOREST | {"oob_score": True, "bootstrap": False}, WORLD, "bootstrap", "Out of bag"),
        (neighbours(301), WORLD, "params.n_neighbors", "n_samples_fit = 300"),
        (ISOTONIC, WORLD, "", "1 feature"),
        (ISOTONIC | {"tune": {"grid": {"increasing": [True]}}}, WORLD, "", "1 feature"),
        ({"kind": "linear", "formula": "bs(x, df=2) + z"}, WORLD, "formula", "`df`"),
        ({"kind": "linear", "formula": "minimum(x) + z"}, BINARY, "formula", "minimum"),
        ({"kind": "stack", "bases": ["linear", BAD_TREES]}, BINARY, "bases[1].num_leaves", "> (1)"),
        ({"kind": "ipw", "propensity": BAD_TREES, "select": 1}, WORLD, "propensity.num_leaves", ""),
        (
            {"kind": "dr_learner", "base": FOREST | {"criterion": "gini"}},
            BINARY,
            "base.criterion",
            "RandomForestRegressor",
        ),
        (
            {"kind": "t_learner", "base": LIGHTGBM | {"monotone_constraints": [1, 0]}},
            WORLD,
            "base.monotone_constraints",
            "Check failed",
        ),
        (
            FOREST | {"tune": {"grid": {"max_features": [1], "min_samples_leaf": [1, 2, 0]}}},
            WORLD,
            "tune.grid.min_samples_leaf",
            "Got 0",
        ),
    ],
)
def test_a_refusal_has_the_line_and_the_librarys_reason(
    model, world, place, reason, tmp_path, capfd
):
    with pytest.raises(BakeoffError) as refusal:
        plan_of(study(model, world), tmp_path)
    line, found, problem = re.fullmatch(
        r"config.yaml:(\d+): (\S+): (.*)", str(refusal.value)
    ).groups()
    assert found == f"models.m.{place}".rstrip(".")
    text = (tmp_path / "config.yaml").read_text().splitlines()[int(line) - 1]
    assert f"{found.rpartition('.')[2]}:" in text
    assert problem.startswith("every trial fit failed") and reason in problem
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    "model",
    [
        neighbours(300),
        spy(n_estimators=50, then="1 / (self.n_estimators == 50)"),
        LIGHTGBM | {"monotone_constraints": [1, 0]},
        BOOSTING | {"tune": {"method": "random", "grid": {"subsample": {"low": 0, "high": 1.0}}}},
    ],
)
def test_what_works_as_written_on_all_rows_is_run(model, folder):
    assert tables_of(compute(study(model, seeds=1), folder))["failures"].empty


def test_what_fails_on_most_seeds_is_a_result(folder):
    config = study(spy(then="1 / (np.random.random() < 0.2)"), seeds=20)
    (n_failed,) = set(tables_of(compute(config, folder))["summary"].n_failed)
    assert 10 < n_failed < 20


def test_what_fails_on_all_folds_but_one_is_a_result(folder):
    pd.DataFrame({"x": range(50), "y": range(50)}).to_csv(folder / "rows.csv", index=False)
    config = study(spy(then="1 / int(X.max() < 49)"), {"file": "rows.csv", "outcome": "y"})
    assert plan_of(config, folder).pending()


def test_a_failure_that_one_odd_row_causes_is_a_result(tmp_path):
    x = [-50, *np.resize([1, 2, 3], 89)]
    pd.DataFrame({"x": x, "z": np.arange(90) % 2, "y": range(90)}).to_csv(tmp_path / "rows.csv")
    file = {"file": "rows.csv", "treatment": "z", "outcome": "y", "covariates": ["x"]}
    base = {"kind": "linear", "formula": "bs(x, degree=1, extrapolation='raise')"}
    assert plan_of(study({"kind": "t_learner", "base": base}, file), tmp_path).pending()


def test_a_grid_is_refused_only_if_every_cell_fails(tmp_path):
    grid = {key: WORLD[key] for key in WORLD.keys() - {"n_train"}} | {"vary": {"n_train": [50, 99]}}
    assert plan_of(study(neighbours(60), grid), tmp_path).pending()
    with pytest.raises(BakeoffError, match="n_neighbors"):
        plan_of(study(neighbours(100), grid), tmp_path)


def test_a_fit_error_is_left_to_be_recorded(tmp_path):
    config = study({"kind": "linear", "formula": "log(x - 5) + z"}, seeds=1)
    assert "not finite" in tables_of(compute(config, tmp_path))["failures"].cause.item()


def test_a_model_that_holds_a_users_own_is_not_tried(folder):
    model = {"kind": "stack", "bases": [spy(), "spying.py:Broken"]}
    assert plan_of(study(model), folder).pending()
    assert not (folder / "fits.txt").exists()


@pytest.mark.parametrize("trouble", ["os._exit(1)", "time.sleep(600)", "np.ones(10**15)"])
def test_a_crash_a_hang_or_the_machine_refuses_nothing(trouble, folder):
    assert plan_of(study(spy(then=trouble), time_limit=2), folder).pending()
    assert (folder / "fits.txt").exists()


def test_one_small_fit_serves_a_whole_grid_and_every_later_check(folder):
    config = study(spy(n_estimators=5000), WORLD | {"vary": {"slope": [0, 1, 2]}})
    for seeds in (4, 9):
        plan_of(config | {"seeds": seeds}, folder)
    assert (folder / "fits.txt").read_text() == "200 4\n"


def test_the_global_generators_are_left_alone(folder):
    np.random.seed(3)
    random.seed(3)
    plan_of(study(spy(then="np.random.random() + random.random()")), folder)
    assert (folder / "fits.txt").exists()
    assert np.random.random() == np.random.RandomState(3).random()
    assert random.random() == random.Random(3).random()
