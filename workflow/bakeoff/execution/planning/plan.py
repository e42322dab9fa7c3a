"""A study's jobs, each under a path that is the hash of all that determines it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from bakeoff.cache.blocks import Blocks, Partition
from bakeoff.cache.keys import Hasher, Key
from bakeoff.cache.layout import CACHE, SUFFIX, WHOLE
from bakeoff.cache.records import is_final
from bakeoff.errors import BakeoffError
from bakeoff.execution.planning.sizes import Size
from bakeoff.execution.stages.job import Job, Task
from bakeoff.execution.stages.publish import Publication
from bakeoff.execution.stages.watched import watched
from bakeoff.limits import MAX_JOBS
from bakeoff.study.results import Case, Entry, Study

UNSPLIT: Partition = {WHOLE: ()}

RunCheck = Callable[[Callable[[], Any], Key], Any]
"""Gives the result of a check that pickles. The key is that of the part which it checks."""


def relative_path(blocks: Blocks, block: str) -> str:
    return f"{CACHE}/{blocks.folder.parent.name}/{blocks.key}/{block}{SUFFIX}"


def outputs_of(stages: Iterable[Blocks | None]) -> list[str]:
    return [relative_path(stage, block) for stage in stages if stage for block in stage.blocks]


@dataclass
class Jobs:
    """Identical work has one path, so it is added once however often it is asked for."""

    run_check: RunCheck = watched
    hasher: Hasher = field(default_factory=lambda: Hasher(unchanging=object))
    """Planning never changes a value that it has hashed."""
    by_output: dict[str, Job] = field(default_factory=dict)
    tasks: dict[str, Task] = field(default_factory=dict)
    keys: dict[str, Key] = field(default_factory=dict)
    prepared: set[Path] = field(default_factory=set)
    """Records that planning itself wrote."""

    def add(
        self,
        rule: str,
        task: Task,
        label: str,
        size: Size,
        blocks: Partition = UNSPLIT,
        after: Sequence[Blocks | None] = (),
        also_hashed: object = None,
    ) -> Blocks:
        """A block waits for the same block of each stage in `after`, or else for all of it."""
        key = self.hasher.key((task, also_hashed))
        stage = Blocks(key.digest, CACHE.resolve() / rule / key.digest, blocks)
        group = f"{CACHE}/{rule}/{key.digest}"
        self.tasks.setdefault(group, task)
        self.keys[group] = key
        for block, seeds in blocks.items():
            inputs = []
            for earlier in filter(None, after):
                same = block in earlier.blocks
                inputs += [relative_path(earlier, block)] if same else outputs_of([earlier])
            output = relative_path(stage, block)
            job = Job(rule, output, tuple(dict.fromkeys(inputs)), label, seeds)
            self.by_output.setdefault(output, replace(job, **size.of_block(len(seeds))))
        if len(self.by_output) > MAX_JOBS:
            raise BakeoffError(
                f"this study needs more than {MAX_JOBS:,} jobs, which is the limit. "
                "Raise seeds_per_job."
            )
        return stage

    def watched_key(self, group: str) -> Key:
        """Presenting imports every part of a study, but what it reads then is no one part's."""
        key = self.keys[group]
        is_one_parts = Path(group).parent.name in ("data", "truth", "fit", "score")
        return key if is_one_parts else replace(key, readers=frozenset())

    def only(self, stage: Blocks) -> Job:
        """The job of a stage that has one block."""
        (output,) = outputs_of([stage])
        return self.by_output[output]


@dataclass(frozen=True)
class Plan:
    config_path: Path
    study: Study
    jobs: Jobs
    publication: Publication
    targets: tuple[str, ...]
    fit_on_all_rows: Callable[[Case, Entry], Blocks]
    """Adds that job, which only `decide` needs."""

    def wanting(self, stages: Iterable[Blocks | None]) -> Self:
        """A plan that makes only these, and publishes nothing."""
        return replace(self, targets=tuple(outputs_of(stages)))

    @property
    def publishes(self) -> bool:
        return self.targets == self.publication.records

    def cache_files(self) -> list[str]:
        prepared = (CACHE / path.relative_to(CACHE.resolve()) for path in self.jobs.prepared)
        return [*self.jobs.by_output, *sorted(map(str, prepared))]

    def pending(self) -> list[Job]:
        """The jobs that a run would start, inputs first. A finished output needs no inputs."""
        found: dict[str, Job | None] = {}

        def visit(output: str) -> None:
            if output not in found:
                job = None if is_final(Path(output)) else self.jobs.by_output[output]
                for earlier in job.inputs if job else ():
                    visit(earlier)
                found[output] = job

        for target in self.targets:
            visit(target)
        return [job for job in found.values() if job]
