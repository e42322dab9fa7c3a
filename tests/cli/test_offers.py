"""Several offers and money, from a config to the tables and the decision list."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner, _NamedTextIOWrapper

from bakeoff.cli.main import app
from bakeoff.errors import BakeoffError
from bakeoff.execution import deciding
from bakeoff.execution.planning.planner import make_plan
from bakeoff.execution.running.inline import run_inline
from bakeoff.report.render import render_figures
from bakeoff.summary.csv import read_csv
from harness import compute, plan_of, tables_of, write_config

FILE = {"file": "t.csv", "treatment": "arm", "treated": ["mail", "call"], "control": "no"}
FILE |= {"outcome": "y", "covariates": ["x"], "id": "id", "folds": 3, "randomised": True}
MONEY = {"value": "worth", "cost": {"mail": 0.5, "Call": "fee"}, "budget": 0.6}
MODELS = {"line": {"kind": "linear", "formula": "arm * x"}}


def bakeoff(*args, typed=None):
    return CliRunner().invoke(app, args, input=typed, catch_exceptions=False).output


def study(decision=MONEY, **settings):
    return {"scenarios": {"s": FILE | settings}, "models": MODELS, "decision": decision}


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(deciding, "complete", lambda p, s, _: run_inline(p, p.wanting(s).targets))
    rng, n = np.random.default_rng(0), 900
    arm, x = rng.choice(["no", "mail", "call"], n), rng.integers(-2, 3, n)
    y = (arm == "mail") * (1 + x) + (arm == "call") * (2 - x) + rng.integers(-1, 2, n)
    frame = pd.DataFrame({"id": range(n), "x": x, "arm": arm, "y": y, "p": 0.33})
    frame["worth"], frame["fee"] = rng.uniform(0.5, 2, n).round(2), rng.uniform(1, 3, n).round(2)
    frame.to_csv("t.csv", index=False)
    return frame


def test_the_list_names_each_rows_offer_within_both_limits(table):
    write_config(study(), ".")
    said, listed = bakeoff("decide", "t.csv", "--total", "450"), read_csv("decisions.csv")
    assert ",".join(listed.columns[6:]) == "lower,upper,cost,effect_call,effect_mail"
    np.testing.assert_allclose(listed["effect_call"], 2 - table["x"], atol=0.3)
    calls, mails = (listed["action"] == arm for arm in ("call", "mail"))
    np.testing.assert_allclose(listed["cost"], calls * table["fee"] + mails * 0.5)
    effect = calls * listed["effect_call"] + mails * listed["effect_mail"]
    np.testing.assert_allclose(listed["net_gain"], table["worth"] * effect - listed["cost"])
    assert 447 < listed["cost"].sum() <= 450 and 538 < calls.sum() + mails.sum() <= 540
    assert said.startswith("Targeting pays")
    assert f"mail: {mails.sum()} rows, costing {mails.sum() / 2:.2f}." in said
    table.assign(fee=table["fee"].mask(table.index == 7)).to_csv("new.csv", index=False)
    with pytest.raises(BakeoffError, match=r"new.csv.*line 9.*fee.*gap"):
        bakeoff("decide", "new.csv")


def test_the_tables_follow_neither_the_order_of_the_rows_nor_that_of_the_arms(table):
    first = tables_of(compute(study(), "."))
    assert first["offers"]["spend"][1] == pytest.approx(0.5 * first["offers"]["share"][1])
    assert first["offers"]["share"].sum() == pytest.approx(0.6)
    assert first["estimates"].columns[-1] == "arm"
    table[::-1].to_csv("t.csv", index=False)
    second = tables_of(compute(study(treated=["call", "mail"]), "."))
    for name in ("policies", "offers", "spending", "summary"):
        pd.testing.assert_frame_equal(first[name], second[name])


def test_changing_the_money_refits_nothing(table):
    compute(study(), ".")
    pending = plan_of(study({"cost": "worth", "spend": 1}), ".").pending()
    assert "select" in (rules := {job.rule for job in pending}) and "fit" not in rules


@pytest.mark.parametrize(
    ("decision", "settings", "message"),
    [
        ({"cost": {"mail": 1}}, {}, r"yaml:\d+.*'call' has no cost"),
        ({"cost": {"mail": 1, "call": -1}}, {}, r"cost.call.*can't be negative"),
        ({"cost": {"mail": 1, "call": None}}, {}, r"cost.call.*give a finite number"),
        ({"cost": {"mail": 1, "call": 1, "no": 1}}, {}, "unknown treated arm 'no'"),
        ({"cost": "x"}, {}, r"t.csv.*line \d+.*negative cost"),
        ({"value": "wort"}, {}, r"value.*Did you mean 'worth'"),
        ({"cost": "spent"}, {"randomised": False}, "'spent' follows the treatment"),
        ({}, {"treated": ["mail", "Mail"]}, "listed twice"),
        ({}, {"treated": ["mail", "rare"]}, "3 'rare' rows.*leave that arm out"),
        ({}, {"assignment_probability": 0.3}, "a chance for each arm"),
        ({}, {"assignment_probability": {"mail": 0.3}}, "'call' has no chance"),
        ({}, {"assignment_probability": {"mail": 0.5, "call": 0.5}}, "none for the control"),
        ({}, {"assignment_probability": {"mail": "p", "call": "p", "no": 0.5}}, r"line 5.*1\.16"),
        ({}, {"assignment_probability": {"mail": 0.1, "call": 0.45}}, "too far from"),
    ],
)
def test_bad_money_arms_and_chances_are_refused(table, decision, settings, message):
    table["spent"] = table["fee"] * (table["arm"] != "no")
    table.loc[:2, "arm"] = "rare"
    table.to_csv("t.csv", index=False)
    with pytest.raises(BakeoffError, match=f"(?s){message}"):
        plan_of(study(decision, **settings), ".")


def test_chances_that_are_rounded_are_scaled_to_add_up(table):
    given = dict.fromkeys(["no", "mail", "call"], "p")
    case = plan_of(study(assignment_probability=given), ".").study.cases[0]
    np.testing.assert_allclose(case.samples.setup().rows.chances, 1 / 3)


@pytest.mark.parametrize(
    ("options", "typed"),
    [
        (["--control", "no", "--cost", "mail=0.5,call=fee"], None),
        (["--treated", "mail,call", "--cost", "mail=0.5, call=fee"], None),
        ([], "call,mail\nno\nfee\n0.5\n"),
    ],
)
def test_init_takes_all_the_offers_and_their_costs(table, options, typed, monkeypatch):
    monkeypatch.setattr(_NamedTextIOWrapper, "isatty", lambda self: typed is not None)
    roles = "--treatment", "arm", "--outcome", "y", "--covariates", "x"
    bakeoff("init", "--data", "t.csv", *roles, *options, typed=typed)
    found = make_plan(Path("config.yaml")).study
    assert found.cases[0].design.offers == ("call", "mail")
    assert found.decision.cost == {"call": "fee", "mail": 0.5}


def test_a_simulated_world_knows_each_offers_effect_and_the_regret(tmp_path):
    variables = {
        "x": "uniform(-1, 1)",
        "z": "categorical(no=0.4, mail=0.3 + 0.2 * x, call=0.3 - 0.2 * x)",
        "y": 'normal(x + (z == "mail") * (1 + x) + (z == "call") * (2 - x), 0.1)',
    }
    models = {"right": {"kind": "linear", "formula": "z * x"}, "trees": "lightgbm", "aipw": "aipw"}
    config = {"scenarios": {"s": {"variables": variables, "treatment": "z", "outcome": "y"}}}
    config |= {"seeds": 2, "models": models | {"flat": "constant"}}
    config |= {"decision": {"cost": {"mail": 0.5, "call": 1.5}}}
    found = compute(config | {"explain": {"arm": "call", "rows": 20, "seeds": 1}}, tmp_path)
    tables = tables_of(found)
    truths = tables["estimates"].groupby(["estimand", "arm"])["truth"].first()
    # Among those who get mail, x has a mean of 0.2 E[x²] / 0.3.
    assert truths.tolist() == pytest.approx([2, 1, 2 + 2 / 9, 1 + 2 / 9], abs=1e-3)
    regret = tables["summary"].query("metric == 'regret'").set_index("model")["mean"]
    # The best offer gains 0.5 + |x|, and either one for all gains 0.5.
    assert regret["right"] < 0.001 and regret["flat"] == pytest.approx(0.5, abs=0.04)
    assert "figures/effects.png" in render_figures(found, tables)
