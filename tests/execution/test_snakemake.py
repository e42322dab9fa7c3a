"""What the Snakefile and its profile rely on in Snakemake. test_slurm.py has the rest."""

import re

from bakeoff.processes import kill_tree
from harness import plan_of
from project import wait_until
from small_study import ADVI, EXACT, small_study

STUDY = small_study(seeds=1, models={"exact": EXACT})


def test_lint_finds_only_what_the_architecture_page_explains(project):
    project.write(STUDY)
    findings = re.findall(r"^ +\* (.*):$", project.snakemake("--lint", ok=False).stderr, re.M)
    assert set(findings) == {"Specify a conda environment or container for each rule."}


def test_a_setting_passed_on_in_any_spelling_is_refused_rather_than_ignored(project):
    project.write(STUDY)
    assert "can't be passed on" in project.run("--", "-Cseeds=3", ok=False).stderr


def test_another_executor_submits_afresh_after_a_killed_run(project):
    """Snakemake would wait for the old job, which can't succeed without the old plan."""
    project.write(STUDY)
    submitted = project.folder / "submitted"

    def options(status):
        return [
            *("--", "--executor", "cluster-generic", "--jobs", 1, "--until", "data"),
            *("--seconds-between-status-checks", 1),
            *("--cluster-generic-submit-cmd", "echo 7 | tee -a submitted; :"),
            *("--cluster-generic-status-cmd", f"echo {status} | tee polled; :"),
        ]

    killed = project.start("bakeoff", "run", *options("running"))
    wait_until((project.folder / "polled").exists)
    kill_tree(killed.pid)
    killed.communicate()
    project.run(*options("failed"), ok=False)
    assert submitted.read_text().split() == ["7", "7"]


def test_each_rule_declares_every_stage_that_its_jobs_read(project):
    rows = "".join(f"{i % 7},{i % 2},{i % 11}\n" for i in range(200))
    (project.folder / "rows.csv").write_text(f"x,z,y\n{rows}")
    file = {"file": "rows.csv", "treatment": "z", "outcome": "y", "covariates": ["x"]}
    models = {"advi": ADVI, "t": "t_learner", "x": "x_learner"}
    config = small_study(seeds=1, models=models, explain={"models": ["t"]}, report=True)
    config["scenarios"]["file"] = file
    jobs = plan_of(config, project.folder).jobs.by_output
    listed = re.findall(r"(?:input: (.*)\n +)?output: (\S+)\n", project.snakemake("-n").stdout)
    declared = {out: set(filter(None, inputs.split(", "))) for inputs, out in listed if out in jobs}
    assert declared == {output: set(job.inputs) for output, job in jobs.items()}


def test_bakeoff_run_passes_on_a_graph_that_dot_can_read(project):
    project.write(STUDY)
    assert project.run("--", "--rulegraph").stdout.startswith("digraph")
