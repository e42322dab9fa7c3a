"""`compare`, as a notebook or a script calls it."""

import os
import pickle
import signal
import subprocess
import sys

import nbformat
import numpy as np
import pandas as pd
import psutil
import pytest
from econml.metalearners import TLearner
from nbclient import NotebookClient
from sklearn.ensemble import RandomForestRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import bakeoff
from bakeoff.cache.keys import Hasher
from bakeoff.config.arguments import WHOLE, Arguments
from bakeoff.execution.planning.planner import make_plan
from bakeoff.locations import ROOT
from bakeoff.summary.csv import read_csv
from policies import COVARIATES, customers, policy_of
from project import wait_until

ROLES = {"treatment": "z", "outcome": "y", "covariates": list(COVARIATES), "folds": 3}
LINE = {"kind": "linear", "formula": "z * (age + plan)"}
OWN_MODEL = """
import bakeoff

SLOPE = 0.1

class Guess(bakeoff.Fit):
    def predict(self, covariates, treatment=None):
        return bakeoff.Predictions(effect=SLOPE * covariates["age"].to_numpy() - 3)

class Hunch(bakeoff.Model):
    def fit(self, rows, context):
        return Guess()
"""
SCRIPT = """
import pickle, sys
import polars as pl
from sklearn.linear_model import Ridge

past, settings = pickle.loads(sys.stdin.buffer.read())
frame = pl.DataFrame(past.to_dict("list")).fill_nan(None).cast({"plan": pl.Categorical})
frame.write_parquet("past.parquet")
settings["models"] |= {"hunch": Hunch(), "ridge": {"kind": "t_learner", "base": Ridge(alpha=3)}}
results = bakeoff.compare(frame, **settings)
results.save("saved")
results.policy("line").save("compared.json")
assert results.policy("line").decide(frame).equals(results.policy("line").decide(past))
assert results.policy("hunch").decide(frame).effect_1.tolist() == (0.1 * past.age - 3).tolist()
SLOPE = 0
assert set(Guess().predict(frame).effect) == {-3}
"""


def same_lists(project, policy, new, *options):
    """The command's, the exported policy's, and that of `policy`."""
    new.to_csv(project.folder / "new.csv", index=False)
    project.bakeoff("decide", "new.csv", "-o", "study.csv", *options)
    project.bakeoff("export", "-o", "exported.json", *options)
    expected = read_csv(project.folder / "study.csv")
    assert expected.action.nunique() == len(policy.offers) + 1
    for own in (policy, bakeoff.Policy.load(project.folder / "exported.json")):
        found = own.decide(new).replace({"caution": {"": np.nan}})
        pd.testing.assert_frame_equal(found, expected, check_dtype=False, rtol=1e-12)


def test_with_two_arms_the_command_and_compare_agree(project, tmp_path, monkeypatch, capsys):
    past, study = customers(500), {"decision": {"cost": 0.5, "budget": 0.3}, "report": False}
    past.to_csv(project.folder / "past.csv", index=False)
    scenario = ROLES | {"id": "id", "randomised": True}
    study["models"] = {"auto": "auto"}
    project.write(study | {"scenarios": {"data": scenario | {"file": "past.csv"}}})
    project.run()
    (empty := tmp_path / "empty").mkdir()
    monkeypatch.chdir(empty)
    monkeypatch.setattr("tempfile.tempdir", str(empty))
    results = bakeoff.compare(past, **scenario, **study)
    assert not any(empty.iterdir()) and "% done" in capsys.readouterr().err
    assert results.tables == sorted(name.removesuffix(".csv") for name in project.tables())
    for name in results.tables:
        pd.testing.assert_frame_equal(results[name], project.table(name), check_exact=True)
    same_lists(project, results.policy(), customers(100, seed=1))


def test_with_several_arms_polars_and_a_scripts_own_models_they_agree_too(project):
    past = customers(600, n_offers=2)
    scenario = ROLES | {"id": "id", "randomised": True, "control": 0, "treated": [1, 2]}
    study = {"decision": {"cost": {"1": "price", "2": 0.5}, "spend": 0.3}, "report": False}
    arguments = pickle.dumps((past, scenario | study | {"models": {"line": LINE}}))
    command = [sys.executable, "-c", OWN_MODEL + SCRIPT]
    subprocess.run(command, input=arguments, cwd=project.folder, check=True)
    (project.folder / "own.py").write_text(OWN_MODEL)
    ridge = {"kind": "sklearn", "estimator": "sklearn.linear_model.Ridge", "params": {"alpha": 3}}
    own = {"hunch": "own.py:Hunch", "ridge": {"kind": "t_learner", "base": ridge}}
    scenarios = {"data": scenario | {"file": "past.parquet"}}
    project.write(study | {"models": {"line": LINE, **own}, "scenarios": scenarios})
    project.run()
    assert {p.name: p.read_bytes() for p in project.folder.glob("saved/*.csv")} == project.tables()
    compared = bakeoff.Policy.load(project.folder / "compared.json")
    same_lists(project, compared, customers(100, seed=1), "--model", "line")


def test_the_notebook_runs_in_a_kernel_and_shows_the_verdict(tmp_path):
    notebook = nbformat.read(ROOT / "docs/examples/policy.ipynb", 4)
    NotebookClient(notebook, timeout=600).execute(cwd=tmp_path)
    shown = [cell.outputs[-1].data for cell in notebook.cells if cell.get("outputs")]
    assert "<img" in shown[0]["text/html"] and "months_idle" in shown[0]["text/html"]
    assert "Targeting pays" in shown[0]["text/plain"]
    assert [w for w in shown[1]["text/plain"].split() if w in ("control", "treat")] == [
        "control",
        "treat",
    ]
    assert [path.name for path in tmp_path.iterdir()] == ["policy.json"]


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupt_stops_every_process_and_leaves_nothing(tmp_path, sent):
    code = (
        "import bakeoff, pandas as pd, time\n"
        "class Slow(bakeoff.Model):\n"
        "    def check(self, design): open('checking', 'w'); time.sleep(600)\n"
        "    def fit(self, rows, context): pass\n"
        "frame = pd.DataFrame({'x': range(99), 'y': range(99)})\n"
        "bakeoff.compare(frame, outcome='y', models={'slow': Slow})"
    )
    script = subprocess.Popen(
        [sys.executable, "-c", code],
        env=os.environ | {"TMPDIR": str(tmp_path)},
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_until(lambda: any(tmp_path.glob("*/checking")))
    started = psutil.Process(script.pid).children(recursive=True)
    script.send_signal(sent)
    assert (b"KeyboardInterrupt" in script.communicate()[1]) == (sent == signal.SIGINT)
    wait_until(lambda: not any(p.is_running() and p.status() != "zombie" for p in started))
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("settings", "study", "message"),
    [
        ({"outcome": "spend"}, {}, "^outcome: past.csv: unknown column 'spend'"),
        ({"covariate": []}, {}, "^covariate: unknown key 'covariate'. Did you mean 'covariates'"),
        ({}, {"decision": {"budget": 2}}, r"^decision\['budget'\]: should be less than"),
        ({}, {"models": {"m": {"kind": "t_learner", "base": "lgbm"}}}, r"^models\['m'\]\['base'\]"),
    ],
)
def test_an_error_names_the_argument(tmp_path, monkeypatch, settings, study, message):
    monkeypatch.chdir(tmp_path)
    customers(200).to_csv("past.csv", index=False)
    given = Arguments.of({"models": {"m": LINE}} | study, ROLES | {"file": "past.csv"} | settings)
    with pytest.raises(bakeoff.BakeoffError, match=message):
        make_plan(given.path, {WHOLE: given})


def test_a_live_estimator_is_copied_and_seeded_for_each_fit():
    forest = make_pipeline(FunctionTransformer(lambda x: x), RandomForestRegressor(3))
    models = Arguments.of({"models": {"a": forest, "b": TLearner(models=forest[-1])}}, {}).settings
    past = customers(100)
    first, again = (policy_of(models["models"]["a"], past).decide(past) for _ in range(2))
    pd.testing.assert_frame_equal(first, again)
    assert policy_of(models["models"]["b"], past).decide(past).effect.corr(first.effect) > 0.3
    assert not hasattr(forest[-1], "estimators_")


def test_live_classes_of_one_name_have_their_own_keys():
    def model(slope):
        class Made(bakeoff.Model):
            def fit(self, rows, context):
                return slope

        return Made()

    hasher = Hasher()
    assert hasher.key(model(1)).digest != hasher.key(model(2)).digest
