import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError

from bakeoff.core.rows import Rows, two_arm_chances
from bakeoff.errors import BakeoffError, SettingError
from bakeoff.scenarios.file.balance import imbalances
from bakeoff.scenarios.file.scenario import File

EIGHT = ["recency", "history_segment", "history", "mens", "womens", "zip_code", "newbie", "channel"]


def frame(n=60, seed=0, **columns):
    rng = np.random.default_rng(seed)
    plain = {"x": rng.normal(size=n), "z": np.arange(n) % 2, "y": rng.normal(size=n)}
    return pd.DataFrame(plain | {name: np.resize(v, n) for name, v in columns.items()})


@pytest.fixture
def scenario(tmp_path):
    def make(table, test=None, **settings):
        paths = {"file": tmp_path / "train.csv"}
        table.to_csv(paths["file"], index=False)
        if test is not None:
            paths["test_file"] = tmp_path / "test.csv"
            test.to_csv(paths["test_file"], index=False)
        return File(**paths, **{"treatment": "z", "outcome": "y", "covariates": ["x"]} | settings)

    return make


def test_seeds_share_the_rows_and_differ_in_folds(scenario):
    file = scenario(frame())
    setup = file.prepare()
    first, again, second = (file.draw(seed, setup) for seed in (1, 1, 2))
    assert first.rows is second.rows is setup.rows
    assert first.folds.held_out == (0, 1, 2, 3, 4)
    assert np.bincount(first.folds.label[setup.rows.treatment == 1]).tolist() == [6] * 5
    assert (first.folds.label == again.folds.label).all()
    assert (first.folds.label != second.folds.label).any()
    assert setup.design.needs_evidence


def test_a_test_file_keeps_its_places_precision_and_truth(scenario):
    train, test = frame(kind=["a", "b"]), frame(30, 1, kind=["b", "c"], tau=[1.0, 3.0])
    file = scenario(train, test, true_effect="tau", covariates=["x", "kind"])
    setup = file.prepare()
    sample = file.draw(1, setup)
    as_written = sample.rows.take(sample.rows.file_order).covariates
    assert as_written["x"].tolist() == [*train["x"], *test["x"]]
    assert as_written["kind"].cat.codes.tolist()[58:62] == [0, 1, 1, -1]
    assert sample.folds.test.tolist() == [False] * 60 + [True] * 30
    assert set(sample.folds.label[:60]) == {1, 2, 3, 4, 5}
    truth = dict(zip(sample.rows.covariates["x"][60:], sample.true_effect, strict=True))
    assert truth == dict(zip(test["x"], test["tau"], strict=True))
    assert (file.population(setup).ate, file.population(setup).att) == (2, 3)


@pytest.mark.parametrize(
    ("arms", "settings"),
    [
        (["0.0", "1.0"], {}),
        (["FALSE", "True"], {}),
        (["N", "Y"], {}),
        (["no", "yes"], {"treated": True}),
        (["None", "Mail", "none", " mail."], {"treated": "mail", "control": "None"}),
        (["NA", "EU"], {"treated": "EU", "control": "NA"}),
        (["", "mail"], {"control": ""}),
        (["N", "F"], {"treated": "F"}),
        (["2", "1"], {"control": 2}),
    ],
)
def test_arms_by_any_name(scenario, arms, settings):
    rows = scenario(frame(z=arms), **settings).prepare().rows
    assert rows.treatment[rows.file_order].tolist() == [0, 1] * 30


def test_rows_left_out_are_counted(scenario):
    table = frame(80, z=["a", "b", "c", ""])
    table.loc[[0, 1, 5], "y"] = np.nan
    design = scenario(table, treated="a", control="b").prepare().design
    assert design.n_rows == 37
    assert design.notes[0] == (
        "train.csv: 37 of 80 rows used (19 treated, 18 control). Left out: 20 in the arm 'c'; "
        "20 with no z; 3 with no y (1 treated, 2 control)."
    )
    assert "If a gap means zero" in design.notes[1]


@pytest.mark.parametrize(
    ("table", "settings", "place", "message"),
    [
        (frame(w=[1]), {"covariates": None}, "covariates", r"confirm .*covariates: \[x, w\]"),
        (frame(z=[*"abc"]), {}, "treated", r"'a' \(20 rows\).*`treated` and `control`"),
        (frame(z=[1, 2]), {}, "treated", "Say which to compare"),
        (frame(z=[1]), {}, "treatment", "treated and control rows"),
        (frame(z=["mail", "no"]), {"treated": "mial"}, "treated", "Did you mean 'mail'"),
        (frame(), {"covariates": ["x", "xx"]}, "covariates", "unknown column 'xx'"),
        (frame(), {"covariates": ["x", "Y"]}, "covariates", "already has another role"),
        (frame(y=["won", "lost"]), {}, "outcome", "`positive`"),
        (frame(y=[3]), {}, "outcome", "nothing to learn"),
        (frame(), {"assignment_probability": 0.1}, "assignment_probability", "50.0% of the rows"),
        (frame(), {"edges": ["x -> z", "z -> y", "q -> y"]}, "edges", "unknown variable 'q'"),
        (frame(), {"edges": ["x -> z", "z -> y", "y -> x"]}, "edges", "cycle|circle|loop"),
    ],
)
def test_refusals_name_the_setting(scenario, table, settings, place, message):
    with pytest.raises(SettingError, match=message) as refusal:
        scenario(table, **settings).prepare()
    assert refusal.value.place == (place,)


@pytest.mark.parametrize("settings", [{"id": "x"}, {"true_effect": "x"}, {"covariates": ["y"]}])
def test_a_column_with_a_role_is_never_a_covariate(scenario, settings):
    with pytest.raises(ValidationError, match="not a covariate"):
        scenario(frame(), **settings)


def test_rows_that_could_leak_between_folds_or_files_are_refused(scenario):
    with pytest.raises(BakeoffError, match=r"line 52, column 'id': '0' .* also on line 2"):
        scenario(frame(id=range(50)), id="id").prepare()
    with pytest.raises(BakeoffError, match=r"test.csv, line 2, column 'id': '59' .*train.csv"):
        scenario(frame(id=range(60)), frame(seed=1, id=range(59, 119)), id="id").prepare()


def test_too_few_rows_in_an_arm_are_refused(scenario):
    with pytest.raises(BakeoffError, match="6 treated rows"):
        scenario(frame(z=[1] + [0] * 9)).prepare()


def test_without_a_treatment_every_column_but_the_id_predicts(scenario):
    table = frame(y=["won", "lost", "lost"], customer_id=range(60))
    setup = scenario(table, treatment=None, covariates=None, positive="won").prepare()
    assert setup.design.covariates == ("x", "z")
    assert setup.rows.binary_outcome and setup.rows.outcome.sum() == 20


@pytest.mark.parametrize("name", ["Unnamed: 0", "Unnamed: 0.1", "__index_level_0__", "index"])
def test_a_saved_index_is_neither_taken_nor_offered(scenario, name):
    table = frame(**{name: range(60)})
    design = scenario(table, treatment=None, covariates=None).prepare().design
    assert design.covariates == ("x", "z")
    assert f"{name} looks like an id, so no model sees it." in design.notes
    with pytest.raises(SettingError, match=r"covariates: \[x\]"):
        scenario(table, covariates=None).prepare()


def test_a_price_index_is_a_covariate(scenario):
    table = frame(index=np.linspace(99, 101, 60))
    assert "index" in scenario(table, treatment=None, covariates=None).prepare().design.covariates


def test_a_test_file_s_categories_are_matched_or_counted(scenario):
    train, test = frame(x=["east", "west"]), frame(30, 1, x=["EAST", "West", "Atlantis"])
    setup = scenario(train, test).prepare()
    codes = setup.rows.covariates["x"].cat.codes[setup.rows.file_order[60:]]
    assert codes.tolist() == [0, 1, -1] * 10
    note = "test.csv: x has an unseen category, read as a gap, in 10 of its rows."
    assert note in setup.design.notes


@pytest.mark.parametrize(
    ("columns", "settings"),
    [
        ({"y": ["won", "lost", "#REF!"]}, {"positive": "won"}),
        ({"z": ["0", "1", "#REF!"]}, {"treated": "1", "control": "0"}),
    ],
)
def test_a_spreadsheet_s_error_is_no_outcome_and_no_arm(scenario, columns, settings):
    with pytest.raises(BakeoffError, match=r"line 4, .* spreadsheet's error"):
        scenario(frame(**columns), **settings).prepare()
    assert len(scenario(frame(**columns), missing=["#REF!"], **settings).prepare().rows) == 40


def test_dates_in_one_file_and_serial_numbers_in_the_other_are_refused(scenario):
    tables = [frame(x=["2024-01-31", "2024-02-01"]), frame(x=[45322, 45323])]
    for train, test in (tables, tables[::-1]):
        with pytest.raises(BakeoffError, match=r"test.csv, line 2, .* serial number"):
            scenario(train, test).prepare()


def test_a_graph_keeps_a_mediator_out_of_the_default_covariates(scenario):
    edges = ["x -> z", "x -> y", ["z", "m"], "m -> y", "u -> y"]
    design = scenario(frame(m=[0, 1]), covariates=None, edges=edges, hidden=["u"]).prepare().design
    assert (design.covariates, design.default_covariates) == (("m", "x"), ("x",))


def test_hillstrom_consequences_are_refused_by_name(reference_data):
    file = File(
        file=reference_data / "hillstrom/hillstrom.csv",
        treatment="segment",
        treated="Mens E-Mail",
        control="No E-Mail",
        outcome="spend",
        randomised=True,
        covariates=[*EIGHT, "visit", "conversion"],
    )
    with pytest.raises(SettingError, match="Remove conversion, visit from"):
        file.prepare()
    rows = file.changed(covariates=EIGHT).prepare().rows
    difference = rows.outcome[rows.treatment == 1].mean() - rows.outcome[rows.treatment == 0].mean()
    assert difference == pytest.approx(0.77, abs=0.005)


def imbalanced(covariates, treatment):
    chances = two_arm_chances(np.full(len(treatment), treatment.mean()))
    return imbalances(Rows(covariates, np.zeros(len(treatment)), False, treatment, chances=chances))


def test_true_randomisation_passes_with_heavy_tails_rare_levels_and_a_small_arm():
    rng = np.random.default_rng(0)
    covariates = pd.DataFrame(
        {
            "tail": rng.pareto(0.7, 1000),
            "rare": (rng.random(1000) < 0.002).astype(float),
            "shop": pd.Categorical(rng.zipf(2, 1000).clip(max=40).astype(str)),
        }
    )
    arms = ((rng.random(1000) < 0.05).astype(np.int8) for _ in range(300))
    assert not any(imbalanced(covariates, treatment) for treatment in arms)


def test_a_difference_in_spread_or_in_gaps_is_found():
    rng = np.random.default_rng(0)
    treatment = rng.integers(0, 2, 2000).astype(np.int8)
    x = rng.normal(size=2000)
    opened = np.where(treatment & (rng.random(2000) < 0.1), np.nan, x)
    covariates = pd.DataFrame({"fair": x, "spread": x * (1 + treatment), "opened": opened})
    assert set(imbalanced(covariates, treatment)) == {"spread", "opened"}
