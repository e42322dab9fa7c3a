"""Bad configs are refused before any job, with the place and the cure."""

import contextlib
from pathlib import Path

import pytest

from bakeoff.errors import BakeoffError
from bakeoff.execution.planning.planner import make_plan
from bakeoff.execution.planning.sizes import require_disk

CONFIG = """\
name: test
seeds: 4
scenarios:
  world:
    variables:
      x: uniform(0, 10)
      z: bernoulli(expit(slope * (x - 5)))
      y: normal(x * z, 0.5)
    parameters: {slope: 1}
    treatment: z
    outcome: y
    n_train: 100
models:
  trees: {kind: lightgbm}
  line: {kind: linear, formula: x * z}
metrics: [pred_rmse]
"""


def plan(folder, text):
    (folder / "c.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    with contextlib.chdir(folder):
        return make_plan(Path("c.yaml"))


@pytest.mark.parametrize(
    ("old", "new", "place", "cure"),
    [
        ("seeds:", "seed:", ":2: seed", "Did you mean 'seeds'"),
        ("seeds: 4", "seeds: 0", ":2: seeds", "Give a count"),
        ("seeds: 4", "seeds: 1,000", ":2: seeds", "a count or a list"),
        ("seeds: 4", "seeds: [9-1]", ":2: seeds", "rising range"),
        ("seeds: 4", "seeds: 999999999", ":2: seeds", "limit is 100,000"),
        ("name: test", "name: ../up", ":1: name", "names a folder"),
        ("n_train", "n_trian", ":12: scenarios.world.n_trian", "Did you mean 'n_train'"),
        ("n_train: 100", "n_train: -5", ":12: scenarios.world.n_train", "-5"),
        ("n_train: 100", "n_train: 99999999999", "scenarios.world", "20"),
        ("variables", "variabels", ":5: scenarios.world.variabels", "Did you mean 'variables'"),
        ("(slope *", "(slop *", ":7: scenarios.world.variables.z", "Did you mean 'slope'"),
        ("uniform(0, 10)", "normal(y, 1)", "scenarios.world.variables", "cycle"),
        ("0.5)", "-0.5)", ":8: scenarios.world.variables.y", "-0.5"),
        ("n_train: 100", "vary: {slop: [1, 2]}", ":12: scenarios.world.vary.slop", "'slope'"),
        ("n_train: 100", "vary: {slope: 3}", ":12: scenarios.world.vary.slope", "a list"),
        ("lightgbm}", "lightgmb}", ":14: models.trees.kind", "Did you mean 'lightgbm'"),
        ("{kind: lightgbm}", "{knd: lightgbm}", ":14: models.trees.knd", "Did you mean 'kind'"),
        ("lightgbm}", "lightgbm, num_leafs: 3}", ":14: models.trees.num_leafs", "Did you mean"),
        ("lightgbm}", "lightgbm, num_leaves: 1}", ":14: models.trees", "num_leaves"),
        ("lightgbm}", "lightgbm, covariates: [xx]}", "models.trees.covariates", "'x'"),
        ("lightgbm}", "lightgbm, covariates: [y]}", "models.trees.covariates", "the outcome"),
        ("lightgbm}", "nope.py:Model}", "models.trees.kind", "no Python file 'nope.py'"),
        ("x * z}", "xx * z}", ":15: models.line.formula", "Did you mean 'x'"),
        ("x * z}", "x * * z +}", ":15: models.line.formula", "can't read"),
        ("x * z}", "z + print(x)}", ":15: models.line.formula", "unknown function 'print'"),
        ("x * z}", "z + I(x.T)}", ":15: models.line.formula", "more than arithmetic"),
        ("x * z}", "z, inference: nutz}", ":15: models.line.inference", "Did you mean 'nuts'"),
        ("x * z}", "z, prior: cauchy}", ":15: models.line.prior", "Write flat"),
        ("x * z}", "z, family: logistic}", ":15: models.line.family", "isn't 0 or 1"),
        ("  line:", "  trees:", ":15:", "duplicate key"),
        ("  line:", "\tline:", ":15:", "Indent with spaces"),
        ("[pred_rmse]", "[pred_rsme]", ":16: metrics[0]", "Did you mean 'pred_rmse'"),
        ("[pred_rmse]", "pred_rmse", ":16: metrics", "list"),
        ("metrics: [pred_rmse]", "decision: {budget: 2}", ":16: decision.budget", "equal to 1"),
    ],
)
def test_a_mistake_is_named_with_its_place_and_cure(tmp_path, old, new, place, cure):
    with pytest.raises(BakeoffError) as caught:
        plan(tmp_path, CONFIG.replace(old, new))
    message = str(caught.value)
    assert message.startswith("c.yaml:")
    assert place in message
    assert cure in message


def test_the_commands_refuse_without_a_traceback_or_a_job(project):
    (project.folder / "config.yaml").write_text(CONFIG.replace("lightgbm", "lightgmb"))
    for done in (project.run(ok=False), project.snakemake("--cores", 1, ok=False)):
        assert "config.yaml:14: models.trees.kind: unknown model kind" in done.stderr
        assert "Traceback" not in done.stderr
    assert not project.blocks()


def test_a_study_far_past_the_free_disk_is_refused(tmp_path):
    huge = CONFIG.replace("seeds: 4", "seeds: 100000").replace("100\n", "15000000\n")
    with contextlib.chdir(tmp_path), pytest.raises(BakeoffError, match="GB of disk"):
        require_disk(plan(tmp_path, huge).pending())


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_saved_on_windows_is_the_same_study(tmp_path, encoding):
    saved = CONFIG.replace("\n", "\r\n").encode(encoding)
    assert plan(tmp_path, saved).targets == plan(tmp_path, CONFIG).targets


def test_the_resolved_config_is_the_same_study_again(tmp_path):
    first = plan(tmp_path, CONFIG.replace("n_train: 100", "vary: {slope: [0, 1], n_train: [50]}"))
    again = plan(tmp_path, first.study.resolved_config)
    names = ["world (slope=0, n_train=50)", "world (slope=1, n_train=50)"]
    assert [case.name for case in first.study.cases] == names
    assert {group for group in again.jobs.tasks if "/score/" in group} < first.jobs.tasks.keys()
