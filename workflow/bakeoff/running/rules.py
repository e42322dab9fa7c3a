"""The plan as the Snakefile's rules see it."""

import atexit
import os
import shlex
import sys
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from bakeoff.cache.layout import CACHE, LOGS, RUN_VARIABLE, SUFFIX, new_run_folder
from bakeoff.errors import JOB_PREFIX, BakeoffError, machine_message
from bakeoff.locations import PACKAGE
from bakeoff.processes import die_after
from bakeoff.running.leftovers import ON_CLUSTER
from bakeoff.stages.frozen import FrozenPlan
from bakeoff.stages.job import Job

_held_until_exit = ExitStack()


class Rules:
    def __init__(self, workflow: Any) -> None:
        self.frozen = _frozen_plan(workflow)
        self.jobs = self.frozen.jobs()
        self.targets = self.frozen.targets()
        self.publish_log = f"{LOGS}/publish.log"
        self.workflow = workflow
        client = PACKAGE / "stages" / "client.py"
        self.command = shlex.join([sys.executable, "-IS", str(client), str(self.frozen.folder)])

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
            "retries_left": lambda wildcards, attempt: self._retries() + 1 - attempt,
        }

    def _retries(self) -> int:
        execution = self.workflow.execution_settings
        return int(execution.retries) if execution else 0

    def started(self) -> None:
        if self.workflow.non_local_exec:
            ON_CLUSTER.touch()
            self.frozen.warm_socket.unlink(missing_ok=True)
            return
        # Set here because the profile's settings would apply to clusters too.
        scheduler = self.workflow.scheduler
        # Weighing every ready job again whenever one ends is quadratic.
        scheduler.subsample = scheduler.subsample or 4 * self.workflow.cores
        # The rate limit is there to spare a cluster, and its timer holds up the exit by a second.
        scheduler.job_rate_limiter = None


def _frozen_plan(workflow: Any) -> FrozenPlan:
    """`bakeoff run` and the main Snakemake process hand the plan down through the environment."""
    if RUN_VARIABLE in os.environ:
        if workflow.is_main_process:
            # `bakeoff run` sends a byte once the plan is written, and holds the pipe for life.
            if not os.read(0, 1):
                os._exit(1)
            die_after(lambda: os.read(0, 1))
        return FrozenPlan(Path(os.environ[RUN_VARIABLE]))
    try:
        frozen = _plan_here(workflow)
    except (BakeoffError, OSError) as error:
        # An exception would be shown as a fault in the Snakefile, with a traceback.
        print(f"{JOB_PREFIX}{machine_message(error) or error}", file=sys.stderr, flush=True)
        os._exit(1)
    os.environ[RUN_VARIABLE] = str(frozen.folder)
    return frozen


def _plan_here(workflow: Any) -> FrozenPlan:
    from bakeoff.running.workspace import prepared_run

    # Snakemake would merge several files, adding one study's models to another's.
    files = [Path(os.path.relpath(file)) for file in workflow.overwrite_configfiles]
    if len(files) > 1:
        raise BakeoffError("give one --configfile: a study is one file.")
    overrides = dict(workflow.config_settings.config)
    # Otherwise cluster jobs would parse the config again, perhaps half edited.
    workflow.config_settings.configfiles = []
    frozen, config = FrozenPlan(new_run_folder()), files[0] if files else Path("config.yaml")
    _held_until_exit.enter_context(prepared_run(frozen, config, overrides))
    atexit.register(_held_until_exit.close)
    return frozen
