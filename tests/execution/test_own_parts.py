"""The examples of docs/extending.md, run from outside the checkout, and the Python API."""

import shutil

import numpy as np
import pandas as pd
import pytest

import bakeoff
from bakeoff.locations import ROOT
from project import Project

EXAMPLES = ROOT / "docs/examples"
FILES = ["my_model.py", "my_metric.py", "my_scenario.py", "robust.stan", "config.yaml", "Snakefile"]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("own") / "own parts")
    project.name = "own_parts"
    for name in FILES:
        shutil.copy(EXAMPLES / name, project.folder)
    with (project.folder / "config.yaml").open("a") as config:
        config.write("report: false\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(project.folder)
        project.returned = bakeoff.run(progress=False)
        yield project


@pytest.mark.parametrize("name", FILES)
def test_the_manual_shows_these_very_files(name):
    text = (EXAMPLES / name).read_text()
    assert text in (ROOT / "docs/extending.md").read_text()
    assert len(text.splitlines()) < 20


def test_the_model_with_the_right_shape_wins(project):
    summary = bakeoff.load("own_parts").summary
    assert summary.equals(project.returned["summary"])
    means = summary.pivot(index="model", columns="metric", values="mean")
    assert means.effect_rmse.sort_values().index.tolist() == ["quadratic", "robust", "ridge"]
    assert (means.WorstError > means.effect_rmse).all()
    assert project.returned.estimates.query("estimand == 'ate'").truth.iloc[0] == pytest.approx(
        1 - 0.25 * 16 / 3, abs=0.005
    )


@pytest.mark.parametrize("model", ["quadratic", "robust"])
def test_refit_gives_the_numbers_of_the_full_run(project, model):
    again = bakeoff.refit(model=model, seed=3)
    row = project.returned.metrics.query("model == @model and seed == 3 and metric == 'WorstError'")
    assert again.scores["WorstError"].value == row.value.item()
    assert np.abs(again.predictions.effect - again.sample.true_effect).max() == row.value.item()


def test_the_example_rule_reads_the_published_summary(project):
    assert project.jobs(project.command("snakemake", "--cores", 1).stderr) == {"means": 1}
    means = pd.read_csv(project.folder / "means.csv", index_col="model")
    assert means.effect_rmse.idxmin() == "quadratic"


def test_an_edit_reruns_only_its_own_part(project):
    def jobs_after_editing(name, old, new):
        path = project.folder / name
        path.write_text(path.read_text().replace(old, new))
        bakeoff.run(progress=False)
        return project.jobs()

    assert jobs_after_editing("my_metric.py", ".max()", ".max() + 0") == {
        "score": 3,
        "summarise": 1,
    }
    edited = jobs_after_editing("my_model.py", "degree: int = 2", "degree: int = 3")
    assert edited == {"fit": 1, "score": 2, "summarise": 1}
