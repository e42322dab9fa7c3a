"""The plan as the Snakefile's rules see it."""

import re
import shlex
import sys
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

from snakemake.io import ancient

from bakeoff.cache.layout import FINISHED, PUBLISHED, SUFFIX
from bakeoff.execution.running.handover import receive_plan
from bakeoff.execution.running.leftovers import ON_CLUSTER
from bakeoff.execution.running.snakemake_internals import Invocation
from bakeoff.execution.stages.job import Job
from bakeoff.execution.stages.publish import RESULT_NAME
from bakeoff.locations import PACKAGE
from bakeoff.writing import write_whole

type InputFunction = Callable[[Any], list[str]]

CLIENT = PACKAGE / "execution" / "stages" / "client.py"


class Rules:
    def __init__(self, workflow: Any) -> None:
        self.snakemake = Invocation(workflow)
        self.frozen, self.shows_whole_graph = receive_plan(self.snakemake)
        self.jobs = {Path(output).parts[-2:]: job for output, job in self.frozen.jobs().items()}
        self.publication = self.frozen.publication()
        paths = (str(self.publication.folder / name) for name in self.frozen.known_results())
        # Snakemake takes any braces for a wildcard.
        self.published = [path for path in paths if not {"{", "}"} & set(path)]
        self.study_pattern = re.sub(r"\W", lambda m: f"\\U{ord(m[0]):08x}", self.publication.name)
        self.result_pattern = RESULT_NAME.pattern
        # Memory and minutes double with each attempt.
        self.resources = {
            "mem_mb": lambda wildcards, attempt: self._job(wildcards).memory_mb << attempt - 1,
            "runtime": lambda wildcards, attempt: self._job(wildcards).minutes << attempt - 1,
            "retries_left": lambda wildcards, attempt: max(self._retries + 1 - attempt, 0),
        }

    def command(self, wildcards: Any) -> str:
        run = str(self.frozen.folder)
        if self.snakemake.is_main_process:
            return shlex.join([sys.executable, "-IS", str(CLIENT), run])
        # A cluster job's own words would end up only in the cluster's log.
        complaint = shlex.quote(f"{run}/{'-'.join(wildcards)}.err")
        command = shlex.join([sys.executable, "-P", "-m", "bakeoff.execution.stages", run])
        return f"2>{complaint} {command}"

    def priority(self, wildcards: Any) -> float:
        """From 1 to 2: after the data, before the scores, and the longest first."""
        return 2 - 1 / self._job(wildcards).effort

    def inputs_from(self, rule: str) -> InputFunction:
        def inputs(wildcards: Any) -> list[str]:
            job = self._job(wildcards)
            paths = _made_by(rule, job.inputs)
            if job.output not in self._forced and Path(job.output).exists():
                # Making a lost input again is no reason to rerun a finished job.
                paths = [path for path in paths if self.shows_whole_graph and Path(path).exists()]
            return self._timeless(paths)

        return inputs

    def published_from(self, rule: str) -> InputFunction:
        return lambda wildcards: self._timeless(_made_by(rule, self.publication.records))

    def if_out_of_date(self, wildcards: Any) -> list[str]:
        """Snakemake sees only times, and a setting that was changed back has old records."""
        return [] if self.frozen.was_published() else [str(self.frozen.path)]

    def after_publishing(self, wildcards: Any) -> list[str]:
        return [ancient(str(PUBLISHED)) if self.frozen.was_published() else str(PUBLISHED)]

    def _job(self, wildcards: Any) -> Job:
        return self.jobs[wildcards.key, f"{wildcards.block}{SUFFIX}"]

    def _timeless(self, paths: list[str]) -> list[str]:
        """A key vouches for its inputs, so a newer one calls for a rerun only if it is forced."""
        return [path if path in self._forced else ancient(path) for path in paths]

    @cached_property
    def _forced(self) -> set[str]:
        """The outputs that the command line forces, and all that follow from them."""
        self._ready_snakemake()  # here, since this is first asked as the graph is built
        forced: set[str] = set()
        for job in self.jobs.values():
            if self.snakemake.forces(job.rule, job.output) or not forced.isdisjoint(job.inputs):
                forced.add(job.output)
        return forced

    def _ready_snakemake(self) -> None:
        if not self.snakemake.is_main_process:
            return
        outputs = (job.output for job in self.jobs.values())
        self.snakemake.forget([*outputs, *self.published, str(PUBLISHED), str(FINISHED)])
        if self.snakemake.is_on_cluster:
            write_whole(ON_CLUSTER, " ".join({key for key, _ in self.jobs}).encode())
            self.frozen.retries.write_text(str(self.snakemake.retries))

    @cached_property
    def _retries(self) -> int:
        # A cluster job works out its resources again, in a Snakemake that is told 0 retries.
        noted = self.frozen.retries
        return int(noted.read_text()) if noted.exists() else self.snakemake.retries


def _made_by(rule: str, paths: Iterable[str]) -> list[str]:
    return [path for path in paths if Path(path).parts[-3] == rule]
