"""Cluster jobs that a killed run left in SLURM's queue."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from bakeoff.cache.layout import LOGS, RUNS

ON_CLUSTER = RUNS / "on-cluster"
COMMENT = re.compile(r"rule_(\w+)_wildcards_([0-9a-f]{24})_")
"""Snakemake's executor writes a job's rule and wildcards there."""


def cancel_leftover_jobs() -> None:
    """A queued job would delete its output on starting, under the feet of the next run."""
    if not ON_CLUSTER.exists() or not shutil.which("squeue"):
        return
    command = ["squeue", "--me", "--noheader", "--format=%i|%k|%Z"]
    queue = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    jobs = [line.split("|", 2) for line in queue.splitlines() if line.count("|") >= 2]
    ours = [
        job
        for job, comment, folder in jobs
        if Path(folder) == Path.cwd() and job != os.environ.get("SLURM_JOB_ID")
        # Another workflow in this folder has no log under one of Bakeoff's keys.
        if (named := COMMENT.match(comment)) and LOGS.joinpath(*named.groups()).is_dir()
    ]
    if ours:
        subprocess.run(["scancel", *ours], check=False)
