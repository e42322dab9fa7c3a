"""What is refused, and what is said of a model's adjustment, before any fit."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import Ridge

from bakeoff.core.design import Design
from bakeoff.core.rows import two_arm_chances
from bakeoff.errors import BakeoffError, SettingError
from bakeoff.explain import structure
from bakeoff.explain.exactness import check_exact, sums_trees
from bakeoff.explain.settings import ExplainSettings
from bakeoff.models.regression.aliasing import independent
from bakeoff.models.vetting import adjustment_of, check_model
from harness import plan_of
from small_study import WORLD, small_study
from stacking_helpers import BOOSTING, FOREST, LIGHTGBM, MODELS, RIDGE, trained, world

EDGES = (("x", "z"), ("x", "y"), ("w", "y"), ("z", "y"))
DESIGN = Design("y", True, "z", ("w", "x"), ("w", "x"), 1_000, True, True, edges=EDGES)
SELECTS = {"kind": "lightgbm", "select": 1}
MAY_DROP = "invalid: select may drop a confounder"


def sklearn(path):
    return {"kind": "sklearn", "estimator": f"sklearn.{path}"}


def stack(*bases, **settings):
    return {"kind": "stack", "bases": list(bases), "folds": 2, **settings}


def tuned(model, metric="auto", **grid):
    return model | {"tune": {"grid": grid, "metric": metric, "folds": 2}}


@pytest.mark.parametrize(
    ("model", "place", "message"),
    [
        *(
            ({"kind": f"{name}_learner", "base": "logit"}, "base", "Set effect_model")
            for name in ("x", "dr", "r")
        ),
        *(
            ({"kind": "dr_learner", "base": base}, "base", "Set effect_model")
            for base in (
                LIGHTGBM | {"objective": "binary"},
                LIGHTGBM | {"objective": "poisson"},
                stack(FOREST, sklearn("svm.SVC")),
                tuned(FOREST, "auc", max_depth=[2, 3]),
            )
        ),
        ({"kind": "x_learner", "effect_model": "logit"}, "effect_model", "the effect isn't 0 or 1"),
        (
            {"kind": "r_learner", "effect_model": sklearn("neighbors.KNeighborsRegressor")},
            "effect_model.estimator",
            "no row weights",
        ),
        *(
            (stack(FOREST, base), "bases.1", "only effects")
            for base in ("x_learner", "constant", "ipw", {"kind": "dr_learner", "select": 1})
        ),
        (stack(FOREST, meta="t_learner"), "meta", "plain regressor"),
        ({"kind": "aipw", "base": "t_learner"}, "base", "must be a model that predicts 'y'"),
        ({"kind": "ipw", "propensity": "auto"}, "propensity", "predicts the treatment"),
        (tuned({"kind": "r_learner"}, "rmse", folds=[2]), "tune.metric", "Use r_loss"),
    ],
)
def test_a_model_that_cannot_learn_its_target_is_refused(model, place, message):
    with pytest.raises(SettingError, match=message) as refusal:
        check_model(MODELS.validate_python(model), DESIGN)
    assert ".".join(map(str, refusal.value.place)) == place


@pytest.mark.parametrize(
    ("model", "binary"),
    [
        ({"kind": "dr_learner", "base": "logit", "effect_model": "linear"}, True),
        ({"kind": "r_learner", "propensity": tuned(FOREST, "auc", criterion=["gini"])}, False),
        ({"kind": "aipw", "propensity": LIGHTGBM | {"objective": "binary"}}, False),
        (stack("t_learner", "auto", "logit"), True),
    ],
)
def test_each_inner_model_is_judged_by_its_own_target(model, binary):
    model = MODELS.validate_python(model)
    check_model(model, replace(DESIGN, binary_outcome=binary))
    assert adjustment_of(model, DESIGN) == "valid"


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (SELECTS, MAY_DROP),
        ({"kind": "ipw", "select": 1}, MAY_DROP),
        ({"kind": "ipw", "propensity": SELECTS}, MAY_DROP),
        ({"kind": "t_learner", "base": SELECTS}, MAY_DROP),
        (stack(FOREST, SELECTS), MAY_DROP),
        ({"kind": "dr_learner", "base": SELECTS, "propensity": SELECTS}, MAY_DROP),
        (SELECTS | {"select": 2, "interactions": True}, MAY_DROP),
        (SELECTS | {"select": 2}, "valid"),
        ({"kind": "dr_learner", "base": SELECTS}, "valid"),
        ({"kind": "aipw", "propensity": SELECTS}, "valid"),
        ({"kind": "x_learner", "effect_model": SELECTS}, "valid"),
        (stack(FOREST, RIDGE, meta=SELECTS), "valid"),
        (
            {"kind": "t_learner", "covariates": ["w", "x"], "base": RIDGE | {"covariates": ["w"]}},
            "invalid: x, a confounder, is left out",
        ),
    ],
)
def test_the_adjustment_is_that_of_the_columns_sure_to_be_used(model, expected):
    assert adjustment_of(MODELS.validate_python(model), DESIGN) == expected


M_SHAPE = (("w", "z"), ("w", "x"), ("u", "x"), ("u", "y"), ("z", "y"))


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"edges": EDGES[1:]}, "valid"),
        ({"edges": None}, MAY_DROP),
        ({"edges": None, "equal_chances": True}, "assumed"),
        ({"edges": None, "randomised": True}, MAY_DROP),
        ({"edges": M_SHAPE}, "invalid: select may keep a collider alone"),
    ],
)
def test_selecting_is_safe_only_where_nothing_confounds(changes, expected):
    assert adjustment_of(MODELS.validate_python(SELECTS), replace(DESIGN, **changes)) == expected


def test_exact_explanations_of_many_features_need_a_sum_of_trees():
    def check(model, width, **settings):
        names = tuple(f"x{i}" for i in range(width))
        design = replace(DESIGN, covariates=names, default_covariates=names)
        asked = ExplainSettings(algorithm="exact", **settings)
        check_exact(asked, MODELS.validate_python(model), design)

    check(RIDGE, 16)
    check(FOREST, 40)
    check(RIDGE | {"select": 16}, 40, features="terms")
    for model, width, settings in (
        (LIGHTGBM, 17, {}),
        (RIDGE, 16, {"output": "outcome"}),
        (RIDGE | {"interactions": True}, 6, {"features": "terms"}),
    ):
        with pytest.raises(SettingError, match="Use `auto`"):
            check(model, width, **settings)


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize(
    "model",
    [
        FOREST,
        BOOSTING,
        LIGHTGBM,
        RIDGE,
        LIGHTGBM | {"objective": "mae"},
        LIGHTGBM | {"linear_tree": True},
        sklearn("tree.DecisionTreeRegressor"),
        FOREST | {"interactions": True},
        tuned(FOREST, max_depth=[2]) | {"select": 2},
        stack(FOREST, LIGHTGBM),
        stack(FOREST, meta=FOREST),
        *({"kind": f"{name}_learner", "base": LIGHTGBM} for name in ("s", "t", "x", "dr")),
    ],
)
def test_settings_tell_which_fits_are_sums_of_trees(model, binary):
    rows = replace(world(120, 4, binary, treated=True), chances=two_arm_chances(np.full(120, 0.5)))
    found = structure.effect(trained(model, rows)).is_sum_of_trees
    assert sums_trees(MODELS.validate_python(model), binary) == found


def test_a_live_estimator_is_judged_as_its_name_is():
    trees = RandomForestRegressor(), GradientBoostingRegressor()
    for own in (*trees, GradientBoostingRegressor(init=Ridge()), Ridge()):
        model = MODELS.validate_python({"kind": "sklearn", "estimator": own})
        assert sums_trees(model, binary=False) == (own in trees)


def test_independent_columns_are_those_that_raise_the_rank():
    rng = np.random.default_rng(0)
    a, b, c = rng.normal(size=(3, 20))
    matrix = np.column_stack([0 * a, a, 1e6 * b, a - b, a + 1e-6 * c, c, a])
    assert independent(matrix, 1e-8).tolist() == [False, True, True, False, True, False, False]


def test_planning_refuses_and_marks(tmp_path):
    wider = WORLD | {"variables": WORLD["variables"] | {"w": "normal(0, 1)"}}
    plan = plan_of(small_study(scenarios={"s": wider}, models={"m": SELECTS}), tmp_path)
    assert plan.study.cases[0].entries[0].adjustment == MAY_DROP
    with pytest.raises(BakeoffError, match=r"models\.m: logit classifies, but 'y'"):
        plan_of(small_study(models={"m": "logit"}), tmp_path)
    wide = {"scenarios": {"s": {"dataset": "breast_cancer"}}, "models": {"m": "logit"}}
    with pytest.raises(BakeoffError, match=r"explain\.algorithm: .* has 30"):
        plan_of(wide | {"explain": {"algorithm": "exact"}}, tmp_path)
