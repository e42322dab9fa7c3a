"""Studies whose scores or answers are chosen by the test, so that the right verdict is known."""

import numpy as np

from bakeoff.metrics.builtin import METRICS
from bakeoff.verdict.contest import Contest
from bakeoff.verdict.scoreboard import Scoreboard

# In the world below, this model's answers are the truth plus what its settings say.
DOCTORED = """
from dataclasses import dataclass

from bakeoff.core.fit import Estimate
from bakeoff.core.fit import Predictions
from bakeoff.errors import FitError
from bakeoff.core.fit import Fit
from bakeoff.models.base import Model


@dataclass
class Line(Fit):
    shift: float
    scale: float

    def predict(self, covariates, treatment=None):
        x = covariates["x"].to_numpy()
        effect = self.scale * (2 * x - 1 + self.shift)
        return Predictions(None if treatment is None else x + treatment * effect, effect)

    def estimates(self, rows):
        return (Estimate.normal("ate", self.scale * self.shift, 0.05),)


class Doctored(Model):
    bias: float = 0
    noise: float = 0.05
    scale: float = 1
    fails_every: int = 0
    diverges_on: int = 0

    def fit(self, rows, context):
        if self.fails_every and context.seed % self.fails_every == 0:
            raise FitError("<b>R-hat</b> is too high")
        shift = self.bias + self.noise * context.rng(f"{self.bias} {self.noise}").normal()
        return Line(shift, 1e12 if context.seed == self.diverges_on else self.scale)
"""

WORLD = {
    "variables": {
        "x": "uniform(0, 1)",
        "z": "bernoulli(expit(8 * (x - 0.5)))",
        "y": "normal(x + z * (2*x - 1), sd)",
    },
    "parameters": {"sd": 0.2},
    "treatment": "z",
    "outcome": "y",
    "n_train": 50,
    "n_test": 300,
}


def doctored_config(folder, models, world=WORLD, **settings):
    (folder / "doctored.py").write_text(DOCTORED)
    kinds = {name: {"kind": "doctored.py:Doctored", **own} for name, own in models.items()}
    return {"seeds": 30, "scenarios": {"world": world}, "models": kinds, **settings}


def scores_of(values, metric="effect_rmse", names="abcdefghijkl"):
    """Models by seeds. NaN is a failed fit."""
    values = np.array(values, float)
    status = np.where(np.isnan(values), "failed", "ok").astype(object)
    return Scoreboard(metric, METRICS[metric], tuple(names[: len(values)]), values, status, status)


def contest_of(values, metric="effect_rmse", level=0.05, **more):
    return Contest(scores_of(values, metric, **more), level)
