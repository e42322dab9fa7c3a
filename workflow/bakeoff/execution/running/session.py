"""Running a study from Python: plan it, then have Snakemake do what is missing."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bakeoff.cache.layout import new_run_folder
from bakeoff.errors import BakeoffError, require_config
from bakeoff.execution.running.launch import Snakemake
lazy from bakeoff.execution.planning.planner import make_plan
lazy from bakeoff.execution.running.progress import watching
lazy from bakeoff.execution.running.workspace import prepared_run
lazy from bakeoff.execution.stages.frozen import FrozenPlan

if TYPE_CHECKING:
    from bakeoff.cache.blocks import Blocks
    from bakeoff.execution.planning.plan import Plan, RunCheck
    from bakeoff.study.results import Study


@dataclass(frozen=True)
class Outcome:
    plan: Plan
    published: bool
    """False after a dry run, or any other use of Snakemake that publishes nothing."""
    snakemake_output: str

    @property
    def study(self) -> Study:
        return self.plan.study

    def require_working_models(self) -> None:
        if self.published and (hopeless := self.plan.publication.hopeless()):
            raise BakeoffError("\n".join(hopeless))


def run_study(
    config_path: Path,
    cores: int | None = None,
    overrides: Mapping[str, Any] | None = None,
    snakemake_args: Sequence[str] = (),
    progress: bool = True,
) -> Outcome:
    """Bring `results/<name>/` up to date."""
    require_config(config_path)

    def planner(run_check: RunCheck) -> Plan:
        return make_plan(config_path, overrides, run_check)

    return _run(planner, cores, snakemake_args, progress)


def complete(plan: Plan, stages: Iterable[Blocks | None], cores: int | None) -> None:
    """Bring some stages of a plan up to date, and leave the published results alone."""
    wanted = plan.wanting(stages)
    if outputs := [job.output for job in wanted.pending()]:
        _run(lambda run_check: wanted, cores, ["--", *outputs], progress=True)


def _run(
    planner: Callable[[RunCheck], Plan], cores: int | None, extra: Sequence[str], progress: bool
) -> Outcome:
    folder = new_run_folder()
    with Snakemake(folder, cores, extra) as snakemake:
        frozen = FrozenPlan(folder)
        with prepared_run(frozen, planner) as (plan, pending):
            if frozen.was_published() and not extra:
                frozen.remember()
                snakemake.write_log()
                return Outcome(plan, True, "")
            with watching(pending, frozen.progress, progress):
                succeeded = snakemake.run()
            published = frozen.published_flag.exists()
            if not succeeded and not published:
                raise BakeoffError(snakemake.reason(frozen.complaints()))
    return Outcome(plan, published, snakemake.output)
