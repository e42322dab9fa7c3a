import pickle

import lightgbm
import numpy as np
import pandas as pd
import pytest

from bakeoff.core.rows import Rows
from bakeoff.errors import BakeoffError, FitError
from bakeoff.models.base import Context
from bakeoff.models.lightgbm.model import LightGBM
from bakeoff.models.lightgbm.parameters import UNUSABLE, main_names
from harness import compute, plan_of
from small_study import small_study


def awkward_rows(rng, n, binary):
    x = np.round(rng.normal(size=n), 1)
    x[rng.random(n) < 0.1] = np.nan
    group = pd.Categorical.from_codes(rng.integers(-1, 4, n), list("abcd"))
    z = rng.integers(0, 2, n).astype(np.int8)
    y = np.nan_to_num(x, nan=2) * z + (x == 0) + group.codes % 2 + rng.normal(size=n)
    outcome = (y > 1).astype(float) if binary else y
    return Rows(pd.DataFrame({"group": group, "x": x}), outcome, binary, z, "z")


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("settings", [{}, {"zero_as_missing": True}, {"use_missing": False}])
def test_predicting_by_cell_is_bit_for_bit_lightgbms_own(binary, settings):
    rng = np.random.default_rng(1)
    rows = awkward_rows(rng, 3000, binary)
    fit = LightGBM(n_estimators=20, **settings).fit(rows, Context(1))
    edges = fit.cells.edges[1]
    new = awkward_rows(rng, 3000, binary).covariates
    tricky = [*edges, *np.nextafter(edges, np.inf), *np.nextafter(edges, -np.inf), np.inf, -np.inf]
    new.loc[: len(tricky) - 1, "x"] = tricky
    assert len(fit.cells.group(fit.layout.matrix(new))[0]) < len(new) / 4

    plain = lightgbm.Booster(model_str=fit.text)
    for candidate in (fit, pickle.loads(pickle.dumps(fit))):
        for arm, predicted in enumerate(candidate.each_arm(new)):
            assert np.array_equal(predicted, plain.predict(fit.layout.matrix(new, arm)))


def test_linear_leaves_are_not_predicted_by_cell():
    rows = awkward_rows(np.random.default_rng(2), 500, binary=False)
    assert LightGBM(linear_tree=True, num_iterations=3).fit(rows, Context(1)).cells is None


def test_categories_are_matched_by_name_not_by_code():
    rows = awkward_rows(np.random.default_rng(3), 1000, binary=False)
    fit = LightGBM(num_iterations=10).fit(rows, Context(1))
    recoded = rows.covariates.assign(group=rows.covariates.group.cat.set_categories(list("zdcba")))
    assert np.array_equal(fit.expected(recoded, 1), fit.expected(rows.covariates, 1))


def test_an_alias_overrides_a_default_of_ours():
    rows = awkward_rows(np.random.default_rng(4), 500, binary=False)
    model = LightGBM(random_state=7, subsample=0.5, subsample_freq=1, n_estimators=4, loss="huber")
    first, second = (model.fit(rows, Context(seed)) for seed in (1, 2))
    assert first.text == second.text
    assert first.booster.num_trees() == 4
    assert "objective=huber" in first.text


def test_a_share_of_rows_is_sampled_without_a_frequency():
    rows = awkward_rows(np.random.default_rng(5), 500, binary=False)
    plain, alone, both = (
        LightGBM(num_iterations=3, **given).fit(rows, Context(1)).expected(rows.covariates, 1)
        for given in ({}, {"subsample": 0.5}, {"subsample": 0.5, "subsample_freq": 1})
    )
    assert np.array_equal(alone, both) and not np.array_equal(alone, plain)


def test_a_value_is_not_cut_at_a_space():
    rows = awkward_rows(np.random.default_rng(6), 500, binary=False)
    fit = LightGBM(num_iterations=3, interaction_constraints="[0], [1, 2]").fit(rows, Context(1))
    assert "[interaction_constraints: [0],[1,2]]" in fit.text


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"n_estimators": 5, "num_trees": 9}, "num_trees: 'n_estimators' is another name"),
        ({"cat_feature": [0]}, "scenario's `categorical`"),
        ({"weight": "x"}, "would do nothing"),
        ({"raw_score": True}, "would do nothing"),
        ({"objective": "multiclass", "num_class": 3}, "Remove num_class"),
        ({"forced_splits": "config.yaml"}, "must be JSON"),
    ],
)
def test_what_lightgbm_would_ignore_is_refused(given, message, tmp_path):
    with pytest.raises(BakeoffError, match=message):
        plan_of(small_study(models={"m": {"kind": "lightgbm", **given}}), tmp_path)


def test_every_unusable_parameter_is_one_of_lightgbms():
    assert set(" ".join(UNUSABLE.values()).split()) <= set(main_names().values())


def test_the_binary_objective_is_not_fitted_to_numbers():
    rows = awkward_rows(np.random.default_rng(7), 100, binary=False)
    with pytest.raises(FitError, match="isn't 0 or 1"):
        LightGBM(objective="binary").fit(rows, Context(1))


def test_a_forced_splits_file_is_used_and_hashed(tmp_path):
    (tmp_path := tmp_path / "my studies").mkdir()

    def fit_with(threshold):
        (tmp_path / "splits.json").write_text(f'{{"feature": 0, "threshold": {threshold}}}')
        model = {"kind": "lightgbm", "forced_splits": "splits.json", "num_iterations": 1}
        entry = compute(small_study(seeds=1, models={"m": model}), tmp_path).cases[0].entries[0]
        (fit,) = entry.fits(1).values()
        return fit.booster.dump_model()["tree_info"][0]["tree_structure"]["threshold"]

    assert [fit_with(2), fit_with(8)] == pytest.approx([2, 8], abs=0.3)
