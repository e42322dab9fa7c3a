"""What the Snakefile and its profile rely on in Snakemake. test_slurm.py has the rest."""

import re
import subprocess
import sys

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


def test_the_slurm_plugin_gets_pandas_when_it_uses_it_and_not_before():
    code = """
import sys
from bakeoff.running.snakemake_main import defer_heavy_imports
defer_heavy_imports()
from snakemake_executor_plugin_slurm.efficiency_report import parse_maxrss
def loaded():
    return len({"numpy._core", "pandas.core"} & set(sys.modules))
print(loaded(), parse_maxrss(float("nan")), loaded())
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "0 0 2\n"
