"""What is published holds no single row's value, and no absolute path."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bakeoff.config.loading import load_config
from bakeoff.config.resolved import resolved_yaml
from bakeoff.core.rows import Rows
from bakeoff.errors import FitError
from bakeoff.locations import ROOT
from bakeoff.models.base import Context
from bakeoff.models.estimators.difference import Difference
from bakeoff.privacy import public_cause
from small_study import small_study

OWN = """
from bakeoff import Metric, Model

class Blabs(Model):
    def fit(self, rows, context):
        raise ValueError(f"can't use {rows.covariates.salary.max()}")

class AlsoBlabs(Metric):
    question = "prediction"
    def score(self, answers, reference):
        raise ValueError(f"can't judge {reference.outcome.max()}")
"""


def test_a_failures_message_reaches_the_terminal_and_the_logs_alone(project):
    rows = "".join(f"{i % 7 or 98765.25},{i % 3 or 54321.75}\n" for i in range(30))
    (project.folder / "staff.csv").write_text(f"salary,y\n{rows}")
    (project.folder / "own.py").write_text(OWN)
    scenario = {"file": str(project.folder / "staff.csv"), "outcome": "y"}
    models = {"blabs": "own.py:Blabs", "linear": "linear"}
    config = small_study(seeds=1, scenarios={"s": scenario}, models=models, report=True)
    project.write(config | {"metrics": ["own.py:AlsoBlabs"]})
    assert "can't use 98765.25" in project.run(ok=False).stderr

    def text_under(folder):
        return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())

    published, logs = text_under(project.results), text_under(project.folder / ".bakeoff/logs")
    assert b"ValueError" in published
    for private in (b"98765.25", b"54321.75"):
        assert private in logs and private not in published
    assert bytes(project.folder.parent) not in published


@pytest.mark.parametrize(
    ("message", "public"),
    [
        ("no file '{here}/data/a b.txt'", "no file 'data/a b.txt'"),
        ("no file /srv/ana/a.txt here", "no file a.txt here"),
        ("a/b is over 1/2", "a/b is over 1/2"),
    ],
)
def test_a_cause_loses_its_folders(message, public, project, monkeypatch):
    monkeypatch.chdir(project.folder)
    assert public_cause(FitError(message.format(here=Path.cwd())), True) == public


def test_the_resolved_config_spells_out_no_far_path(project):
    config = small_study(
        models={"m": {"kind": "stan", "program": str(ROOT / "stan/gaussian.stan")}}
    )
    project.write(config)
    loaded, _ = load_config(project.folder / "config.yaml")
    assert "program: gaussian.stan" in resolved_yaml(loaded, Path("/srv/studies/one"))


def test_the_balance_figure_names_no_rare_category():
    city = pd.Categorical(["Oslo", "Lima"] * 30 + ["Tinyville"])
    arms = np.resize(np.int8([0, 0, 1, 1]), 61)
    rows = Rows(pd.DataFrame({"city": city}), np.arange(61.0), treatment=arms)
    labels = [row.feature for row in Difference().fit(rows, Context(1)).balance]
    assert labels == ["city=Lima", "city=Oslo", "city (a rare category)"]
