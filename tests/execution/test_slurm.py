"""The shipped profile, on a real SLURM that can reach nothing but loopback."""

import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from bakeoff.locations import ROOT
from bakeoff.processes import kill_tree
from project import Project, wait_until
from small_study import ADVI, small_study

STUDY = small_study(seeds=2, models={"advi": ADVI})
# Without accounting, and with no patience for the plugin's 40-second polls.
QUICK = ["--slurm-status-command", "squeue"]
QUICK += ["--slurm-init-seconds-before-status-checks", "1", "--seconds-between-status-checks", "1"]
KILLED_ONCE = """
import os
from pathlib import Path
from bakeoff.models.regression.linear import Linear

class KilledOnce(Linear):
    def fit(self, rows, context):
        if not Path("killed").exists():
            Path("killed").touch()
            os.kill(os.getpid(), 9)
        return super().fit(rows, context)
"""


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
            # With --wd, relative and absolute paths would be on two mounts, and renames would fail.
            enter = f'exec nsenter --target {daemons.pid} --net --mount --wdns="$(pwd)" "$@"'
            yield ["sh", "-c", enter, "sh"]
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
    neighbours = ["rule_align_wildcards_a", f"rule_fit_wildcards_{'0' * 24}_1"]
    for comment in neighbours:
        slurm("sbatch", f"--chdir={remote.folder}", f"--comment={comment}", "--wrap=true")

    process = remote.start(*command)
    orphan, first_try = wait_until(lambda: data_jobs(2))
    assert orphan["state"] == "CANCELLED"
    assert [job["state"] for job in jobs() if job["rule"] in neighbours] == ["PENDING"] * 2
    (remote.folder / "config.yaml").write_text("models: [half an edit")
    slurm("scancel", first_try["id"])
    slurm("scontrol", "update", "PartitionName=main", "State=UP")
    output, _ = process.communicate(timeout=400)

    assert process.returncode == 0, output
    assert remote.tables() == local.tables()
    retry = data_jobs(3)[2]
    assert int(retry["memory"].rstrip("M")) == 2 * int(first_try["memory"].rstrip("M"))
    assert not [job for job in jobs() if "compile" in job["rule"]]


def test_snakemake_itself_retries_a_killed_fit_and_ignores_a_config_edit(cluster, project):
    (project.folder / "once.py").write_text(KILLED_ONCE)
    project.write(small_study(seeds=1, models={"m": {"kind": "once.py:KilledOnce"}}), "mine.yaml")
    project.prefix = cluster
    workflow = ["-s", ROOT / "Snakefile", "--profile", ROOT / "profiles/slurm", *QUICK]
    process = project.start("snakemake", *workflow, "--configfile", "mine.yaml")
    wait_until(lambda: list(project.folder.glob(".bakeoff/runs/*/plan.rec")))
    (project.folder / "mine.yaml").write_text("models: [half an edit")
    output, _ = process.communicate(timeout=400)
    assert process.returncode == 0, output
    assert project.table("summary").n.tolist() == [1, 1]


def test_a_stopped_run_says_why_and_leaves_no_job_in_the_queue(cluster, project):
    def queued():
        return subprocess.check_output([*cluster, "squeue", "--noheader"], text=True)

    def start_held():
        subprocess.run([*cluster, "scontrol", "update", "Partition=main", "State=DOWN"], check=True)
        process = project.start("bakeoff", "run", *options)
        wait_until(queued)
        return process

    rows = project.folder / "rows.csv"
    rows.write_text("x,z,y\n" + "".join(f"{i % 7},{i % 2},{i % 11}\n" for i in range(200)))
    scenario = {"file": rows.name, "treatment": "z", "outcome": "y", "covariates": ["x"]}
    project.write(small_study(seeds=1, scenarios={"file": scenario}, models={"m": "linear"}))
    project.prefix = cluster
    options = ["--", "--profile", "slurm", *QUICK, "--retries", 0, "--until", "data"]

    refused = project.run(*options, "--default-resources", "slurm_partition=none", ok=False)
    assert "invalid partition specified: none" in refused.stderr

    process = start_held()
    os.killpg(process.pid, signal.SIGINT)
    process.communicate(timeout=60)
    assert not queued()

    process = start_held()
    rows.write_text("x,z,y")
    subprocess.run([*cluster, "scontrol", "update", "Partition=main", "State=UP"], check=True)
    assert "rows.csv changed during the run" in process.communicate(timeout=200)[0]
