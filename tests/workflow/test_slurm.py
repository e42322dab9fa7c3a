"""The shipped profile, on a real SLURM that can reach nothing but loopback."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from bakeoff.locations import ROOT
from bakeoff.processes import kill_tree
from project import Project, wait_until
from small_study import ADVI, EXACT, small_study

STUDY = small_study(seeds=2, models={"advi": ADVI})
# Without accounting, and with no patience for the plugin's 40-second polls.
QUICK = ["--slurm-status-command", "squeue", "--slurm-no-account"]
QUICK += ["--slurm-init-seconds-before-status-checks", "1", "--seconds-between-status-checks", "1"]


@pytest.fixture
def cluster():
    """The prefix that runs a command on the cluster's login node."""
    programs = ("slurmctld", "slurmd", "munged", "unshare", "nsenter", "ip")
    if missing := [name for name in programs if not shutil.which(name)]:
        pytest.skip(f"SLURM isn't installed here: no {', '.join(missing)}")
    if os.geteuid() != 0:
        pytest.skip("starting SLURM needs root")
    # SLURM's sockets need a short path.
    with tempfile.TemporaryDirectory() as state, Path(state, "log").open("w") as log:
        script = Path(__file__).with_name("slurm.sh")
        command = ["unshare", "--net", "--mount", "bash", script, state]
        daemons = subprocess.Popen(command, stdout=log, stderr=log)
        try:
            wait_until(lambda: Path(state, "ready").exists() or daemons.poll() is not None, 60)
            assert daemons.poll() is None, Path(state, "log").read_text()
            yield ["nsenter", "--target", str(daemons.pid), "--net", "--mount", "--wd=."]
        finally:
            kill_tree(daemons.pid)
            daemons.wait()


def test_the_cluster_gives_the_local_tables_despite_a_cancelled_job_and_a_killed_run(
    cluster, tmp_path
):
    def slurm(*command):
        return subprocess.check_output([*cluster, *command], text=True)

    def jobs():
        listed = slurm("squeue", "--noheader", "--states=all", "--sort=i", "--format=%i %k %m %T")
        return [
            dict(zip(["id", "rule", "memory", "state"], line.split(), strict=True))
            for line in listed.splitlines()
        ]

    def data_jobs(count):
        found = [job for job in jobs() if job["rule"].startswith("rule_data")]
        return found if len(found) >= count else None

    local, remote = Project(tmp_path / "local"), Project(tmp_path / "remote")
    local.write(STUDY)
    local.run()
    remote.write(STUDY)
    remote.prefix = cluster
    command = ["bakeoff", "run", "--", "--profile", "slurm", *QUICK]

    slurm("scontrol", "update", "PartitionName=main", "State=DOWN")
    killed = remote.start(*command)
    wait_until(lambda: data_jobs(1))
    kill_tree(killed.pid)
    killed.communicate()

    process = remote.start(*command)
    orphan, first_try = wait_until(lambda: data_jobs(2))
    assert orphan["state"] == "CANCELLED"
    (remote.folder / "config.yaml").write_text("models: [half an edit")
    slurm("scancel", first_try["id"])
    slurm("scontrol", "update", "PartitionName=main", "State=UP")
    output, _ = process.communicate(timeout=400)

    assert process.returncode == 0, output
    assert remote.tables() == local.tables()
    retry = data_jobs(3)[2]
    assert int(retry["memory"].rstrip("M")) == 2 * int(first_try["memory"].rstrip("M"))
    assert not [job for job in jobs() if "compile" in job["rule"]]


def test_snakemake_itself_takes_the_profile_and_ignores_a_config_edit(cluster, project):
    project.write(small_study(seeds=1, models={"exact": EXACT}), "mine.yaml")
    project.prefix = cluster
    workflow = ["-s", ROOT / "Snakefile", "--profile", ROOT / "profiles/slurm", *QUICK]
    process = project.start("snakemake", *workflow, "--configfile", "mine.yaml")
    wait_until(lambda: list(project.folder.glob(".bakeoff/runs/*/plan.rec")))
    (project.folder / "mine.yaml").write_text("models: [half an edit")
    output, _ = process.communicate(timeout=400)
    assert process.returncode == 0, output
    assert project.table("summary").n.tolist() == [1, 1]
