"""Bakeoff from Python: run a study, load its tables, and refit one replication."""

import os
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from bakeoff.cache.layout import WORK
from bakeoff.core.design import Sample
from bakeoff.core.fit import FitReport, Predictions
from bakeoff.errors import BakeoffError, unknown
from bakeoff.execution.stages.publish import published
from bakeoff.randomness import global_generators_restored
from bakeoff.usercode import imports_restored
lazy from bakeoff.execution.planning.planner import make_plan
lazy from bakeoff.execution.running.inline import run_inline
lazy from bakeoff.execution.running.session import run_study
lazy from bakeoff.execution.stages.fit import FitTask
lazy from bakeoff.execution.stages.fitting import base_context
lazy from bakeoff.metrics.base import Answers
lazy from bakeoff.metrics.scoring import score_all
lazy from bakeoff.summary.csv import read_csv

if TYPE_CHECKING:
    import pandas as pd

    from bakeoff.core.fit import Fit
    from bakeoff.metrics.base import Score

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Results:
    """A study's published tables. `results.summary` and `results["summary"]` read summary.csv."""

    folder: Path

    @property
    def tables(self) -> list[str]:
        return sorted(path.stem for path in self.folder.glob("*.csv"))

    def __getitem__(self, table: str) -> pd.DataFrame:
        if table not in self.tables:
            raise KeyError(unknown("table", table, self.tables))
        return read_csv(self.folder / f"{table}.csv")

    def __getattr__(self, table: str) -> pd.DataFrame:
        if table.startswith("_") or table == "folder":
            raise AttributeError(table)
        try:
            return self[table]
        except KeyError as error:
            raise AttributeError(*error.args) from None


@dataclass(frozen=True)
class Replication:
    """One model on one seed, with the numbers that a full run gives."""

    sample: Sample
    fit: Fit
    predictions: Predictions
    report: FitReport
    scores: dict[str, Score]


@global_generators_restored()
@imports_restored()
def run(
    config: PathLike = "config.yaml",
    *,
    cores: int | None = None,
    seeds: int | str | Sequence[int | str] | None = None,
    snakemake_args: Sequence[str] = (),
    progress: bool = True,
) -> Results:
    """Like `bakeoff run`, in the current folder. Raises `BakeoffError` where that would fail."""
    chosen = seeds if seeds is None or isinstance(seeds, int | str) else list(seeds)
    outcome = run_study(Path(config), cores, chosen, snakemake_args, progress=progress)
    outcome.require_working_models()
    return Results(published(outcome.study.name).resolve())


def load(study: PathLike) -> Results:
    """The tables of a study that has run, by its name or its results folder."""
    for folder in (published(str(study)), Path(study)):
        if (folder / "summary.csv").is_file():
            return Results(folder.resolve())
    names = [path.parent.name for path in published("").glob("*/summary.csv")]
    raise BakeoffError(f"no results here: {unknown('study', study, names)}")


@global_generators_restored()
@imports_restored()
def refit(
    config: PathLike = "config.yaml", *, model: str, seed: int, scenario: str | None = None
) -> Replication:
    """Draw one seed and fit one model in this process, where a debugger can step in.

    Nothing comes from cached fits, and the model's own exceptions pass through.
    """
    plan = make_plan(Path(config), {"seeds": [seed]})
    names = [case.name for case in plan.study.cases]
    if scenario is None and len(names) > 1:
        raise BakeoffError(f"say which scenario: one of {', '.join(map(repr, names))}.")
    case = plan.study.case(scenario or names[0])
    entry = case.entry(model)
    fit_job, score_job = (plan.jobs.only(b) for b in (entry.fit_blocks, entry.score_blocks[0]))
    # A fit waits for other fits only to reuse their work.
    needed = {path for path in fit_job.inputs if plan.jobs.by_output[path].rule != "fit"}
    run_inline(plan, {*needed, *score_job.inputs} - {fit_job.output})
    task = plan.jobs.tasks[fit_job.group]
    assert isinstance(task, FitTask)
    with tempfile.TemporaryDirectory(dir=WORK) as scratch:
        context = base_context(task.toolchain, Path(scratch), None)
        parts = task.replicate(replace(context, seed=seed))
    predictions, report = parts["predictions"], parts["report"]
    answers = Answers(predictions.outcome, predictions.effect, report.estimates, predictions.policy)
    scores = score_all(plan.study.metrics, answers, None, case.reference(seed))
    fit = next(iter(parts["fits"].values()))
    return Replication(case.samples.sample(seed), fit, predictions, report, scores)
