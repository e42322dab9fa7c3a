"""Running a study from Python: plan it, then have Snakemake do what is missing."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from bakeoff.cache.layout import new_run_folder
from bakeoff.errors import BakeoffError, require_config
from bakeoff.running.launch import Snakemake

if TYPE_CHECKING:
    from bakeoff.models.base import Fit
    from bakeoff.planning.plan import Plan
    from bakeoff.study import Study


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

    def final_fit(self) -> Fit:
        blocks = self.plan.final_fit
        assert blocks is not None
        seed, report = next(blocks.each("report"))
        if report.failure:
            raise BakeoffError(f"the fit on all rows failed: {report.failure}")
        fit: Fit = blocks.read(seed, "fits")[frozenset()]
        return fit


def run_study(
    config_path: Path,
    cores: int | None = None,
    seeds: object = None,
    snakemake_args: Sequence[str] = (),
    final: tuple[str, str] | None = None,
    progress: bool = True,
) -> Outcome:
    """Bring `results/<name>/` up to date. `final` also fits one model on all rows."""
    require_config(config_path)
    folder = new_run_folder()
    with Snakemake(folder, cores, snakemake_args) as snakemake:
        from bakeoff.running.progress import watching
        from bakeoff.running.workspace import prepared_run
        from bakeoff.stages.frozen import FrozenPlan

        frozen, overrides = FrozenPlan(folder), {} if seeds is None else {"seeds": seeds}
        with prepared_run(frozen, config_path, overrides, final) as (plan, pending):
            with watching(pending, frozen.progress, progress):
                succeeded = snakemake.run()
            published = frozen.published_flag.exists()
    if not succeeded and not published:
        raise BakeoffError(snakemake.reason())
    return Outcome(plan, published, snakemake.output)
