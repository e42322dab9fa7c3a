"""The `compile` rule: one Stan program, built once per user and kept with the study's cache."""

from dataclasses import dataclass

from bakeoff.execution.stages.job import JobOutput
from bakeoff.models.stan.build import executable_bytes
from bakeoff.models.stan.installation import Installation


@dataclass(frozen=True)
class CompileTask:
    source: str
    cmdstan: Installation
    machine: str
    """An executable is tied to its platform and to where CmdStan's libraries are."""

    def run(self, output: JobOutput) -> None:
        output.write({"executable": executable_bytes(self.source, self.cmdstan)})
