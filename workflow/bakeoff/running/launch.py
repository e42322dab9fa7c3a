"""Snakemake as a child process, with its chatter kept for the log."""

import os
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from bakeoff.cache.layout import LOGS, RUN_VARIABLE
from bakeoff.errors import DISK_FULL, JOB_PREFIX, BakeoffError
from bakeoff.locations import ROOT
from bakeoff.processes import kill_tree

LOG = LOGS / "snakemake.log"
SECONDS_TO_STOP = 30
OURS_TO_SET = {"--config", "-C", "--configfile", "--configfiles", "--directory", "-d"}


class Snakemake:
    """It takes as long to import as a study takes to plan, so it starts first and then waits."""

    def __init__(self, run: Path, cores: int | None, extra: Sequence[str]) -> None:
        if clashing := OURS_TO_SET & {argument.partition("=")[0] for argument in extra}:
            raise BakeoffError(
                f"{min(clashing)} can't be passed on to Snakemake. Edit the config, or use --seeds."
            )
        command = [sys.executable, "-P", "-m", "snakemake", "--snakefile", str(ROOT / "Snakefile")]
        command += ["--workflow-profile", str(ROOT / "profiles" / "default")]
        command += ["--cores", str(cores or "all"), *_with_shipped_profiles(extra)]
        self.may_use_cluster = bool(extra)
        self.process = subprocess.Popen(
            command,
            env=os.environ | {RUN_VARIABLE: str(run)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )
        self.lines: list[str] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self.process.poll() is None:
            kill_tree(self.process.pid)
        self.process.__exit__(None, None, None)

    def run(self) -> bool:
        """Tell it that the plan is ready, and say whether it succeeds."""
        assert self.process.stdin and self.process.stdout
        with suppress(BrokenPipeError):  # it has refused its arguments, and will say why
            os.write(self.process.stdin.fileno(), b"\n")
        reader = threading.Thread(target=self.lines.extend, args=[self.process.stdout], daemon=True)
        reader.start()
        try:
            reader.join()
        except KeyboardInterrupt:
            # Local jobs can be killed at any moment. Cluster jobs need Snakemake to cancel them.
            if self.may_use_cluster:
                reader.join(SECONDS_TO_STOP)
            kill_tree(self.process.pid)
            raise
        LOG.parent.mkdir(parents=True, exist_ok=True)
        LOG.write_text(self.output, encoding="utf-8")
        return self.process.wait() == 0

    @property
    def output(self) -> str:
        return "".join(self.lines)

    def reason(self) -> str:
        """Why it failed: in the jobs' own words, if they had any."""
        own = [x.removeprefix(JOB_PREFIX) for x in self.lines if x.startswith(JOB_PREFIX)]
        if own:
            return "".join(dict.fromkeys(own)).rstrip()
        if "No space left on device" in self.output:
            return DISK_FULL
        return "".join(["Snakemake stopped:\n", *self.lines[-15:], f"The whole log is {LOG}."])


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
