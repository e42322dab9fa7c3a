"""Cluster jobs that a killed run left in SLURM's queue."""

import os
import shutil
import subprocess
from pathlib import Path

from bakeoff.cache.layout import RUNS

ON_CLUSTER = RUNS / "on-cluster"


def cancel_leftover_jobs() -> None:
    """A queued job would delete its output on starting, under the feet of the next run."""
    if not ON_CLUSTER.exists() or not shutil.which("squeue"):
        return
    command = ["squeue", "--me", "--noheader", "--format=%i|%k|%Z"]
    queue = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    jobs = [line.split("|", 2) for line in queue.splitlines() if line.count("|") >= 2]
    # Snakemake's executor starts each job's comment with its rule.
    ours = [
        job
        for job, comment, folder in jobs
        if comment.startswith("rule_") and Path(folder) == Path.cwd()
        if job != os.environ.get("SLURM_JOB_ID")
    ]
    if ours:
        subprocess.run(["scancel", *ours], check=False)
