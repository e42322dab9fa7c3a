"""How work is split and ordered so that no core waits."""

import re

import pytest

from harness import plan_of
from small_study import EXACT, WORLD, small_study


def fits_of(plan):
    return {entry.name: plan.jobs.only(entry.fit_blocks) for entry in plan.study.cases[0].entries}


def test_only_models_that_share_a_fit_take_turns(tmp_path):
    models = {name: {"kind": f"{name}_learner"} for name in ("s", "t", "x", "dr", "r")}
    models["other_folds"] = {"kind": "r_learner", "folds": 3}
    jobs = fits_of(plan_of(small_study(seeds=1, models=models), tmp_path))
    waits = {
        (name, first) for name in jobs for first in jobs if jobs[first].output in jobs[name].inputs
    }
    assert waits == {("x", "t"), ("r", "dr")}


@pytest.mark.parametrize(
    ("rows", "seeds", "blocks"), [(300, 20, 1), (200_000, 20, 4), (200_000, 20_000, 200)]
)
def test_few_seeds_of_a_large_table_are_split_by_default(tmp_path, rows, seeds, blocks):
    world = {"world": WORLD | {"n_train": rows}}
    plan = plan_of(small_study(seeds=seeds, seeds_per_job=None, scenarios=world), tmp_path)
    assert len(plan.study.cases[0].entries[0].fit_blocks.blocks) == blocks


def test_snakemake_starts_the_longest_fits_first(project):
    models = {"plain": EXACT, "nested": {"kind": "s_learner", "base": EXACT}}
    models["explained"] = {"kind": "linear"}
    config = small_study(seeds=1, models=models, explain={"models": ["explained"], "rows": 2})
    name_of = {job.output: name for name, job in fits_of(plan_of(config, project.folder)).items()}
    project.run("--cores", 1)
    log = (project.folder / ".bakeoff/logs/snakemake.log").read_text()
    started = re.findall(r"output: (\S+/fit/\S+)", log)
    assert [name_of[output] for output in started] == ["explained", "nested", "plain"]
