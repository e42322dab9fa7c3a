"""Snakemake as a child process, with its chatter kept for the log."""

import json
import math
import os
import re
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from multiprocessing.connection import wait
from pathlib import Path
from typing import Self

from bakeoff.cache.layout import LAUNCH_VARIABLE, LOGS, RUN_VARIABLE
from bakeoff.errors import DISK_FULL, JOB_PREFIX, NO_MEMORY_LEFT, OUT_OF_MEMORY
from bakeoff.execution.running.leftovers import ON_CLUSTER, cancel_leftover_jobs
from bakeoff.locations import ROOT, SNAKEFILE
from bakeoff.processes import kill_tree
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
        # Snakemake's own scratch files go with the run's, so that no kill leaves them behind.
        (scratch := run.resolve() / "snakemake").mkdir(parents=True)
        lent = dict.fromkeys(("TMPDIR", "XDG_CACHE_HOME"), str(scratch))
        to_restore = json.dumps({name: os.environ.get(name) for name in lent})
        self.process = subprocess.Popen(
            command,
            env=os.environ | lent | {RUN_VARIABLE: str(run), LAUNCH_VARIABLE: to_restore},
            stdin=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
        # Without arguments nothing shows the graph, so Snakemake needn't build its finished part.
        self.shows_whole_graph = bool(extra)
        self.heard = bytearray()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self.process.poll() is None:
            kill_tree(self.process.pid)
        self.process.__exit__(None, None, None)

    def run(self) -> bool:
        """Tell it that the plan is ready, and say whether it succeeds."""
        assert self.process.stdin
        with suppress(BrokenPipeError):  # it has refused its arguments, and will say why
            os.write(self.process.stdin.fileno(), bytes([self.shows_whole_graph]))
        try:
            self._listen(math.inf)
        except KeyboardInterrupt:
            # Local jobs can be killed at any moment. Cluster jobs need Snakemake to cancel them.
            if ON_CLUSTER.exists():
                self._listen(SECONDS_TO_CANCEL)
            kill_tree(self.process.pid)
            # It misses those that it was submitting or polling just then.
            cancel_leftover_jobs()
            raise
        self.write_log()
        return self.process.wait() == 0

    def _listen(self, seconds: float) -> None:
        """Until Snakemake ends. Its pipe may outlive it, in a killed job's orphans."""
        assert self.process.stderr
        deadline, pipe = time.monotonic() + seconds, self.process.stderr
        while time.monotonic() < deadline:
            has_ended = self.process.poll() is not None
            heard = os.read(pipe.fileno(), 1 << 16) if wait([pipe.fileno()], 0.1) else None
            if heard == b"" or (has_ended and not heard):
                return
            self.heard += heard or b""

    def write_log(self) -> None:
        write_whole(LOG, bytes(self.heard))

    @property
    def output(self) -> str:
        return self.heard.decode(errors="replace")

    def reason(self, complaints: str) -> str:
        """Why it failed: in the jobs' own words, if they had any."""
        lines = (self.output + complaints).splitlines(keepends=True)
        own = [x.removeprefix(JOB_PREFIX) for x in lines if x.startswith(JOB_PREFIX)]
        if own:
            return "".join(dict.fromkeys(own)).rstrip()
        if "No space left on device" in self.output:
            return DISK_FULL
        if NO_MEMORY_LEFT.search(self.output):
            return OUT_OF_MEMORY
        said = [f"rule {rule}: {text}\n" for rule, text in EXECUTOR_MESSAGE.findall(self.output)]
        last = said[-1:] or lines[-15:]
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
