"""Snakemake as a child process, with its chatter kept for the log."""

import os
import re
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from bakeoff.cache.layout import LAUNCH_VARIABLE, LOGS, RUN_VARIABLE
from bakeoff.errors import DISK_FULL, JOB_PREFIX
from bakeoff.locations import ROOT, SNAKEFILE
from bakeoff.processes import kill_tree
from bakeoff.running.leftovers import ON_CLUSTER, cancel_leftover_jobs
from bakeoff.writing import write_whole

LOG = LOGS / "snakemake.log"
# Snakemake cancels its cluster jobs at once, but may then sleep for minutes until its next poll.
SECONDS_TO_CANCEL = 10
# What an executor says of a job that it couldn't submit or that the cluster stopped.
EXECUTOR_MESSAGE = re.compile(r"^Error in rule (\w+):\n +message: (?!None$)(.*(?:\n\S.*)*)", re.M)


class Snakemake:
    """It takes as long to import as a study takes to plan, so it starts first and then waits."""

    def __init__(self, run: Path, cores: int | None, extra: Sequence[str]) -> None:
        command = [sys.executable, "-P", "-m", "snakemake"]
        command += ["--snakefile", str(SNAKEFILE)]
        command += ["--workflow-profile", str(ROOT / "profiles" / "default")]
        command += ["--cores", str(cores or "all"), *_with_shipped_profiles(extra)]
        self.process = subprocess.Popen(
            command,
            env=os.environ | {RUN_VARIABLE: str(run), LAUNCH_VARIABLE: "1"},
            stdin=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
        )
        # Without arguments nothing shows the graph, so Snakemake needn't build its finished part.
        self.shows_whole_graph = bool(extra)
        self.lines: list[str] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self.process.poll() is None:
            kill_tree(self.process.pid)
        self.process.__exit__(None, None, None)

    def run(self) -> bool:
        """Tell it that the plan is ready, and say whether it succeeds."""
        assert self.process.stdin and self.process.stderr
        with suppress(BrokenPipeError):  # it has refused its arguments, and will say why
            os.write(self.process.stdin.fileno(), bytes([self.shows_whole_graph]))
        reader = threading.Thread(target=self.lines.extend, args=[self.process.stderr], daemon=True)
        reader.start()
        try:
            reader.join()
        except KeyboardInterrupt:
            # Local jobs can be killed at any moment. Cluster jobs need Snakemake to cancel them.
            if ON_CLUSTER.exists():
                reader.join(SECONDS_TO_CANCEL)
            kill_tree(self.process.pid)
            # It misses those that it was submitting or polling just then.
            cancel_leftover_jobs()
            raise
        self.write_log()
        return self.process.wait() == 0

    def write_log(self) -> None:
        write_whole(LOG, self.output.encode())

    @property
    def output(self) -> str:
        return "".join(self.lines)

    def reason(self, complaints: str) -> str:
        """Why it failed: in the jobs' own words, if they had any."""
        lines = [*self.lines, *complaints.splitlines(keepends=True)]
        own = [x.removeprefix(JOB_PREFIX) for x in lines if x.startswith(JOB_PREFIX)]
        if own:
            return "".join(dict.fromkeys(own)).rstrip()
        if "No space left on device" in self.output:
            return DISK_FULL
        said = [f"rule {rule}: {text}\n" for rule, text in EXECUTOR_MESSAGE.findall(self.output)]
        last = said[-1:] or self.lines[-15:]
        return "".join(["Snakemake stopped:\n", *last, f"The whole log is {LOG}."])


def _with_shipped_profiles(args: Sequence[str]) -> list[str]:
    """`--profile slurm` and `--profile profiles/slurm` work from any folder."""
    found = [
        piece
        for arg in args
        for piece in (arg.split("=", 1) if arg.startswith("--profile=") else [arg])
    ]
    for i in range(1, len(found)):
        shipped = ROOT / "profiles" / found[i].removeprefix("profiles/")
        if found[i - 1] == "--profile" and not Path(found[i]).exists() and shipped.is_dir():
            found[i] = str(shipped)
    return found
