"""Taking the folder for one run, and leaving it ready for Snakemake."""

import hashlib
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from bakeoff import usercode
from bakeoff.cache.blocks import set_aside
from bakeoff.cache.layout import FINISHED, LOCK, PUBLISHED, RUNS, USAGE
from bakeoff.cache.records import write_record
from bakeoff.execution.planning.plan import Plan, RunCheck
from bakeoff.execution.planning.sizes import require_disk
from bakeoff.execution.running.leftovers import ON_CLUSTER, cancel_leftover_jobs
from bakeoff.execution.running.warming import WarmProcess, imports_by_group
from bakeoff.execution.stages.frozen import FrozenPlan
from bakeoff.execution.stages.job import Job
from bakeoff.writing import locked


def folder_lock() -> AbstractContextManager[None]:
    return locked(
        LOCK, "another Bakeoff run is using this folder. Wait for it to finish, or stop it."
    )


def clear_earlier_runs(but: Path | None = None) -> None:
    cancel_leftover_jobs()
    if RUNS.is_symlink():  # as in a folder that someone sent, where it could lead anywhere
        RUNS.unlink()
    # A job that outlived its run has nowhere to write after this.
    for path in set(RUNS.glob("*")) - {but}:
        shutil.rmtree(path, ignore_errors=True)
    for mark in (PUBLISHED, FINISHED, ON_CLUSTER):
        mark.unlink(missing_ok=True)


@contextmanager
def prepared_run(
    frozen: FrozenPlan, planner: Callable[[RunCheck], Plan]
) -> Iterator[tuple[Plan, list[Job]]]:
    """Plan, freeze, and give the pending jobs. Snakemake may run until this ends."""
    with folder_lock(), WarmProcess(frozen) as warm:
        plan = planner(warm.run_check)
        clear_earlier_runs(but=frozen.folder)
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
        key = jobs.watched_key(group)
        values["sources", group] = key.files, key.readers
    write_record(frozen.path, values)
    config = plan.config_path.resolve()
    config = config.relative_to(Path.cwd()) if config.is_relative_to(Path.cwd()) else config
    usage = {"config": config, "uses": plan.cache_files()}
    name = hashlib.sha256(repr((config, plan.publishes)).encode()).hexdigest()[:24]
    write_record(frozen.folder / f"{name}{USAGE}", usage)
