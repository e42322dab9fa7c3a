"""Bakeoff's working files, relative to the folder that a study runs in."""

import os
from pathlib import Path

WORK = Path(".bakeoff")
CACHE = WORK / "cache"
LOGS = WORK / "logs"
RUNS = WORK / "runs"
STUDIES = WORK / "studies"
LOCK = WORK / "lock"
PUBLISHED = RUNS / "published"
FINISHED = RUNS / "finished"
RESULTS = Path("results")

SUFFIX = ".rec"
USAGE = ".usage"
"""Ends the name of a record of what a config last ran with."""
WHOLE = "all"
"""The name of a stage's only file, where it isn't split by seed."""

RUN_VARIABLE = "BAKEOFF_RUN"
"""Names the run's folder to Snakemake and to cluster jobs."""
LAUNCH_VARIABLE = "BAKEOFF_LAUNCH"
"""Tells Snakemake that `bakeoff run` started it, and which variables to put back."""


def new_run_folder() -> Path:
    return RUNS / os.urandom(6).hex()
