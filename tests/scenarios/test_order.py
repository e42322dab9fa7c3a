"""Sorting a file changes nothing."""

import numpy as np
import pandas as pd
import pytest

from bakeoff.core.fit import SameEffect
from bakeoff.errors import BakeoffError
from bakeoff.execution.deciding import schema_of
from bakeoff.models.compose.resampling import held_out_masks
from bakeoff.policy.policy import Policy
from bakeoff.policy.settings import DecisionSettings
from bakeoff.scenarios.file.scenario import File
from bakeoff.summary.csv import csv_bytes
from bakeoff.tables.new_rows import Schema
from harness import compute, tables_of

TREES = {"kind": "lightgbm", "num_iterations": 3, "min_data_in_leaf": 5}
MODELS = {
    "line": {"kind": "t_learner", "base": "linear"},
    "forest": {"kind": "random_forest", "n_estimators": 3},
    "matching": {"kind": "matching", "propensity": TREES, "folds": 2},
}
ROLES = {"treatment": "z", "outcome": "y", "covariates": ["age", "plan"]}


def people(n, rng):
    """Many share their covariates, and the arm that is left out has two spellings."""
    age, z = (
        rng.integers(20, 26, n),
        rng.choice(["0", "1", "Post", "post"], n, p=[0.45, 0.45, 0.05, 0.05]),
    )
    tau = (age - 21) / 3 + rng.normal(size=n) / 7
    columns = {"age": age, "plan": rng.choice(["a", "b", ""], n), "z": z, "tau": tau}
    columns["shop"] = rng.integers(n // 3, size=n)
    names = [f"p{number}" for number in rng.choice(10**6, n, replace=False)]
    return pd.DataFrame({"name": names, **columns, "y": (z == "1") * tau + rng.normal(size=n)})


def save(rows, path, rng):
    """Shuffled, with the row numbers that pandas adds."""
    rows = rows.sample(frac=1, random_state=rng).reset_index(drop=True)
    rows.to_csv(path, index_label="Unnamed: 0")
    return rows


@pytest.mark.parametrize(
    ("seed", "settings"),
    [
        (0, {}),
        (1, {"id": "name", "randomised": True}),
        (3, {"cluster": "shop"}),
        (2, {"test_file": "test.csv", "true_effect": "tau"}),
    ],
)
def test_shuffled_files_give_the_same_tables_and_actions(tmp_path_factory, seed, settings):
    rng, found = np.random.default_rng(seed), []
    files = {name: people(n, rng) for name, n in (("past", 240), ("test", 60), ("new", 51))}
    scenario = {"file": "past.csv", **ROLES, "control": 0, "treated": 1, "folds": 3, **settings}
    config = {"scenarios": {"s": scenario}, "models": MODELS, "decision": {"budget": 0.3}}
    for folder in (tmp_path_factory.mktemp("study") for _ in range(2)):
        saved = {name: save(rows, folder / f"{name}.csv", rng) for name, rows in files.items()}
        study = compute(config | {"explain": {"models": ["line"], "rows": 9}}, folder)
        tables = {n: csv_bytes(t) for n, t in tables_of(study).items() if not n.startswith("local")}
        case = study.cases[0]
        fit, *refits = case.entry("line").fits(1).values()
        policy = Policy(schema_of(case), fit, case.references.settings, refits)
        decided = policy.decide(policy.schema.read(folder / "new.csv")).iloc[:, 1:]
        assert (decided.action == "treat").sum() == 15
        by_name = decided.set_index(saved["new"].name).sort_index()
        found.append(tables | {"decisions": csv_bytes(by_name)})
    assert {"verdict", "estimates", "importance", "findings"} < set(found[0])
    assert found[0] == found[1]


def loaded(rows, folder, **settings):
    rows.to_csv(folder / "t.csv", index=False)
    return File(file=folder / "t.csv", **{"outcome": "y"} | settings).prepare()


def test_a_row_s_position_gives_away_neither_arm_nor_outcome(tmp_path):
    kinds = np.arange(4000) // 500
    table = pd.DataFrame({"x": kinds % 2, "z": kinds // 2 % 2, "y": kinds // 4})
    rows = loaded(table, tmp_path, treatment="z", covariates=["x"]).rows
    for column in (rows.treatment, rows.outcome):
        # The standard error is 0.008.
        assert np.mean(column[1:] == column[:-1]) == pytest.approx(0.5, abs=0.04)


def test_columns_that_no_model_sees_move_no_row(tmp_path):
    table = people(200, np.random.default_rng(0)).query("z in ('0', '1')")
    plain = loaded(table.drop(columns=["name", "tau"]), tmp_path, **ROLES).rows
    full = loaded(table, tmp_path, **ROLES, id="name", true_effect="tau").rows
    assert plain.places.tolist() == full.places.tolist()


def test_unshuffled_folds_follow_the_file(tmp_path):
    rows = loaded(pd.DataFrame({"x": range(12), "y": range(12)}), tmp_path).rows
    rows = rows.take(rows.outcome >= 3)
    masks = held_out_masks(rows.supervised(rows.outcome, False), 3, False, None)
    assert [sorted(rows.outcome[mask]) for mask in masks] == [[3, 4, 5], [6, 7, 8], [9, 10, 11]]


def test_a_column_s_type_does_not_depend_on_which_rows_are_sampled(tmp_path):
    table = pd.DataFrame({"x": ["low", "1", "high", "2"] * 700 + ["3"] * 200, "y": range(3000)})
    for rows in (table, table[::-1]):
        with pytest.raises(BakeoffError, match=r"and 1,399 more\) is not a number"):
            loaded(rows, tmp_path)


def test_equal_rows_share_the_budget_fairly(tmp_path):
    training = pd.DataFrame({"x": [0, 1] * 5, "y": range(10)})
    columns = loaded(training, tmp_path).state.columns
    (tmp_path / "new.csv").write_text("x,note,note\n" + "0,,\n" * 500 + "1,,\n" * 500)
    schema = Schema(columns, None, File(file=tmp_path, outcome="y"))
    policy = Policy(schema, SameEffect(1.0), DecisionSettings(budget=0.5))
    treat = policy.decide(schema.read(tmp_path / "new.csv")).action == "treat"
    assert treat.sum() == 500
    assert treat[:500].sum() == pytest.approx(250, abs=40)  # The standard error is 8.
