"""`bakeoff init` and `bakeoff decide`."""

import os
import re
import subprocess
import sys
from pathlib import Path

import duckdb
import lightgbm  # noqa: F401  Fits fork from this process, and so need not each import it.
import numpy as np
import pandas as pd
import pytest
from ruamel.yaml import YAML
from typer.testing import CliRunner, _NamedTextIOWrapper

from bakeoff.cli.main import app
from bakeoff.errors import BakeoffError
from bakeoff.execution import deciding
from bakeoff.execution.planning.planner import make_plan
from bakeoff.execution.running.inline import run_inline
from bakeoff.locations import ROOT, shipped_studies
from bakeoff.summary.csv import read_csv
from harness import compute, tables_of, write_config

DATA = ("init", "--data", "t.csv", "--treatment", "arm", "--outcome", "y")


def bakeoff(*args, typed=None):
    done = CliRunner().invoke(app, args, input=typed, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.output


def scenario():
    return make_plan(Path("config.yaml")).study.cases[0].scenario


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    arm, x = rng.choice(["007", "no", "other"], 900), rng.normal(size=900)
    frame = pd.DataFrame({"user_id": range(900), "x": x, "年齢: #1": rng.integers(0, 9, 900)})
    frame["arm"], frame["opened"] = arm, (arm == "007") & (rng.random(900) < 0.5)
    frame["y"] = (arm == "007") * (1 + x) + rng.normal(size=900) / 2
    frame.to_csv("t.csv", index=False)
    return frame


def test_the_tutorial_runs_as_written(tmp_path):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/your-data.md").read_text("utf-8"), re.S)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["sh", "-ec", "".join(blocks)],
        cwd=tmp_path,
        env=os.environ | {"PATH": path},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert "Targeting pays" in (tmp_path / "results/campaign/report.html").read_text("utf-8")
    decisions, new = read_csv(tmp_path / "decisions.csv"), pd.read_csv(tmp_path / "next.csv")
    assert ",".join(decisions) == "customer,effect,net_gain,action,stability,caution,lower,upper"
    lift = 12 * (new["months_idle"] > 6)
    assert lift.between(decisions["lower"], decisions["upper"]).mean() > 0.9
    assert (decisions["upper"] - decisions["lower"]).median() < 8
    assert decisions["customer"][0] == "004000"
    assert ((decisions["action"] == "treat") == (new["months_idle"] > 6)).mean() > 0.95
    rule = re.search(r"^CASE$.*^END$", done.stdout, re.M | re.S)[0]
    by_rule = duckdb.connect().from_df(new).project(rule).fetchall()
    assert (decisions["action"] == [action for (action,) in by_rule]).mean() > 0.95
    offers = read_csv(tmp_path / "offers/decisions.csv")
    assert 1196 < offers["cost"].sum() <= 1200
    assert new["months_idle"][offers["action"] == "coupon"].min() > 6
    assert new["past_spend"][offers["action"] == "call"].min() > 60


def test_init_takes_the_design(table):
    table.assign(w=table.index % 3 + 1, p=0.5, shop=table.index // 5).to_csv("t.csv", index=False)
    design = "--cluster", "shop", "--weight", "w", "--chance", "p", "--covariates", "x"
    assert "clusters, by shop" in bakeoff(*DATA, "--treated", "007", "--control", "no", *design)
    found = scenario()
    assert (found.cluster, found.weight, found.assignment_probability) == ("shop", "w", "p")


def test_init_copies_a_shipped_study_and_never_overwrites(table):
    with pytest.raises(BakeoffError, match="Did you mean 'three-winners'"):
        bakeoff("init", "three-winner")
    bakeoff("init")
    with pytest.raises(BakeoffError, match="already here"):
        bakeoff(*DATA)
    assert Path("config.yaml").read_bytes() == shipped_studies()["three-winners"].read_bytes()


def test_the_suggested_covariates_leave_out_a_column_of_names(table):
    table.assign(who=[f"person {n}" for n in range(len(table))]).to_csv("t.csv", index=False)
    bakeoff(*DATA, "--treated", "007", "--control", "no")
    with pytest.raises(BakeoffError, match=r"covariates: \[.*x") as refusal:
        scenario()
    assert "who" not in str(refusal.value)


def test_in_a_script_covariates_wait_for_confirmation(table):
    said = bakeoff(*DATA, "--treated", "007", "--control", "no", "--randomised")
    assert "opened differs between the arms" in said and "user_id looks like an id" in said
    with pytest.raises(BakeoffError, match="confirm the covariates"):
        scenario()
    config = Path("config.yaml")
    config.write_text(config.read_text("utf-8").replace("# covariates", "covariates"), "utf-8")
    assert scenario().covariates == ("x", "年齢: #1")
    assert (scenario().treated, scenario().control) == ("007", "no")


def test_at_a_terminal_init_asks(table, monkeypatch):
    monkeypatch.setattr(_NamedTextIOWrapper, "isatty", lambda self: True)
    said = bakeoff(*DATA, typed="1\nno\nxx\n1-2\n")
    assert "Did you mean 'x'?" in said
    assert (scenario().treated, scenario().covariates) == ("007", ("x", "年齢: #1"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--covariates", "x,opened", "--randomised"), "Remove opened"),
        (("--covariates", "x", "--budget", "20"), "--budget"),
        (("--encoding", "utf-99"), "unknown encoding"),
    ],
)
def test_a_refused_init_writes_nothing(table, options, message):
    with pytest.raises(BakeoffError, match=message):
        bakeoff(*DATA, "--treated", "007", "--control", "no", *options)
    assert not Path("config.yaml").exists()


@pytest.fixture
def decide(table, monkeypatch):
    """`bakeoff decide`, with the jobs run in this process. The tutorial goes through Snakemake."""

    def run_here(plan, stages, cores):
        run_inline(plan, plan.wanting(stages).targets)

    def run(new, *options, decision=None, **settings):
        file = {"file": "t.csv", "treatment": "arm", "treated": "007", "control": "no", "folds": 3}
        file |= {"outcome": "y", "covariates": ["x"], "id": "user_id", **settings}
        models = {"linear": {"kind": "linear", "formula": "arm * x"}}
        write_config({"scenarios": {"s": file}, "models": models, "decision": decision or {}}, ".")
        pd.DataFrame(new).to_csv("new.csv", index=False)
        return bakeoff("decide", "new.csv", *options), read_csv("decisions.csv")

    monkeypatch.setattr(deciding, "complete", run_here)
    return run


def test_decide_applies_the_fit_on_all_rows(table, decide):
    new = {"user_id": ["01", "=1+1", "03"], "x": [1, -2, 50]}
    said, decisions = decide(new, decision={"value": 2, "cost": 2})
    arms = (table[table["arm"] == arm] for arm in ("007", "no"))
    treated, control = (np.polyval(np.polyfit(arm["x"], arm["y"], 1), new["x"]) for arm in arms)
    np.testing.assert_allclose(decisions["net_gain"], 2 * (treated - control) - 2)
    assert decisions["user_id"].tolist() == new["user_id"]
    assert decisions["action"].tolist() == ["treat", "control", "treat"]
    assert decisions["stability"].tolist() == [1, 1, 1]
    assert decisions["caution"].notna().tolist() == [False, False, True]
    assert '"\'=1+1"' in Path("decisions.csv").read_text() and "a ' put in front" in said


def test_without_a_gain_from_targeting_everyone_gets_the_same_action(decide):
    new = {"user_id": range(3), "x": [-30, 0, 30]}
    said, decisions = decide(new, decision={"cost": 9})
    assert said.startswith("No model beats treating no one")
    assert set(decisions["action"]) == {"control"} and decisions["effect"].nunique() == 1
    _, named = decide(new, "--model", "linear", decision={"cost": 9})
    assert named["action"].tolist() == ["control", "control", "treat"]


def test_an_unproven_best_bet_is_named_alike_everywhere(table, decide):
    rng = np.random.default_rng(1)
    table["y"] = (table["arm"] == "007") * (1 + 0.1 * table["x"]) + 2 * rng.normal(size=900)
    table.to_csv("t.csv", index=False)
    new, rule = {"user_id": range(10), "x": np.linspace(-2, 2, 10)}, {"budget": 0.2}
    said, decisions = decide(new, decision=rule, randomised=True)
    assert re.match(r"Targeting probably pays: use linear\..* could lose \d", said)
    assert "by linear" in said and decisions["action"].tolist() == 8 * ["control"] + 2 * ["treat"]
    assert decisions["lower"].isna().all()
    tables = tables_of(compute(YAML(typ="safe").load(Path("config.yaml")), Path.cwd()))
    ruling = tables["verdict"].set_index("question").loc["decision"]
    assert (ruling["call"], ruling["winner"]) == ("targeting probably pays", "linear")
    assert "treat at random" in ruling["tied_with"]
    (recommended,) = tables["policies"].query("recommended").itertuples()
    assert (recommended.policy, recommended.value) == ("targeted", ruling["mean"])


def test_decide_works_with_a_test_file(table, decide):
    table[:600].to_csv("t.csv", index=False)
    table[600:].to_csv("later.csv", index=False)
    new = {"user_id": range(201), "x": np.linspace(-1, 1, 201)}
    _, decisions = decide(new, test_file="later.csv", decision={"cost": 1})
    assert decisions["stability"].between(0, 1, inclusive="neither").any()


@pytest.mark.parametrize(
    ("options", "settings", "message"),
    [
        (("-o", "t.csv"), {}, "would overwrite t.csv"),
        (("--model", "liner"), {}, "Did you mean 'linear'"),
        ((), {"covariates": ["x", "年齢: #1"]}, "new.csv: unknown column"),
        ((), {"covariates": ["x", "opened"]}, "Poor overlap.*--model"),
    ],
)
def test_decide_refuses(decide, options, settings, message):
    with pytest.raises(BakeoffError, match=message):
        decide({"user_id": [1], "x": [0], "opened": [0]}, *options, **settings)
    assert not Path("decisions.csv").exists()
