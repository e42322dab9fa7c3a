"""The `data` and `truth` rules: a scenario's samples, and its true average effects."""

from dataclasses import dataclass, field
from pathlib import Path

from bakeoff.execution.stages.job import JobOutput
from bakeoff.scenarios.base import Scenario
from bakeoff.study.samples import read_setup, sample_parts


@dataclass(frozen=True)
class DataTask:
    scenario: Scenario
    setup_path: Path = field(compare=False)

    def run(self, output: JobOutput) -> None:
        setup = read_setup(self.setup_path)
        output.write_each(lambda seed: sample_parts(self.scenario.draw(seed, setup), setup))


@dataclass(frozen=True)
class TruthTask:
    scenario: Scenario
    setup_path: Path = field(compare=False)

    def run(self, output: JobOutput) -> None:
        output.write({"population": self.scenario.population(read_setup(self.setup_path))})
