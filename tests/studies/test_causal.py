"""The bad-controls study and the Lalonde table, through the workflow's own jobs."""

import io

import numpy as np
import pandas as pd
import pytest
from ruamel.yaml import YAML

from bakeoff.errors import BakeoffError
from bakeoff.locations import ROOT
from bakeoff.models.base import Context
from bakeoff.report import causal
from bakeoff.report.style import house_style
from harness import compute, plan_of, tables_of

LARGE_SAMPLE = {"parents": 0.095, "mediator": 0.007, "collider": -0.063}


def drawn_figures(study, tables):
    """Each figure's name, and all the text on it."""
    from matplotlib.figure import Figure
    from matplotlib.text import Text

    found = {}
    with house_style():
        for figure in causal.figures(study, tables):
            sheet = Figure(figure.size, dpi=30, layout="constrained")
            figure.draw(sheet)
            sheet.savefig(io.BytesIO())
            found[figure.name] = " | ".join(text.get_text() for text in sheet.findobj(Text))
    return found


@pytest.fixture(scope="module")
def bad_controls(tmp_path_factory):
    config = YAML(typ="safe").load(ROOT / "studies/bad-controls.yaml") | {"seeds": 25}
    study = compute(config, tmp_path_factory.mktemp("bad_controls"))
    return study, tables_of(study)


@pytest.mark.parametrize("method", ["matching", "ipw", "t"])
@pytest.mark.parametrize("adjusted", LARGE_SAMPLE)
def test_bad_controls_bias_every_method_alike(bad_controls, method, adjusted):
    row = bad_controls[1]["adjustments"].set_index("model").loc[f"{method}_{adjusted}"]
    assert (row.truth, row.truth_error) == (0.095, 0)
    assert abs(row.estimate - LARGE_SAMPLE[adjusted]) < 0.005 + 2 * row.mc_se < 0.012
    assert row.adjustment.endswith("valid" if adjusted == "parents" else f"is a {adjusted}")


def test_the_collider_predicts_best_and_estimates_worst(bad_controls):
    tables = bad_controls[1]
    means = tables["summary"].pivot(index="model", columns="metric", values="mean")
    learners = means.loc[["t_parents", "t_mediator", "t_collider"]]
    assert learners.pred_rmse.idxmin() == learners.average_abs_error.idxmax() == "t_collider"
    assert tables["findings"].text.str.contains("t_collider predicts best").any()


def test_the_figures_show_roles_the_truth_and_balance(bad_controls):
    figures = drawn_figures(*bad_controls)
    assert list(figures) == ["graph", "adjustment", "overlap", "balance"]
    assert "voucher | collider" in figures["graph"]
    assert "true ATE: 0.095" in figures["adjustment"]
    assert "adjusted for changes, hotel" in figures["balance"]


def simulated(models, **variables):
    scenario = {"variables": variables, "treatment": "z", "outcome": "y"}
    return {"seeds": 2, "scenarios": {"world": scenario}, "models": models}


def test_poor_overlap_is_a_failure_or_a_count_and_never_silent(tmp_path):
    models = {
        "plain": {"kind": "ipw"},
        "trimmed": {"kind": "ipw", "trim": 0.02, "clip": 0.1},
        "strata": {"kind": "stratification"},
    }
    config = simulated(models, x="normal(0, 1)", z="bernoulli(expit(9*x))", y="normal(x + z, 1)")
    study = compute(config, tmp_path)
    tables = tables_of(study)
    estimates = tables["estimates"].set_index("model")
    assert estimates.cause["plain"].str.startswith("no overlap").all()
    assert estimates.cause["strata"].str.startswith("empty strata").all()
    assert estimates.estimate.notna().tolist() == (estimates.index == "trimmed").tolist()
    said = " ".join(tables["findings"].text)
    assert "Rows trimmed" in said and "scores clipped" in said
    assert "plain: no estimate" in drawn_figures(study, tables)["adjustment"]


def test_the_mark_follows_what_the_score_really_uses(tmp_path):
    world = {"a": "normal(0, 1)", "b": "normal(0, 1)", "z": "bernoulli(expit(a))", "y": "a + b + z"}
    narrow = {"propensity": {"kind": "logit", "formula": "b + I(b**2)"}}
    models = {"ipw": {"kind": "ipw", **narrow}, "aipw": {"kind": "aipw", **narrow}}
    entries = plan_of(simulated(models, **world), tmp_path).study.cases[0].entries
    assert {entry.name: entry.adjustment for entry in entries} == {
        "ipw": "invalid: a, a confounder, is left out",
        "aipw": "valid",
    }
    conflicting = {"ipw": {"kind": "ipw", "covariates": ["a", "b"], **narrow}}
    with pytest.raises(BakeoffError, match="in one place"):
        plan_of(simulated(conflicting, **world), tmp_path)


def test_a_wide_graph_groups_like_variables(tmp_path):
    covariates = {f"x{i}": "normal(0, 1)" for i in range(50)}
    total = " + ".join(covariates)
    world = {**covariates, "z": f"bernoulli(expit(({total}) / 20))", "y": f"z + {total}"}
    study = compute(simulated({"difference": {"kind": "difference"}}, **world), tmp_path)
    assert "x0 +49 | confounder" in drawn_figures(study, tables_of(study))["graph"]


@pytest.mark.parametrize(
    ("group", "published"),
    [("cps", [-8497.52, 1066.38, 1133.28, 1793.97]), ("psid", [-15204.78, 4.16, 687.82, 2125.71])],
)
def test_lalonde_to_the_cent(reference_data, tmp_path, group, published):
    experiment = pd.read_csv(reference_data / "lalonde/nsw_dw.csv")
    controls = pd.read_csv(reference_data / f"lalonde/{group}_controls.csv")
    table = pd.concat([experiment[experiment.treat == 1], controls]).drop(columns="data_id")
    scored = list(table.columns.drop(["treat", "re78"]))
    table = table.assign(u74=1 * (table.re74 == 0), u75=1 * (table.re75 == 0))
    table.to_csv(tmp_path / "given.csv", index=False)
    table.sample(frac=1, random_state=1).to_csv(tmp_path / "shuffled.csv", index=False)
    roles = {"treatment": "treat", "outcome": "re78", "covariates": [*scored, "u74", "u75"]}
    models = {
        "difference": {"kind": "difference", "estimand": "att"},
        "least_squares": {"kind": "linear"},
        "t_learner": {"kind": "t_learner", "base": "linear"},
        "matching": {"kind": "matching", "estimand": "att", "covariates": scored},
    }
    for order, chosen in (("given", list(models)), ("shuffled", ["matching"])):
        scenarios = {order: {"file": f"{order}.csv", **roles}}
        config = {"scenarios": scenarios, "models": {name: models[name] for name in chosen}}
        (case,) = plan_of(config, tmp_path).study.cases
        everyone = case.scenario.prepare().rows
        for entry in (entry for entry in case.entries if entry.name in chosen):
            name, rows = entry.name, everyone.with_columns(entry.columns)
            estimates = entry.model.fit(rows, Context(1)).estimates(rows)
            (att,) = (e.estimate for e in estimates if e.estimand == "att")
            assert np.round(att, 2) == published[list(models).index(name)], (order, name)
