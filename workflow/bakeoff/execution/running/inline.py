"""Running a few jobs without Snakemake."""

import tempfile
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

from bakeoff.cache.blocks import set_aside
from bakeoff.cache.layout import WORK
from bakeoff.execution.planning.plan import Plan
from bakeoff.execution.stages.job import JobOutput
from bakeoff.execution.stages.watched import watched


def run_inline(plan: Plan, targets: Iterable[str]) -> None:
    for job in replace(plan, targets=tuple(sorted(targets))).pending():
        set_aside(Path(job.output))
        with tempfile.TemporaryDirectory(dir=WORK) as scratch:
            task = plan.jobs.tasks[job.group]
            watched(
                partial(task.run, JobOutput(job, Path(scratch))), plan.jobs.watched_key(job.group)
            )
