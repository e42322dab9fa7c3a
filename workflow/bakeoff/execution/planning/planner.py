"""From a config file to a plan. Everything that can be refused is refused here."""

import platform
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bakeoff import __version__, registry
from bakeoff.cache.blocks import Blocks
from bakeoff.cache.keys import Runs
from bakeoff.config.loading import blaming, load_config
from bakeoff.config.resolved import resolved_yaml
from bakeoff.execution.planning import sizes
from bakeoff.execution.planning.cases import CasePlanner, StudyPlanner
from bakeoff.execution.planning.plan import Jobs, Plan, RunCheck, outputs_of
from bakeoff.execution.stages.compile import CompileTask
from bakeoff.execution.stages.present import PlotTask, ReportTask
from bakeoff.execution.stages.publish import Publication
from bakeoff.execution.stages.summarise import SummariseTask
from bakeoff.execution.stages.watched import watched
from bakeoff.locations import PACKAGE
from bakeoff.study.results import Case, Entry, Study

TABULATED = ("score", "select")
"""Figures know these rules' results only from the tables."""
PAGE_FILES = {".css", ".html", ".j2", ".jinja", ".js"}


def make_plan(
    config_path: Path,
    overrides: Mapping[str, Any] | None = None,
    run_check: RunCheck = watched,
    spend: float | None = None,
) -> Plan:
    """`spend` replaces that of the config."""
    config, document = load_config(config_path, overrides)
    if spend is not None:
        config = config.model_copy(update={"decision": config.decision.changed(spend=spend)})
    built_in = registry.load(registry.METRICS)
    own = {name: metric for name, metric in config.metrics or () if name not in built_in}
    jobs = Jobs(run_check)
    planner = StudyPlanner(config, document, jobs, [built_in, *({n: m} for n, m in own.items())])
    planners = [
        CasePlanner(planner, family, cell)
        for family, cells in config.scenarios.items()
        for cell in cells
    ]
    with blaming(document, "decision"):
        config.decision.check_arms(arm for each in planners for arm in each.design.offers)
    study = Study(
        name=config.name,
        description=config.description,
        cases=tuple(planner.case() for planner in planners),
        metrics=built_in | own,
        shown=None if config.metrics is None else tuple(name for name, _ in config.metrics),
        decision=config.decision,
        resolved_config=resolved_yaml(config, config_path.resolve().parent),
        versions=_versions(jobs),
    )
    records = tuple(outputs_of(_presentation(jobs, study, config.report)))

    def fit_on_all_rows(case: Case, entry: Entry) -> Blocks:
        own = next(planner for planner in planners if planner.name == case.name)
        return own.fit(entry.name, entry.model, entry.columns, "none")

    read = {config_path, *(stamp.path for key in jobs.keys.values() for stamp in key.files)}
    inputs = frozenset(path.resolve() for path in read)
    publication = Publication(study.name, config_path, records, inputs)
    return Plan(config_path, study, jobs, publication, records, fit_on_all_rows)


def _presentation(jobs: Jobs, study: Study, with_report: bool) -> list[Blocks]:
    stages = [stage for case in study.cases for stage in case.stages]
    replications = sum(len(case.seeds) * len(case.entries) for case in study.cases)
    size = sizes.of_summary((c.design for c in study.cases), replications, len(study.model_names))

    def add(rule: str, task: Any, label: str, after: list[Blocks | None], code: object) -> Blocks:
        return jobs.add(rule, task, label, size, after=after, also_hashed=code)

    summary = add("summarise", SummariseTask(study), "summarising", stages, None)
    if not with_report:
        return [summary]
    plot = PlotTask(summary, study)
    drawn = [stage for stage in stages if stage and stage.folder.parent.name not in TABULATED]
    figures = add("plot", plot, "plotting", [summary, *drawn], Runs(registry.FIGURES))
    templates = sorted(p for p in (PACKAGE / "report").rglob("*") if p.suffix in PAGE_FILES)
    page = ReportTask(summary, figures, study)
    return [
        summary,
        figures,
        add("report", page, "writing the report", [summary, figures], templates),
    ]


def _versions(jobs: Jobs) -> dict[str, str]:
    """Of everything that the numbers came from."""
    found = {"bakeoff": __version__, "python": platform.python_version()}
    for task in jobs.tasks.values():
        if isinstance(task, CompileTask):
            found["cmdstan"] = task.cmdstan.version
    libraries = jobs.hasher.versions | {"snakemake": jobs.hasher.libraries.version("snakemake")}
    return found | dict(sorted(libraries.items()))
