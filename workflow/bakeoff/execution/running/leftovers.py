"""Cluster jobs that a killed run left in SLURM's queue."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from bakeoff.cache.layout import RUNS

ON_CLUSTER = RUNS / "on-cluster"
"""It lists the keys of a run on a cluster. Snakemake writes a job's key in its comment."""


def cancel_leftover_jobs() -> None:
    """A queued job would delete its output on starting, under the feet of the next run."""
    if not ON_CLUSTER.exists() or not shutil.which("squeue"):
        return
    command = ["squeue", "--me", "--noheader", "--format=%i|%k|%Z"]
    queue = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    jobs = [line.split("|", 2) for line in queue.splitlines() if line.count("|") >= 2]
    keys = set(re.findall("[0-9a-f]{24}", ON_CLUSTER.read_text()))
    ours = [
        job
        for job, comment, folder in jobs
        if Path(folder) == Path.cwd() and job != os.environ.get("SLURM_JOB_ID")
        if not keys.isdisjoint(comment.split("_"))
    ]
    if ours:
        subprocess.run(["scancel", *ours], check=False)
