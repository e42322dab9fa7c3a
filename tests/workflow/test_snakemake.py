"""What the Snakefile and its profile rely on in Snakemake. test_slurm.py has the rest."""

import re

from bakeoff.processes import kill_tree
from project import wait_until
from small_study import EXACT, small_study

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
