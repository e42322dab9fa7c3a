"""Taking the folder for one run, and leaving it ready for Snakemake."""

import json
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

lazy from filelock import FileLock, Timeout

from bakeoff import usercode
from bakeoff.cache.blocks import set_aside
from bakeoff.cache.layout import LOCK, RUNS
from bakeoff.cache.records import write_record
from bakeoff.errors import BakeoffError
from bakeoff.planning.plan import Plan, RunCheck
from bakeoff.planning.sizes import require_disk
from bakeoff.running.leftovers import cancel_leftover_jobs
from bakeoff.running.warming import WarmProcess, imports_by_group
from bakeoff.stages.frozen import FrozenPlan
from bakeoff.stages.job import Job


@contextmanager
def folder_lock() -> Iterator[None]:
    """The system frees this lock however its holder dies, so it is never stale."""
    lock = FileLock(LOCK)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise BakeoffError(
            "another Bakeoff run is using this folder. Wait for it to finish, or stop it."
        ) from None
    try:
        yield
    finally:
        lock.release()


def clear_earlier_runs() -> None:
    cancel_leftover_jobs()
    # A job that outlived its run has nowhere to write after this.
    shutil.rmtree(RUNS, ignore_errors=True)


@contextmanager
def prepared_run(
    frozen: FrozenPlan, planner: Callable[[RunCheck], Plan]
) -> Iterator[tuple[Plan, list[Job]]]:
    """Plan, freeze, and give the pending jobs. Snakemake may run until this ends."""
    with folder_lock(), WarmProcess(frozen) as warm:
        plan = planner(warm.run_check)
        clear_earlier_runs()
        pending = plan.pending()
        require_disk(pending)
        for job in pending:
            set_aside(Path(job.output))
        _freeze(plan, pending, frozen)
        warm.serve()
        yield plan, pending


def _freeze(plan: Plan, pending: list[Job], frozen: FrozenPlan) -> None:
    jobs = plan.jobs
    values: dict[Any, object] = {
        "jobs": jobs.by_output,
        "targets": plan.targets,
        "publication": plan.publication,
        "usage": _usage(plan),
        "imports": imports_by_group(pending, jobs),
        "user_folders": usercode.folders,
    }
    values |= {("job", output): job for output, job in jobs.by_output.items()}
    for group, task in jobs.tasks.items():
        values["task", group] = task
        values["stamps", group] = jobs.keys[group].files
    write_record(frozen.path, values)


def _usage(plan: Plan) -> str:
    config = plan.config_path.resolve()
    here = config.is_relative_to(Path.cwd())
    note = {"config": os.path.relpath(config) if here else str(config), "uses": plan.cache_files()}
    return json.dumps(note)
