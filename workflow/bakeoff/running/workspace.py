"""Taking the folder for one run, and leaving it ready for Snakemake."""

import hashlib
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

lazy from filelock import FileLock, Timeout

from bakeoff import usercode
from bakeoff.cache.blocks import set_aside
from bakeoff.cache.layout import LOCK, PUBLISHED, RUNS, USAGE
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
        results, is_published = plan.publication.survey() if plan.publishes else ([], False)
        require_disk(pending)
        for job in pending:
            set_aside(Path(job.output))
        _freeze(plan, pending, frozen, {"known_results": results, "was_published": is_published})
        PUBLISHED.touch()
        if not is_published:  # older than the plan, whatever the clock or the results' times say
            os.utime(PUBLISHED, (1, 1))
        warm.serve()
        yield plan, pending


def _freeze(plan: Plan, pending: list[Job], frozen: FrozenPlan, values: dict[Any, object]) -> None:
    jobs = plan.jobs
    values |= {
        "jobs": jobs.by_output,
        "publication": plan.publication,
        "imports": imports_by_group(pending, jobs),
        "user_folders": usercode.folders,
    }
    values |= {("job", output): job for output, job in jobs.by_output.items()}
    for group, task in jobs.tasks.items():
        values["task", group] = task
        values["stamps", group] = jobs.keys[group].files
    write_record(frozen.path, values)
    config = plan.config_path.resolve()
    config = config.relative_to(Path.cwd()) if config.is_relative_to(Path.cwd()) else config
    usage = {"config": config, "uses": plan.cache_files()}
    name = hashlib.sha256(repr((config, plan.publishes)).encode()).hexdigest()[:24]
    write_record(frozen.folder / f"{name}{USAGE}", usage)
