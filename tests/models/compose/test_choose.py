"""Ways of choosing a model, as models."""

import numpy as np
import pytest
import scipy.optimize  # noqa: F401  (imported once here, rather than by each forked fit)
import sklearn.model_selection  # noqa: F401

from bakeoff.errors import BakeoffError
from harness import compute, plan_of

# `level` knows the outcome and has the effect's sign wrong. `effect` knows only the effect.
OWN_MODEL = """
import numpy as np
from bakeoff import Fit, FitError, Model, Predictions

class Guess(Model):
    knows: str

    def fit(self, rows, context):
        print(self.knows, len(rows), file=open("fits.log", "a"))
        if self.knows == "nothing":
            raise FitError("no idea")
        return GuessFit(self.knows)

class GuessFit(Fit):
    def __init__(self, knows):
        self.knows = knows

    def predict(self, covariates, treatment=None):
        x = covariates["x"].to_numpy()
        return Predictions(5 * x, -x) if self.knows == "level" else Predictions(0 * x, x)
"""
WORLD = {
    "variables": {"x": "normal(0, 1)", "z": "bernoulli(0.5)", "y": "normal(5*x + z*x, 0.5)"},
    "treatment": "z", "outcome": "y", "n_train": 600, "n_test": 100,
}  # fmt: skip
WAYS = ("pred_rmse", "r_loss", "policy_value")


def test_each_way_picks_its_own_best_and_no_fit_is_made_twice(tmp_path):
    (tmp_path / "own.py").write_text(OWN_MODEL)
    level, effect, failing = (
        {"kind": "own.py:Guess", "knows": k} for k in ("level", "effect", "nothing")
    )
    models = {by: {"kind": "choose", "among": [failing, "level", effect], "by": by} for by in WAYS}
    config = {"seeds": 1, "scenarios": {"s": WORLD}, "models": models | {"level": level}}
    case = compute(config, tmp_path).cases[0]
    x = case.samples.rows(1).covariates["x"][600:]
    for by, sign, chosen in zip(WAYS, (-1, 1, 1), ("chose_2", "chose_3", "chose_3"), strict=True):
        assert np.array_equal(case.entry(by).predictions(1).effect, sign * x)
        assert next(case.entry(by).reports())[1].diagnostics[chosen] == 1
    fits = sorted(
        line for line in (tmp_path / "fits.log").read_text().splitlines() if line[0] != "n"
    )
    assert fits == [f"{name} {n}" for name in ("effect", "level") for n in (400, 400, 400, 600)]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"among": ["auto", "constant"], "by": "pred_rmse"}, r"among\[1\]: .*predicts no outcomes"),
        ({"among": ["auto", "ipw"], "by": "r_loss"}, r"among\[1\]: .*only an average effect"),
        ({"among": ["auto", "tress"], "by": "r_loss"}, "Did you mean 'trees'"),
        ({"among": ["auto", "trees"], "by": "auc"}, "by: auc is for 0s and 1s"),
        ({"among": ["auto", "trees"], "by": "regret"}, "by: "),
    ],
)
def test_refusals(tmp_path, settings, message):
    models = {"picked": {"kind": "choose", **settings}, "trees": "lightgbm"}
    with pytest.raises(BakeoffError, match=message):
        plan_of({"scenarios": {"s": WORLD}, "models": models}, tmp_path)
