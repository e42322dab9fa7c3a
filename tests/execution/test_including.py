"""The workflow as a Snakemake user meets it: from their own Snakefile, with no profile."""

import re
import shutil

import pytest

from project import Project
from small_study import EXACT, small_study

SNAKEFILE = """
import bakeoff

configfile: "mine.yaml"

include: bakeoff.SNAKEFILE

rule all:
    input: "copy.csv"

rule copy:
    input: "results/test/summary.csv"
    output: "copy.csv"
    params: config["greeting"]
    shell: "cp {input} {output}"

onstart:
    print("the user's own hook")
"""
STUDY = small_study(seeds=2, models={"exact": EXACT}, report=True)
FEEDS = {
    "data -> fit", "fit -> score", "truth -> score", "score -> summarise", "summarise -> plot",
    "plot -> report", "report -> publish", "publish -> copy",
}  # fmt: skip


def with_own_rules(folder):
    project = Project(folder)
    project.write(STUDY)
    (folder / "Snakefile").write_text(SNAKEFILE)
    (folder / "mine.yaml").write_text("greeting: hello")
    return project


def snakemake(project, *args, ok=True):
    return project.command("snakemake", "--cores", 2, *args, ok=ok)


def ran(project, *args):
    jobs = project.jobs(snakemake(project, *args).stderr)
    return set(jobs) - {"all"}


def edges(project, graph):
    dot = snakemake(project, graph).stdout
    rule = dict(re.findall(r'(\d+)\[label = "(\w+)', dot))
    return {f"{rule[a]} -> {rule[b]}" for a, b in re.findall(r"(\d+) -> (\d+)", dot)}


def plans(project):
    rows = [line.split("\t") for line in snakemake(project, "--summary").stdout.splitlines()[1:]]
    return {row[0]: row[-1] for row in rows}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    project = with_own_rules(tmp_path_factory.mktemp("finished"))
    done = snakemake(project, "copy.csv", "results/test/figures/densities.png")
    assert "the user's own hook" in done.stdout
    return project


@pytest.fixture
def project(finished, tmp_path):
    return Project(shutil.copytree(finished.folder, tmp_path / "my 研究"))


def test_a_users_rule_follows_its_table_through_a_change_and_back(project):
    copy = project.folder / "copy.csv"
    first = copy.read_bytes()
    assert ran(project, "--config", "unknown_to_bakeoff=1") == set()
    assert ran(project, "--config", "metrics=[regret]") == {"summarise", "plot", "report", "copy"}
    assert copy.read_bytes() == (project.results / "summary.csv").read_bytes() != first
    assert ran(project) == {"copy"}
    assert copy.read_bytes() == first


def test_snakemake_tells_the_truth_about_a_cached_study(project):
    assert edges(project, "--rulegraph") >= FEEDS <= edges(project, "--dag")
    assert "Nothing to be done" in snakemake(project, "-n", "study").stdout
    planned = plans(project)
    assert {"results/test/report.html", "results/test/figures/densities.png"} < planned.keys()
    assert set(planned.values()) == {"no update"}


def test_snakemake_tells_the_truth_about_a_new_study(tmp_path):
    project = with_own_rules(tmp_path)
    assert edges(project, "--rulegraph") >= FEEDS
    assert plans(project)["results/test/summary.csv"] == "update pending"
    assert ran(project, "--until", "fit") == {"data", "fit"}
    assert not project.results.exists()
    pending = set(re.findall(r"^(?:local)?rule (\w+):", snakemake(project, "-n").stdout, re.M))
    assert pending == {"truth", "score", "summarise", "plot", "report", "publish", "copy", "all"}


def test_a_result_that_this_study_does_not_have_is_named(project):
    done = snakemake(project, "results/test/policies.csv", ok=False)
    assert "unknown result 'policies.csv'" in done.stderr


def test_a_deleted_figure_is_published_again_from_the_cache(project):
    (project.results / "figures/densities.png").unlink()
    assert ran(project, "results/test/figures/densities.png") == set()
    assert (project.results / "figures/densities.png").exists()


@pytest.mark.parametrize("name", ["a {b} c", "it's $x; 研究 (1)"])
def test_a_studys_name_stays_text(project, name):
    project.write(STUDY | {"name": name, "report": False})
    assert project.jobs(snakemake(project, "study").stderr) == {"summarise": 1}
    assert project.table("summary").n.tolist() == [2, 2]
