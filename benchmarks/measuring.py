"""What the benchmarks share: timing a command, and printing a table."""

import subprocess
import sys
import tempfile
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


# A child's peak starts from its parent's memory, so a small process stands between them.
LAUNCHER = """
import os, sys, time
started = time.perf_counter()
_, status, used = os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)
print("\\n", time.perf_counter() - started, used.ru_utime + used.ru_stime, used.ru_maxrss * 1024e-6)
sys.exit(status != 0)
"""


def cost_of(command, folder, env=None):
    with tempfile.TemporaryFile("w+") as output:
        launch = [sys.executable, "-ISc", LAUNCHER, *command]
        done = subprocess.run(
            launch, cwd=folder, env=env, stdout=output, stderr=output, check=False
        )
        output.seek(0)
        if done.returncode:
            sys.exit(output.read())
        return Cost(*map(float, output.read().split()[-3:]))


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
