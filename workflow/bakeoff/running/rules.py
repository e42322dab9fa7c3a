"""The plan as the Snakefile's rules see it.

Snakemake documents little of `workflow`. Tests cover each use of it here, and pyproject.toml
allows only the release that they pass on.
"""

import atexit
import os
import shlex
import sys
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from bakeoff.cache.layout import CACHE, LOGS, RUN_VARIABLE, SUFFIX, new_run_folder
from bakeoff.errors import JOB_PREFIX, BakeoffError, machine_message
from bakeoff.locations import PACKAGE
from bakeoff.processes import collect_less_garbage, die_after
from bakeoff.running.leftovers import ON_CLUSTER
from bakeoff.stages.frozen import FrozenPlan
from bakeoff.stages.job import Job
lazy from bakeoff.config.document import read_override
lazy from bakeoff.planning.planner import make_plan
lazy from bakeoff.running.workspace import prepared_run

_held_until_exit = ExitStack()


class Rules:
    def __init__(self, workflow: Any) -> None:
        collect_less_garbage()
        self.frozen = _frozen_plan(workflow)
        self.jobs = self.frozen.jobs()
        self.targets = self.frozen.targets()
        self.publish_log = f"{LOGS}/publish.log"
        self.workflow = workflow
        client = PACKAGE / "stages" / "client.py"
        self._client = shlex.join([sys.executable, "-IS", str(client), str(self.frozen.folder)])
        self._retries_note = self.frozen.folder / "retries"

    def command(self, wildcards: Any) -> str:
        if self.workflow.is_main_process:
            return self._client
        # A cluster job's own words would end up only in the cluster's log. `failed` shows them.
        complaint = self.frozen.folder / f"{wildcards.key}-{wildcards.block}.err"
        return f"2>{shlex.quote(str(complaint))} {self._client}"

    def output(self, rule: str) -> str:
        return f"{CACHE}/{rule}/{{key}}/{{block}}{SUFFIX}"

    def log(self, rule: str) -> str:
        return f"{LOGS}/{rule}/{{key}}/{{block}}.log"

    def _job(self, rule: str, wildcards: Any) -> Job:
        return self.jobs[self.output(rule).format(**wildcards)]

    def inputs(self, rule: str) -> Callable[[Any], list[str]]:
        """Nothing, once the output exists: its path already vouches for its inputs."""

        def inputs(wildcards: Any) -> list[str]:
            job = self._job(rule, wildcards)
            dag = self.workflow.dag_settings
            forced = dag and (dag.forceall or dag.forcerun)
            return [] if Path(job.output).exists() and not forced else list(job.inputs)

        return inputs

    def resources(self, rule: str) -> dict[str, Callable[[Any, int], int]]:
        """Memory and minutes double with each attempt."""

        def doubling(need: str) -> Callable[[Any, int], int]:
            return lambda wildcards, attempt: (
                getattr(self._job(rule, wildcards), need) << attempt - 1
            )

        return {
            "mem_mb": doubling("memory_mb"),
            "runtime": doubling("minutes"),
            "retries_left": lambda wildcards, attempt: max(self._retries() + 1 - attempt, 0),
        }

    def priority(self, rule: str) -> Callable[[Any], float]:
        """From 1 to 2: after the data, before the scores, and the longest first."""
        return lambda wildcards: 2 - 1 / self._job(rule, wildcards).effort

    def _retries(self) -> int:
        if not self.workflow.is_main_process and self._retries_note.exists():
            # A cluster job works out its resources again, in a Snakemake that is told 0 retries.
            return int(self._retries_note.read_text())
        execution = self.workflow.execution_settings
        return int(execution.retries) if execution else 0

    def started(self) -> None:
        """Not called in a dry run."""
        self.frozen.remember()
        if self.workflow.non_local_exec:
            ON_CLUSTER.touch()
            self._retries_note.write_text(str(self._retries()))
            self.frozen.warm_socket.unlink(missing_ok=True)
        else:
            # No option turns this off. It is there to spare a cluster, and its timers repeat the
            # scheduling and hold up the exit by a second.
            self.workflow.scheduler.job_rate_limiter = None

    def failed(self) -> None:
        for complaint in sorted(self.frozen.folder.glob("*.err")):
            print(complaint.read_text(errors="replace"), end="", file=sys.stderr, flush=True)


def _frozen_plan(workflow: Any) -> FrozenPlan:
    """`bakeoff run` and the main Snakemake process hand the plan down through the environment."""
    try:
        if RUN_VARIABLE not in os.environ:
            os.environ[RUN_VARIABLE] = str(_plan_here(workflow).folder)
        elif workflow.is_main_process:
            _wait_for_plan(workflow)
    except (BakeoffError, OSError) as error:
        # An exception would be shown as a fault in the Snakefile, with a traceback.
        print(f"{JOB_PREFIX}{machine_message(error) or error}", file=sys.stderr, flush=True)
        os._exit(1)
    return FrozenPlan(Path(os.environ[RUN_VARIABLE]))


def _wait_for_plan(workflow: Any) -> None:
    """`bakeoff run` sends a byte once the plan is written, and holds the pipe for life."""
    if not os.read(0, 1):
        os._exit(1)
    # Checked once Snakemake has read them, since they can be abbreviated or come from a profile.
    if workflow.config or workflow.overwrite_workdir:
        raise BakeoffError(
            "--config, --configfile and --directory can't be passed on to Snakemake. "
            "Edit the config, or use --seeds."
        )
    die_after(lambda: os.read(0, 1))


def _plan_here(workflow: Any) -> FrozenPlan:
    # Snakemake would merge several files, adding one study's models to another's.
    files = [Path(os.path.relpath(file)) for file in workflow.overwrite_configfiles]
    if len(files) > 1:
        raise BakeoffError("give one --configfile: a study is one file.")
    # Its own reading of --config makes text of the numbers in a mapping.
    overrides = dict(map(read_override, workflow.config_settings.config_args))
    # Otherwise cluster jobs would parse the config again, perhaps half edited. No option stops it.
    workflow.config_settings.configfiles = []
    frozen, config = FrozenPlan(new_run_folder()), files[0] if files else Path("config.yaml")
    _held_until_exit.enter_context(prepared_run(frozen, partial(make_plan, config, overrides)))
    atexit.register(_held_until_exit.close)
    return frozen
