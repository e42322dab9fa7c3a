"""A study computed in this process: the workflow's own jobs, without Snakemake's start-up."""

import contextlib
import io
from pathlib import Path

import lightgbm  # noqa: F401  (imported once here, rather than by each forked fit)
from ruamel.yaml import YAML

from bakeoff.execution.planning.planner import make_plan
from bakeoff.execution.running.inline import run_inline
from bakeoff.execution.stages.summarise import summarise

PRESENTATION = ("summarise", "plot", "report")


def write_config(config, folder, name="config.yaml"):
    writer, text = YAML(typ="safe"), io.StringIO()
    writer.sort_base_mapping_type_on_output = False
    writer.allow_unicode, writer.default_flow_style = True, False
    writer.dump({"name": "test", **config}, text)
    path = Path(folder) / name
    path.write_text(text.getvalue(), encoding="utf-8")
    return path


def plan_of(config, folder):
    """Validate and plan only. Raises BakeoffError as `bakeoff check` would."""
    write_config(config, folder)
    with contextlib.chdir(folder):
        return make_plan(Path("config.yaml"))


def compute(config, folder):
    """The Study, with everything before the summary in the cache."""
    plan = plan_of(config, folder)
    jobs = plan.jobs.by_output.values()
    with contextlib.chdir(folder):
        run_inline(plan, [job.output for job in jobs if job.rule not in PRESENTATION])
    return plan.study


def tables_of(study):
    return summarise(study)[0]
