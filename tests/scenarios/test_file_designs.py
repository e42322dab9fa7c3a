"""Weights, clusters and chances in a file, and the traps that are found without being declared."""

import numpy as np
import pandas as pd
import pytest

from bakeoff.errors import BakeoffError
from bakeoff.scenarios.file.scenario import File


def people(n=600, seed=0, **columns):
    rng = np.random.default_rng(seed)
    plain = {"x": rng.normal(size=n), "z": rng.integers(0, 2, n), "y": rng.normal(size=n)}
    return pd.DataFrame(plain | {name: np.resize(v, n) for name, v in columns.items()})


@pytest.fixture
def drawn(tmp_path):
    def draw(table, later=None, **settings):
        files = {"file": table} if later is None else {"file": table, "test_file": later}
        for key, rows in files.items():
            rows.to_csv(tmp_path / f"{key}.csv", index=False)
        roles = {"treatment": "z", "outcome": "y", "covariates": ["x"]}
        file = File(**{key: tmp_path / f"{key}.csv" for key in files}, **roles | settings)
        return file.draw(1, file.prepare())

    return draw


def folds_per(sample, key):
    return pd.Series(sample.folds.label).groupby(np.asarray(key)).nunique()


def test_a_cluster_stays_in_one_fold_however_its_name_is_typed(drawn):
    table = people(store=[f"{s}{i}" for s in ("shop", "Shop") for i in range(30)])
    table["x"] = np.arange(600) % 30
    sample = drawn(table, cluster="store")
    assert (folds_per(sample, sample.rows.covariates["x"]) == 1).all()


def test_weights_and_chances_follow_their_rows(drawn):
    table = people(w=[0, 1, 3], p=[0.45, 0.55])
    rows = drawn(table, weight="w", assignment_probability="p").rows
    given = table.set_index("x").loc[rows.covariates["x"]]
    assert len(rows) == 400
    np.testing.assert_allclose(rows.weights, given["w"] / 2)
    np.testing.assert_allclose(rows.chances[:, 1], given["p"])


@pytest.mark.parametrize(
    ("key", "values", "message"),
    [
        ("weight", [1, -1], "line 3"),
        ("weight", [1, 2, None], "line 4"),
        ("assignment_probability", [0.5, 1], "line 3.*isn't above 0 and below 1"),
        ("assignment_probability", [0.1, 0.15], "too far from"),
        ("cluster", ["a", ""], "line 3.*is a gap"),
        ("cluster", ["a", "b"], "2 'c' clusters"),
    ],
)
def test_a_bad_design_column_is_refused(drawn, key, values, message):
    with pytest.raises(BakeoffError, match=message):
        drawn(people(c=values), **{key: "c"})


def test_a_cluster_in_both_files_is_refused(drawn):
    with pytest.raises(BakeoffError, match="is also in"):
        drawn(people(c=range(50)), people(seed=1, c=range(49, 99)), cluster="c")


def test_stores_that_differ_by_chance_pass_the_balance_check_only_as_clusters(drawn):
    rng, table = np.random.default_rng(0), people(20_000, store=range(20))
    table["z"], table["x"] = table["store"] % 2, rng.normal(size=20)[table["store"]]
    with pytest.raises(BakeoffError, match="set `cluster`"):
        drawn(table, randomised=True)
    assert drawn(table, randomised=True, cluster="store").rows.clusters.max() == 19


def test_a_test_file_has_its_own_treated_share(drawn):
    past, later = people(z=[0, 1]), people(seed=1, z=[0, 1, 1, 1])
    sample = drawn(past, later, randomised=True)
    np.testing.assert_allclose(sample.rows.chances[:, 1], np.where(sample.folds.test, 0.75, 0.5))


def test_copies_stay_on_one_side_of_every_split(drawn):
    table = people()
    sample = drawn(pd.concat([table, table[:200], table[:50]]))
    assert (folds_per(sample, sample.rows.covariates["x"]) == 1).all()
    assert drawn(table, pd.concat([people(100, 1), table[:70]])).folds.test.sum() == 100
    assert len(set(drawn(pd.concat([table, table[:1]])).rows.clusters)) == len(table)


@pytest.mark.parametrize(("seed", "n_values"), list(enumerate([2, 10, 300, 3_000, 30_000])))
def test_rows_that_are_equal_by_chance_are_no_copies(drawn, seed, n_values):
    rng = np.random.default_rng(seed)
    table = people(3_000, seed, x=rng.integers(n_values, size=3_000), y=rng.random(3_000) < 0.1)
    assert drawn(table.astype(int)).rows.clusters is None


def test_a_count_that_only_one_arm_can_reach_makes_no_copies(drawn):
    rng = np.random.default_rng(0)
    table = people(900, x=rng.integers(-2, 3, 900))
    table["y"] = table["z"] * (2 - table["x"]) + rng.integers(-1, 2, 900)
    assert drawn(table).rows.clusters is None


def test_hillstroms_one_coincidence_is_no_copy(reference_data):
    names = ["recency", "history", "mens", "womens", "zip_code", "newbie", "channel"]
    arms = {"treatment": "segment", "treated": "Womens E-Mail", "control": "No E-Mail"}
    path = reference_data / "hillstrom/hillstrom.csv"
    assert (
        File(file=path, outcome="visit", covariates=names, **arms).prepare().rows.clusters is None
    )


@pytest.mark.parametrize("leak", [lambda y: 1.2 * y, np.exp, lambda y: -y.round(2)])
def test_a_covariate_that_gives_away_the_outcome_is_named(drawn, leak):
    table = people()
    with pytest.raises(BakeoffError, match="'gross' all but gives away"):
        drawn(table.assign(gross=leak(table["y"])), covariates=["x", "gross"])


def test_a_strong_predictor_is_no_leak(drawn):
    table = people()
    assert len(drawn(table.assign(y=table["x"] + 0.2 * table["y"])).rows) == 600


@pytest.mark.parametrize("confounds", [False, True])
def test_rare_levels_are_pooled_unless_they_confound(drawn, confounds):
    rng, level = np.random.default_rng(0), np.arange(6_000) % 300
    table = people(6_000, x=[f"town{i}" for i in level])
    table["z"] = (rng.random(6_000) < 0.5 + confounds * (0.6 * (level % 2) - 0.3)).astype(int)
    assert drawn(table).rows.covariates["x"].nunique() == (300 if confounds else 100)


def test_a_confounder_with_too_many_levels_is_refused(drawn):
    rng, level = np.random.default_rng(0), np.arange(9_000) % 3_000
    table = people(9_000, x=[f"town{i}" for i in level])
    table["z"] = (rng.random(9_000) < 0.2 + 0.6 * (level % 2)).astype(int)
    with pytest.raises(BakeoffError, match="rare ones go with both"):
        drawn(table.assign(y=table["y"] + 2 * (level % 2)))
