"""Bakeoff's working files, relative to the folder that a study runs in."""

from pathlib import Path

WORK = Path(".bakeoff")
CACHE = WORK / "cache"
LOGS = WORK / "logs"
RUNS = WORK / "runs"
STUDIES = WORK / "studies"
LOCK = WORK / "lock"
RESULTS = Path("results")

SUFFIX = ".rec"
WHOLE = "all"
"""The name of a stage's only file, where it isn't split by seed."""
