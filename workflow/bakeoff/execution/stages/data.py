"""The `data` and `truth` rules: a scenario's samples, and its true average effects."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from bakeoff.cache.blocks import Blocks
from bakeoff.core.design import Setup
from bakeoff.execution.stages.job import JobOutput
from bakeoff.scenarios.base import Scenario
from bakeoff.study.samples import read_setup, sample_parts


@dataclass(frozen=True)
class ScenarioTask:
    scenario: Scenario
    setup_path: Path = field(compare=False)
    world: Blocks | None = None
    """What the `world` rule fitted, for a scenario that is like a file."""

    def setup(self) -> Setup:
        setup = read_setup(self.setup_path)
        return replace(setup, state=self.world.whole("world")) if self.world else setup


class DataTask(ScenarioTask):
    def run(self, output: JobOutput) -> None:
        setup = self.setup()
        output.write_each(lambda seed: sample_parts(self.scenario.draw(seed, setup), setup))


class TruthTask(ScenarioTask):
    def run(self, output: JobOutput) -> None:
        likeness = self.world.whole("likeness") if self.world else None
        output.write({"population": self.scenario.population(self.setup()), "likeness": likeness})
