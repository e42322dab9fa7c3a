"""The `world` rule: fit a world to a file, and see how like it is."""

from dataclasses import dataclass, field
from pathlib import Path

from bakeoff.errors import BakeoffError, FitError
from bakeoff.execution.stages.job import JobOutput
from bakeoff.models.base import Context
from bakeoff.scenarios.file.scenario import File
from bakeoff.scenarios.fitted.scenario import Like
from bakeoff.study.samples import read_setup
lazy from bakeoff.rehearsal.fitting import fit_world
lazy from bakeoff.rehearsal.likeness import likeness


@dataclass(frozen=True)
class WorldTask:
    file: File
    setup_path: Path = field(compare=False)

    def run(self, output: JobOutput) -> None:
        rows = Like.rows_of(read_setup(self.setup_path))
        try:
            world = fit_world(rows, Context(0))
        except FitError as error:
            raise BakeoffError(
                f"no world can be fitted to {self.file.file.name}: {error}"
            ) from None
        output.write({"world": world, "likeness": likeness(world, rows, Context(0))})
