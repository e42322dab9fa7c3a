"""The job that fits a world to a file. All the scenarios that are like that file share it."""

from dataclasses import replace

from bakeoff.cache.blocks import Blocks
from bakeoff.execution.planning import sizes
from bakeoff.execution.planning.plan import Jobs
from bakeoff.execution.planning.vetting import prepare
from bakeoff.scenarios.base import Scenario
from bakeoff.scenarios.fitted.scenario import Like
lazy from bakeoff.execution.stages.world import WorldTask


def world_for(jobs: Jobs, scenario: Scenario) -> Blocks | None:
    if not isinstance(scenario, Like):
        return None
    setup_path, design = prepare(jobs, scenario.like)
    size = replace(sizes.of_fit(design, len(design.covariates), 10), base_mb=1500)
    label = f"fitting a world to {scenario.like.file.name}"
    return jobs.add("world", WorldTask(scenario.like, setup_path), label, size)
