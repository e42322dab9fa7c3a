import numpy as np
import pytest
from matplotlib.figure import Figure
from ruamel.yaml import YAML
from sklearn.feature_selection import SelectKBest

from bakeoff.errors import BakeoffError
from bakeoff.locations import ROOT
from bakeoff.models.compose import tuning
from bakeoff.report.explanations import figures
from harness import compute, plan_of, tables_of
from stacking_helpers import BOOSTING, FOREST, LIGHTGBM, RIDGE, table

CANCER = {"cancer": {"dataset": "breast_cancer", "folds": 2}}
LOGISTIC = {"kind": "sklearn", "estimator": "sklearn.linear_model.LogisticRegression"}


def jobs(config, folder, rule):
    return {
        job.output for job in plan_of(config, folder).jobs.by_output.values() if job.rule == rule
    }


def test_no_leak_on_pure_noise(tmp_path):
    noise = table(200, 500).round(3)
    labels = np.random.default_rng(1).integers(2, size=200)
    noise.assign(y=labels).to_csv(tmp_path / "noise.csv", index=False)
    tuned = FOREST | {"tune": {"grid": {"max_depth": [2, 5]}, "folds": 2}}
    stack = {"kind": "stack", "bases": [tuned, LOGISTIC], "folds": 2}
    chosen_on_all_rows = SelectKBest(k=30).fit(noise, labels).get_feature_names_out().tolist()
    config = {
        "scenarios": {"noise": {"file": "noise.csv", "outcome": "y", "covariates": list(noise)}},
        "models": {
            "anova": stack | {"select": 30},
            "rfe": LOGISTIC | {"select": {"method": "rfe", "k": 30, "step": 0.5}},
            "leaky": stack | {"covariates": chosen_on_all_rows},
        },
    }
    entries = compute(config, tmp_path).cases[0].entries
    auc = {entry.name: dict(entry.scores())[1]["auc"].value for entry in entries}
    # The standard error of an AUC on 200 rows is 0.04.
    assert auc["anova"] == pytest.approx(0.5, abs=0.1)
    assert auc["rfe"] == pytest.approx(0.5, abs=0.1)
    assert auc["leaky"] > 0.7


def test_the_shipped_study_in_small_tunes_each_base_once(tmp_path, monkeypatch):
    config = YAML(typ="safe").load(ROOT / "studies/stacking.yaml")
    for model in config["models"].values():
        for base in model.get("bases", [model]):
            base["n_estimators"] = 3
            base["tune"] |= {"method": "random", "draws": 2, "folds": 2}
    config["explain"] |= {"rows": 30, "background": 5}
    searches, masks = tmp_path / "searches", tuning.held_out_masks

    def counted(*arguments):
        # Fits run in forked processes, so the count is kept in a file.
        with searches.open("a") as log:
            log.write(".")
        return masks(*arguments)

    monkeypatch.setattr(tuning, "held_out_masks", counted)
    study = compute(config, tmp_path)
    n_folds = config["scenarios"]["breast_cancer"]["folds"]
    assert len(searches.read_text()) == 2 * n_folds * config["seeds"]

    tables = tables_of(study)
    errors = tables["importance"].groupby("method").error.first()
    assert errors["shapley"] < 0.05 < errors["weighted_sum"]
    rows = tables["shapley_values"].groupby("row")
    np.testing.assert_allclose(rows.shapley.sum(), rows.prediction.first() - rows.baseline.first())
    held_out = study.cases[0].entries[-1].predictions(1).outcome
    np.testing.assert_allclose(rows.prediction.first(), held_out[rows.size().index - 1])

    drawn = {figure.name: Figure() for figure in figures(study, tables)}
    for figure in figures(study, tables):
        figure.draw(drawn[figure.name])
    assert list(drawn) == ["importance_stack", "beeswarm_stack", "ranks_stack"]
    bars = drawn["importance_stack"].axes[0]
    names = [label.get_text() for label in bars.get_yticklabels()]
    widths = [bar.get_width() for bar in bars.patches]
    importance = tables["importance"].query("method == 'shapley'").set_index("feature").importance
    assert widths == sorted(widths, reverse=True) == importance[names].tolist()


@pytest.mark.parametrize(
    ("output", "slopes"),
    [("effect", {"a": 0, "b": 2, "c": 1}), ("outcome", {"a": 3, "b": 0, "c": 0})],
)
def test_known_importances_are_recovered(tmp_path, output, slopes):
    variables = dict.fromkeys(["a", "b", "c", "d"], "normal(0, 1)")
    treated = output == "effect"
    variables |= {"z": "bernoulli(0.5)", "y": f"normal(3*a + {int(treated)}*z*(2*b - c), 0.3)"}
    scenario = {"variables": variables, "outcome": "y", "n_train": 3000, "n_test": 1000}
    stack = {"kind": "stack", "bases": [LIGHTGBM, RIDGE], "folds": 2}
    config = {
        "seeds": 2,
        "scenarios": {"known": scenario | ({"treatment": "z"} if treated else {})},
        "models": {"m": {"kind": "t_learner", "base": stack} if treated else stack},
        "explain": {"rows": 300, "background": 40, "algorithm": "sampled"},
    }
    found = tables_of(compute(config, tmp_path))["importance"].set_index("feature")
    assert set(found.output) == {output}
    for name, slope in (slopes | {"d": 0}).items():
        # The mean of |slope * x| for a standard normal x.
        known = slope * np.sqrt(2 / np.pi)
        assert found.importance[name] == pytest.approx(known, rel=0.1, abs=0.03)


def test_a_file_s_rows_are_explained_only_locally(tmp_path):
    rows = table(100, 2).assign(y=lambda rows: 3 * rows.x000)
    rows.to_csv(tmp_path / "t.csv", index=False)
    scenarios = {"own": {"file": "t.csv", "outcome": "y"}, "bundled": {"dataset": "diabetes"}}
    config = {"seeds": 2, "scenarios": scenarios, "models": {"m": "linear"}, "explain": True}
    study = compute(config, tmp_path)
    tables = tables_of(study)
    assert set(tables["shapley_values"].scenario) == {"bundled"}
    local = tables["local/shapley_values"].query("feature == 'x000'")
    assert local.row.tolist() == list(range(1, 101))
    assert local.value.tolist() == rows.x000.tolist()

    (swarm,) = (f for f in figures(study, tables) if (f.scenario, f.name) == ("own", "beeswarm_m"))
    swarm.draw(canvas := Figure())
    dots = canvas.axes[0].collections[0].get_offsets()[:, 0]
    tens = local.sort_values("value").shapley.to_numpy().reshape(10, 10)
    assert len(dots) == 2 * 10
    np.testing.assert_allclose(dots[:10], tens.mean(axis=1))


def test_changing_the_explanation_refits_nothing(tmp_path):
    plain = {"scenarios": CANCER, "models": {"m": FOREST}}
    few, many = (plain | {"explain": {"rows": n}} for n in (5, 6))
    assert jobs(plain, tmp_path, "fit") == jobs(few, tmp_path, "fit") == jobs(many, tmp_path, "fit")
    assert jobs(few, tmp_path, "explain").isdisjoint(jobs(many, tmp_path, "explain"))
    assert jobs(few, tmp_path, "explain") and not jobs(plain, tmp_path, "explain")


def test_the_resolved_config_describes_the_same_fits(tmp_path):
    tune = {"method": "random", "grid": {"max_depth": {"low": 2, "high": 5}}}
    base = BOOSTING | {"covariates": ["mean area", "mean radius"], "tune": tune, "select": 1}
    config = {"scenarios": CANCER, "models": {"m": {"kind": "stack", "bases": [base, RIDGE]}}}
    resolved = YAML(typ="safe").load(plan_of(config, tmp_path).study.resolved_config)
    assert jobs(resolved, tmp_path, "fit") == jobs(config, tmp_path, "fit")


@pytest.mark.parametrize(
    ("scenario", "binary", "ones"),
    [
        ({"dataset": "breast_cancer", "positive": "malignant"}, True, 212),
        ({"dataset": "iris", "positive": "setosa"}, True, 50),
        ({"dataset": "digits", "positive": 0}, True, 178),
        ({"dataset": "diabetes"}, False, 0),
    ],
)
def test_bundled_data_sets(tmp_path, scenario, binary, ones):
    case = plan_of({"scenarios": {"s": scenario}, "models": {"m": FOREST}}, tmp_path).study.cases[0]
    setup = case.samples.setup()
    assert (case.design.binary_outcome, (setup.rows.outcome == 1).sum()) == (binary, ones)
    first, second = (case.scenario.draw(seed, setup).folds for seed in (1, 2))
    assert first.test.all() and (first.label != second.label).any()


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (RIDGE | {"estimator": "sklearn.linear_model.Rigde"}, "Did you mean 'Ridge'"),
        (RIDGE | {"estimator": "sklearn.preprocessing.Normalizer"}, "fit and predict"),
        (RIDGE | {"estimator": "sklearn.mixture.GaussianMixture"}, "ignores the outcome"),
        (RIDGE | {"params": {"alhpa": 1}}, "params.alhpa.*Did you mean 'alpha'"),
        (RIDGE | {"params": {"alpha": -1}}, "params.alpha.*range"),
        (FOREST | {"max_dept": 3}, "Did you mean 'max_depth'"),
        (FOREST | {"tune": {"grid": {"max_dept": [3]}}}, "tune.grid.max_dept.*'max_depth'"),
        (FOREST | {"tune": {"grid": {"max_depth": [3, -1]}}}, "tune.grid.max_depth.*-1"),
        (FOREST | {"tune": {"grid": {"max_depth": 3}}}, "list of values"),
        (FOREST | {"tune": {"grid": {"max_depth": {"low": 1, "high": 3}}}}, "method: random"),
        (FOREST | {"interactions": [["mean area", "mean radios"]]}, "mean 'mean radius'"),
        (FOREST | {"select": {"k": 0}}, "select.k"),
        ({"kind": "stack", "bases": [FOREST], "meta": "t_learner"}, "meta"),
        (
            {"kind": "stack", "bases": [FOREST | {"covariates": ["mean area"]}], "select": 3},
            "may drop a column",
        ),
    ],
)
def test_mistakes_are_named_before_anything_runs(tmp_path, model, message):
    with pytest.raises(BakeoffError, match=f"(?s){message}"):
        plan_of({"scenarios": CANCER, "models": {"m": model}}, tmp_path)
