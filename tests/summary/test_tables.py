import numpy as np
import pandas as pd
import pytest
from ruamel.yaml import YAML

from bakeoff.locations import ROOT
from harness import compute, tables_of
from made_up import WORLD, doctored_config

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def run(folder, config):
    return tables_of(compute(config, folder))


def said(tables, topic):
    findings = tables["findings"]
    return " ".join(findings["text"][findings["topic"] == topic])


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mixed")
    models = {"good": {}, "zero": {"scale": 0}, "flaky": {"bias": 0.3, "fails_every": 3}}
    config = doctored_config(folder, models, metrics=["wrong_choice", "pred_rmse", "auc"])
    config["models"]["naive"] = {"kind": "difference"}
    return run(folder, config)


def test_tables_start_with_the_promised_columns(mixed):
    promised = {
        "metrics": "scenario seed model metric value status",
        "summary": "scenario model metric mean se sd q05 q95 n n_failed",
        "wins": "scenario metric model rival win_rate",
        "estimates": "scenario seed model estimand estimate se lower upper truth",
        "verdict": "scenario question metric winner tied_with",
    }
    for name, columns in promised.items():
        assert " ".join(mixed[name].columns).startswith(columns)
        assert "adjustment" in mixed[name]


def test_summary_and_wins_follow_from_the_metrics(mixed):
    own = mixed["metrics"].query("metric == 'pred_rmse'")
    values = own.pivot_table(index="seed", columns="model", values="value")
    summary = mixed["summary"].query("metric == 'pred_rmse' and n > 0").set_index("model")
    naive = {"mean": values.mean(), "se": values.sem(), "q95": values.quantile(0.95)}
    for column, expected in naive.items():
        assert summary[column].to_dict() == pytest.approx(expected.to_dict())
    losses = values.fillna(np.inf)
    wins = mixed["wins"].query("metric == 'pred_rmse'")
    assert len(wins) == 6
    for row in wins.itertuples():
        assert row.win_rate == pytest.approx((losses[row.model] < losses[row.rival]).mean())


def test_a_model_that_predicts_no_effect_is_never_wrong_but_loses_the_decision(mixed):
    assert (
        mixed["summary"].query("model == 'zero' and metric == 'wrong_choice'")["mean"].item() == 0
    )
    decision = mixed["verdict"].query("question == 'decision'")
    assert decision[["metric", "winner"]].to_numpy().tolist() == [["regret", "good"]]


def test_the_verdict_answers_questions_whose_metrics_are_not_shown(mixed):
    assert set(mixed["metrics"]["metric"]) == {"wrong_choice", "pred_rmse", "auc"}
    deciding = ["pred_rmse", "effect_rmse", "average_abs_error", "regret"]
    assert mixed["verdict"]["metric"].tolist() == deciding
    assert set(mixed["verdict"]["level"]) == {0.05 / 4}


def test_failures_are_counted_in_every_table(mixed):
    flaky = {name: t[t["model"] == "flaky"] for name, t in mixed.items() if "model" in t}
    for name in ("estimates", "diagnostics"):
        assert flaky[name].query("status == 'failed'")["seed"].tolist() == list(range(3, 31, 3))
    for name in ("wins", "performance", "failures"):
        assert set(flaky[name]["n_failed"]) == {10}
    assert flaky["summary"].set_index("metric")["n_failed"].to_dict() == {
        "wrong_choice": 10,
        "pred_rmse": 10,
        "auc": 0,
    }
    assert "flaky failed on 10 of 30 seeds" in said(mixed, "failures")


def test_a_metric_that_does_not_apply_says_why(mixed):
    naive = mixed["summary"].query("model == 'naive' and metric == 'pred_rmse'").iloc[0]
    assert (naive["status"], naive["n_failed"]) == ("not_applicable", 0)
    assert "no outcomes" in naive["cause"]
    assert "for naive" in said(mixed, "coverage")


def test_the_less_stable_model_and_a_changing_winner_are_named(tmp_path):
    models = {"steady": {"bias": 0.1, "noise": 0.001}, "erratic": {"noise": 0.3, "scale": 0.2}}
    tables = run(tmp_path, doctored_config(tmp_path, models, seeds=60))
    assert "steady takes prediction, individual effects and the decision" in said(
        tables, "reversal"
    )
    assert "erratic takes the average effect" in said(tables, "reversal")
    assert "decisions of erratic are less stable than those of steady" in said(tables, "stability")


def test_a_grid_has_its_settings_as_columns_and_says_where_the_winner_flips(tmp_path):
    variables = {**WORLD["variables"], "y": "normal(x + z * (2*x - 1 + lift), sd)"}
    world = {
        **WORLD,
        "variables": variables,
        "parameters": {"sd": 0.2, "lift": 0},
        "vary": {"lift": [0, 0.5], "sd": [0.1]},
    }
    config = doctored_config(tmp_path, {"low": {}, "high": {"bias": 0.5}}, world, seeds=10)
    tables = run(tmp_path, config)
    effects = tables["verdict"].query("question == 'individual_effects'")
    assert effects.set_index("lift")["winner"].to_dict() == {0: "low", 0.5: "high"}
    assert set(tables["summary"]["vary_sd"]) == {0.1}
    assert "The winner on individual effects flips" in said(tables, "grid")


def test_on_a_file_errors_come_from_the_rows_and_more_seeds_do_not_shrink_them(tmp_path):
    rng = np.random.default_rng(0)
    x, z = rng.uniform(size=600), rng.integers(2, size=600)
    table = pd.DataFrame({"x": x, "z": z, "y": rng.normal(x + z * (2 * x - 1), 0.5)})
    table.to_csv(tmp_path / "rows.csv", index=False)
    world = {"file": "rows.csv", "treatment": "z", "outcome": "y", "covariates": ["x"]}
    world["randomised"] = True
    models = {"right": {"noise": 0}, "off": {"noise": 0, "bias": 0.3}}
    one, many = (
        run(tmp_path, doctored_config(tmp_path, models, world, seeds=seeds))["wins"]
        .query("model == 'right' and rival == 'off'")
        .set_index("metric")
        for seeds in (1, 4)
    )
    right = table["y"] - x - z * (2 * x - 1)
    gaps = (right - 0.3 * z).abs() - right.abs()
    for wins in (one, many):
        assert wins.loc["pred_mae", ["gap", "gap_se"]].tolist() == pytest.approx(
            [gaps.mean(), gaps.sem()]
        )
    for metric in ("dr_loss", "r_loss", "policy_value", "qini"):
        assert many.loc[metric, "gap_se"] == pytest.approx(one.loc[metric, "gap_se"], rel=0.15)


def test_the_default_study_says_which_model_wins_which_question(tmp_path):
    config = YAML(typ="safe").load(ROOT / "config.yaml")
    tables = run(tmp_path, {**config, "seeds": 20})
    assert "lightgbm takes prediction" in said(tables, "reversal")
    assert "linear_advi takes individual effects" in said(tables, "reversal")
    assert "decisions of lightgbm are less stable" in said(tables, "stability")
    assert "linear_exact is the same model and beats it" in said(tables, "inference")


@pytest.mark.parametrize("name", ["overlap", "nonlinear"])
def test_the_winner_flips_between_the_corners_of_a_shipped_grid(name, tmp_path):
    config = YAML(typ="safe").load(ROOT / "studies" / f"{name}.yaml")
    (scenario,) = config["scenarios"].values()
    scenario["vary"] = {key: [values[0], values[-1]] for key, values in scenario["vary"].items()}
    tables = run(tmp_path, {**config, "seeds": 8})
    assert "The winner on individual effects flips" in said(tables, "grid")
