"""What the benchmarks share: timing a command, and printing a table."""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from ruamel.yaml import YAML

from bakeoff.locations import ROOT

BAKEOFF = [sys.executable, "-P", "-m", "bakeoff"]
SNAKEMAKE = [sys.executable, "-P", "-m", "snakemake", "--cores", "2"]
INTERFACES = {
    "`bakeoff run`": [*BAKEOFF, "run", "--cores", "2"],
    "`snakemake`": [*SNAKEMAKE, "--snakefile", str(ROOT / "Snakefile")],
    "`bakeoff.run()`": [sys.executable, "-c", "import bakeoff; bakeoff.run(cores=2)"],
}
RUN = INTERFACES["`bakeoff run`"]


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float
    peak_mb: float
    """Of the largest single process."""


def cost_of(command, folder, env=None):
    with tempfile.TemporaryFile("w+") as output:
        started = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, env=env, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        wall, process.returncode = time.perf_counter() - started, status
        if status:
            output.seek(0)
            sys.exit(output.read())
    return Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)


def median_wall(command, folder, times=5):
    return sorted(cost_of(command, folder).wall for _ in range(times))[times // 2]


def default_study():
    return YAML(typ="safe").load(ROOT / "config.yaml")


def write_config(config, folder):
    YAML(typ="safe").dump(config, Path(folder, "config.yaml"))


def cold_run(config, command=RUN):
    with tempfile.TemporaryDirectory() as folder:
        write_config(config, folder)
        return cost_of(command, folder)


def print_table(header, rows):
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(map(str, row)) + " |")
    print()
