"""Bakeoff from Python: compare models on a DataFrame, run a study, load it, or refit one seed."""

import os
import tempfile
from collections.abc import Collection, Mapping, Sequence
from contextlib import chdir
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bakeoff.cache.layout import WORK
from bakeoff.core.design import Sample
from bakeoff.core.fit import FitReport, Predictions
from bakeoff.errors import BakeoffError, unknown
from bakeoff.execution.stages.publish import published
from bakeoff.randomness import global_generators_restored
from bakeoff.results import Results
from bakeoff.usercode import imports_restored
lazy from bakeoff.config.starting import starting_models
lazy from bakeoff.execution.comparing import compare_apart
lazy from bakeoff.execution.deciding import file_case, policy_for, schema_of
lazy from bakeoff.execution.planning.planner import make_plan
lazy from bakeoff.execution.running.inline import run_inline
lazy from bakeoff.execution.running.session import run_study
lazy from bakeoff.execution.stages.fit import FitTask
lazy from bakeoff.execution.stages.fitting import base_context
lazy from bakeoff.metrics.base import Answers
lazy from bakeoff.metrics.scoring import score_all
lazy from bakeoff.tables.frames import Frame, categorical_columns, require_frame

if TYPE_CHECKING:
    from bakeoff.core.fit import Fit
    from bakeoff.metrics.base import Score
    from bakeoff.policy.policy import Policy

PathLike = str | os.PathLike[str]
STUDY_KEYS = ("name", "description", "seeds", "metrics", "explain", "report", "time_limit")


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
    overrides = (
        {} if seeds is None else {"seeds": seeds if isinstance(seeds, int | str) else [*seeds]}
    )
    outcome = run_study(Path(config), cores, overrides, snakemake_args, progress=progress)
    outcome.require_working_models()
    policies = partial(_policy_of, Path(config), overrides, cores, Path.cwd())
    return Results(published(outcome.study.name).resolve(), _policy=policies)


@global_generators_restored()
@imports_restored()
def _policy_of(
    config: Path,
    overrides: dict[str, Any],
    cores: int | None,
    folder: Path,
    model: str | None,
    scenario: str | None,
) -> Policy:
    with chdir(folder):
        plan = make_plan(config, overrides)
        case = file_case(plan.study, scenario)
        return policy_for(plan, case, schema_of(case), model, cores)[0]


def compare(
    df: Frame,
    *,
    models: Mapping[str, Any] | None = None,
    decision: Mapping[str, Any] | None = None,
    cores: int | None = None,
    progress: bool = True,
    **settings: Any,
) -> Results:
    """A study of a pandas or Polars DataFrame. It leaves no file behind.

    `settings` are a file scenario's keys, such as `treatment`, `outcome` and `covariates`, and a
    config's own, such as `seeds`. The models are by default those that `bakeoff init` writes.
    """
    require_frame(df, "df")
    if cores is not None and not (isinstance(cores, int) and cores > 0):
        raise BakeoffError(f"cores: give a whole number above 0, not {cores!r}.")
    frames = {"file": ("df", df)}
    if not isinstance(settings.get("test_file", ""), str | os.PathLike | None):
        require_frame(settings["test_file"], "test_file")
        frames["test_file"] = "test_file", settings["test_file"]
    stated, used = settings.get("categorical", []), settings.get("covariates")
    if isinstance(stated, list | tuple) and isinstance(used, Collection):
        settings["categorical"] = [*stated, *{*map(str, used)} & {*categorical_columns(df)}]
    study = {"name": "comparison", "decision": decision or {}, "models": models}
    if models is None:
        study |= starting_models()
    study |= {key: settings.pop(key) for key in STUDY_KEYS if key in settings}
    compared = compare_apart(study, settings, frames, cores, progress)
    return Results(None, compared.files, compared.policy)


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
    answers = Answers.of(predictions, report.estimates)
    scores = score_all(plan.study.metrics, answers, None, case.reference(seed))
    fit = next(iter(parts["fits"].values()))
    return Replication(case.samples.sample(seed), fit, predictions, report, scores)
