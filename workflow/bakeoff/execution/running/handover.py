"""How a Snakemake process gets its plan: from `bakeoff run`, from its parent, or by planning."""

import atexit
import json
import os
import sys
import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from bakeoff.cache.layout import FINISHED, LAUNCH_VARIABLE, RUN_VARIABLE, new_run_folder
from bakeoff.errors import JOB_PREFIX, BakeoffError, machine_message
from bakeoff.execution.running.snakemake_internals import Invocation
from bakeoff.execution.stages.frozen import FrozenPlan
from bakeoff.processes import die_after
lazy from bakeoff.config.document import is_study, read_override
lazy from bakeoff.config.schema import Config
lazy from bakeoff.execution.planning.planner import make_plan
lazy from bakeoff.execution.running.workspace import prepared_run


def receive_plan(snakemake: Invocation) -> tuple[FrozenPlan, bool]:
    """The plan, and whether anyone may look at the graph of the jobs that are finished."""
    shows_whole_graph = True
    try:
        if launch := os.environ.pop(LAUNCH_VARIABLE, None):
            _restore(json.loads(launch))
            shows_whole_graph = _wait_for_plan(snakemake)
        elif snakemake.is_main_process:
            os.environ[RUN_VARIABLE] = str(_plan_here(snakemake).folder)
    except (BakeoffError, OSError, MemoryError) as error:
        # An exception would be shown as a fault in the Snakefile, with a traceback.
        print(f"{JOB_PREFIX}{machine_message(error) or error}", file=sys.stderr, flush=True)
        sys.exit(1)
    return FrozenPlan(Path(os.environ[RUN_VARIABLE])), shows_whole_graph


def _restore(variables: dict[str, str | None]) -> None:
    for name, value in variables.items():
        os.environ.pop(name)
        if value is not None:
            os.environ[name] = value
    tempfile.tempdir = None


def _wait_for_plan(snakemake: Invocation) -> bool:
    """`bakeoff run` sends a byte once the plan is written, and holds the pipe for life."""
    if not (shows_whole_graph := os.read(0, 1)):
        os._exit(1)
    # Checked once Snakemake has read them, since they can be abbreviated or come from a profile.
    if snakemake.changes_the_study:
        raise BakeoffError(
            "--config, --configfile and --directory can't be passed on to Snakemake. "
            "Edit the config, or use --seeds."
        )
    die_after(lambda: os.read(0, 1))
    return bool(shows_whole_graph[0])


def _plan_here(snakemake: Invocation) -> FrozenPlan:
    files, arguments = snakemake.config_files, snakemake.config_arguments
    if snakemake.is_included:  # the user's own rules may have settings too
        files = list(filter(is_study, files))
        arguments = [text for text in arguments if text.partition("=")[0] in Config.model_fields]
    else:
        snakemake.keep_config_from_jobs()
    if len(files) > 1:  # Snakemake would add one study's models to another's
        raise BakeoffError("give one --configfile: a study is one file.")
    config = files[0] if files else Path("config.yaml")
    planner = partial(make_plan, config, dict(map(read_override, arguments)))

    frozen, until_exit = FrozenPlan(new_run_folder()), ExitStack()
    plan, _ = until_exit.enter_context(prepared_run(frozen, planner))
    until_exit.callback(lambda: print(frozen.complaints(), end="", file=sys.stderr))
    atexit.register(until_exit.close)
    if frozen.was_published() and not plan.publication.hopeless():
        FINISHED.touch()
    return frozen
