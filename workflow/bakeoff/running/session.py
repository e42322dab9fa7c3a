"""Running a study from Python: plan it, then have Snakemake do what is missing."""

import os
import subprocess
import sys
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bakeoff.cache.layout import LOGS
from bakeoff.errors import DISK_FULL, JOB_PREFIX, BakeoffError
from bakeoff.locations import ROOT
from bakeoff.models.base import Fit
from bakeoff.planning.plan import Plan
from bakeoff.planning.planner import make_plan
from bakeoff.processes import kill_tree
from bakeoff.running.progress import watching
from bakeoff.running.warming import warm_process
from bakeoff.running.workspace import folder_lock, freeze
from bakeoff.stages.frozen import RUN_VARIABLE, FrozenPlan
from bakeoff.study import Study

SNAKEMAKE_LOG = LOGS / "snakemake.log"
SECONDS_TO_STOP = 30


@dataclass(frozen=True)
class Outcome:
    plan: Plan
    published: bool
    """False after a dry run, or any other use of Snakemake that publishes nothing."""
    snakemake_output: str

    @property
    def study(self) -> Study:
        return self.plan.study

    def require_working_models(self) -> None:
        if self.published and (hopeless := self.plan.publication.hopeless()):
            raise BakeoffError("\n".join(hopeless))

    def final_fit(self) -> Fit:
        blocks = self.plan.final_fit
        assert blocks is not None
        seed, report = next(blocks.each("report"))
        if report.failure:
            raise BakeoffError(f"the fit on all rows failed: {report.failure}")
        fit: Fit = blocks.read(seed, "fits")[frozenset()]
        return fit


def run_study(
    config_path: Path,
    cores: int | None = None,
    seeds: object = None,
    snakemake_args: Sequence[str] = (),
    final: tuple[str, str] | None = None,
    progress: bool = True,
) -> Outcome:
    """Bring `results/<name>/` up to date. `final` also fits one model on all rows."""
    if clashing := {"--config", "-C", "--configfile", "--directory", "-d"} & {*snakemake_args}:
        raise BakeoffError(
            f"{min(clashing)} can't be passed on to Snakemake. Edit the config, or use --seeds."
        )
    with folder_lock():
        plan = make_plan(config_path, {} if seeds is None else {"seeds": seeds}, final)
        frozen = freeze(plan)
        with warm_process(frozen), watching(plan.pending(), frozen.progress, progress):
            code, output = _snakemake(frozen, cores, snakemake_args)
        published = frozen.published_flag.exists()
    if code and not published:
        raise BakeoffError(_reason(output))
    return Outcome(plan, published, output)


def _snakemake(frozen: FrozenPlan, cores: int | None, extra: Sequence[str]) -> tuple[int, str]:
    command = [sys.executable, "-P", "-m", "snakemake", "--snakefile", str(ROOT / "Snakefile")]
    command += ["--workflow-profile", str(ROOT / "profiles" / "default")]
    command += ["--cores", str(cores or "all"), *_with_shipped_profiles(extra)]
    SNAKEMAKE_LOG.parent.mkdir(parents=True, exist_ok=True)
    lines: list[str] = []
    with subprocess.Popen(
        command,
        env=os.environ | {RUN_VARIABLE: str(frozen.folder)},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    ) as process:
        reader = threading.Thread(target=lambda: lines.extend(process.stdout or ()), daemon=True)
        reader.start()
        try:
            reader.join()
        except KeyboardInterrupt:
            _stop(process, wait=bool(extra))
            raise
    output = "".join(lines)
    SNAKEMAKE_LOG.write_text(output, encoding="utf-8")
    return process.returncode, output


def _stop(process: "subprocess.Popen[str]", wait: bool) -> None:
    """Local jobs can be killed at any moment. Cluster jobs need Snakemake to cancel them."""
    try:
        process.wait(SECONDS_TO_STOP if wait else 0)
    except (subprocess.TimeoutExpired, KeyboardInterrupt):
        kill_tree(process.pid)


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


def _reason(output: str) -> str:
    lines = output.splitlines()
    own = [line.removeprefix(JOB_PREFIX) for line in lines if line.startswith(JOB_PREFIX)]
    if own:
        return "\n".join(dict.fromkeys(own))
    if "No space left on device" in output:
        return DISK_FULL
    return "\n".join(["Snakemake stopped:", *lines[-15:], f"The whole log is {SNAKEMAKE_LOG}."])
