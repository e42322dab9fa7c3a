"""After any sequence of edits, the tables are those of a run from nothing."""

import contextlib
import random
import shutil

import pytest

from bakeoff.execution.running.inline import run_inline
from harness import plan_of
from project import Project
from small_study import small_study

MODEL = """
import numpy as np
from bakeoff import Fit, Metric, Model, Predictions
from scale import SCALE

class Flat(Fit):
    def predict(self, covariates, treatment=None):
        return Predictions(effect=np.full(len(covariates), self.effect))

class Guess(Model):
    def fit(self, rows, context):
        fit = Flat()
        fit.effect = SCALE * context.rng("guess").random()
        return fit

class Size(Metric):
    question, needs = "decision", ("effect",)
    def score(self, answers, reference):
        return answers.effect.mean() ** {power}
"""


class Editor:
    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.config = small_study(metrics=["effect_rmse", "own.py:Size"])
        self.config["models"]["own"] = {"kind": "own.py:Guess"}
        self.scale = self.power = 1

    def edit(self):
        pick, config = self.rng.choice, self.config
        models, (world,) = config["models"], config["scenarios"].values()
        linear = pick([name for name, model in models.items() if model["kind"] == "linear"])
        pick(
            [
                lambda: config.update(seeds=pick([2, 3, 5, [2, "4-5"]])),
                lambda: config.update(seeds_per_job=pick([1, 2, 3, 100])),
                lambda: config.update(decision={"cost": pick([0, 0.5])}),
                lambda: config["metrics"].__setitem__(0, pick(["pred_rmse", "regret"])),
                lambda: models[linear].update(formula=pick(["x * z", "z", "x + z"])),
                lambda: models.update({f"m{self.rng.random()}": models.pop(linear)}),
                lambda: world["parameters"].update(slope=pick([0, 0.5])),
                lambda: world.update(n_test=pick([200, 201])),
                lambda: setattr(self, "scale", 3 - self.scale),
                lambda: setattr(self, "power", 3 - self.power),
            ]
        )()

    def save(self, project):
        (project.folder / "own.py").write_text(MODEL.format(power=self.power))
        (project.folder / "scale.py").write_text(f"SCALE = {self.scale}")
        project.write(self.config)


def tables_in_process(editor, project):
    editor.save(project)
    plan = plan_of(editor.config, project.folder)
    with contextlib.chdir(project.folder):
        run_inline(plan, plan.targets)
        plan.publication.publish()
    return project.tables()


@pytest.mark.parametrize("seed", range(3))
def test_every_step_matches_a_cold_run(seed, tmp_path):
    editor, warm = Editor(seed), Project(tmp_path / "warm")
    for step in range(5):
        cold = Project(tmp_path / f"cold{step}")
        assert tables_in_process(editor, warm) == tables_in_process(editor, cold)
        editor.edit()
        editor.edit()


def test_the_same_holds_through_snakemake(project, tmp_path):
    editor = Editor(seed=3)
    for step in range(3):
        editor.edit()
        editor.edit()
        editor.save(project)
        project.run()
        if step == 1:
            shutil.rmtree(project.folder / ".snakemake")
    assert project.tables() == tables_in_process(editor, Project(tmp_path / "cold"))
