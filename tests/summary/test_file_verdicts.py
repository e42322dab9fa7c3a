"""From a file to its verdict, through the workflow's own jobs."""

import lightgbm  # noqa: F401  Fits fork from this process, and so need not each import it.
import numpy as np
import pandas as pd
import pytest

from bakeoff.errors import BakeoffError
from bakeoff.locations import ROOT
from bakeoff.models.base import Context
from bakeoff.models.distilled.lacking import learn_lacking
from bakeoff.models.distilled.lookup import Lookup
from harness import compute, tables_of

LINEAR = {"kind": "linear", "formula": "z * x"}


def tables_for(folder, effect, slope=0, scenario=None, **config):
    rng = np.random.default_rng(0)
    x = rng.normal(size=1200)
    z = (rng.logistic(size=1200) < slope * x).astype(int)
    y = x + z * effect(x) + rng.normal(size=1200)
    pd.DataFrame({"x": x, "z": z, "y": y, "m": y + z}).to_csv(folder / "t.csv", index=False)
    file = {"file": "t.csv", "treatment": "z", "outcome": "y", "covariates": ["x"], "folds": 3}
    study = {"scenarios": {"s": file | (scenario or {})}, "models": {"linear": LINEAR}} | config
    tables = tables_of(compute(study, folder))
    return tables, tables["verdict"].set_index("question"), tables["findings"]["text"][0]


def test_targeting_wins_and_its_value_agrees_with_the_metric(tmp_path):
    decision = {"value": 2, "cost": 0.5, "budget": 0.3}
    tables, verdict, opening = tables_for(tmp_path, lambda x: x, decision=decision, seeds=2)
    assert verdict["winner"]["decision"] == "linear"
    assert opening.startswith("Targeting pays: use linear.")
    policies = tables["policies"].set_index("policy")
    assert policies.index[policies["recommended"]].tolist() == ["targeted"]
    assert policies["share_treated"]["targeted"] == pytest.approx(0.3)
    metric = tables["summary"].set_index(["metric", "model"])["mean"]["policy_value"]
    for model in ("linear", "constant"):
        assert policies["value"][model] == pytest.approx(metric[model])


def test_a_constant_effect_gives_treat_everyone(tmp_path):
    _, verdict, opening = tables_for(tmp_path, lambda x: 1)
    assert verdict["winner"]["decision"] == "treat everyone"
    assert opening.startswith("No model beats treating everyone.")


@pytest.mark.parametrize("slope", [4, 400])
def test_poor_overlap_overrules_a_strong_signal(tmp_path, slope):
    tables, verdict, opening = tables_for(tmp_path, lambda x: 3 * x, slope)
    assert set(verdict["winner"][["decision", "individual_effects"]]) == {"none (poor overlap)"}
    assert opening.startswith("Poor overlap")
    assert not tables["policies"]["recommended"].any()


def test_a_hidden_confounder_withholds_the_recommendation(tmp_path):
    graph = {"edges": ["x -> y", "z -> y", "u -> z", "u -> y"], "hidden": ["u"]}
    _, verdict, _ = tables_for(tmp_path, lambda x: x, scenario=graph)
    assert verdict["winner"]["decision"] == "none (unidentified)"


def test_a_model_that_sees_a_consequence_is_never_recommended(tmp_path):
    graph = {"edges": ["x -> y", "z -> y", "y -> m", "z -> m"], "covariates": ["x", "m"]}
    leaky = {"kind": "linear", "formula": "z * m * x", "covariates": ["m", "x"]}
    tables, verdict, _ = tables_for(tmp_path, lambda x: x, scenario=graph, models={"leaky": leaky})
    assert verdict["winner"]["decision"].startswith("treat ")
    assert "leaky" not in tables["policies"]["policy"].tolist()


def study_of(folder, past, later=None, models=None, **scenario):
    past.to_csv(folder / "t.csv", index=False)
    if later is not None:
        later.to_csv(folder / "later.csv", index=False)
        scenario["test_file"] = "later.csv"
    file = {"file": "t.csv", "treatment": "z", "outcome": "y", "covariates": ["x"], "folds": 3}
    config = {"scenarios": {"s": file | scenario}, "models": models or {"linear": LINEAR}}
    return compute(config, folder)


def campaign(seed, effect, chance=lambda x: 0.5, level=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=2_000)
    z = (rng.random(2_000) < chance(x)).astype(int)
    return pd.DataFrame({"x": x, "z": z, "y": level + x + z * effect + rng.normal(size=2_000)})


def said(tables):
    return " ".join(tables["findings"]["text"])


@pytest.mark.parametrize("later_effect", [1, -1])
def test_a_later_period_is_judged_by_its_own_share_level_and_effect(tmp_path, later_effect):
    later = campaign(1, later_effect, lambda x: 0.85, level=20)
    tables = tables_of(study_of(tmp_path, campaign(0, 1), later, randomised=True))
    everyone = tables["policies"].set_index("policy").loc["treat everyone"]
    assert everyone["value"] == pytest.approx(later_effect, abs=0.2) and everyone["se"] < 0.08
    assert ("The effect has changed" in said(tables)) == (later_effect < 0)
    winner = tables["verdict"].set_index("question")["winner"]["decision"]
    assert (winner == "treat no one") == (later_effect < 0)


def test_weights_and_clusters_reach_the_policies_and_the_metrics(tmp_path):
    keen = np.arange(2_000) % 2
    past = campaign(0, np.where(keen, 3, -1)).assign(w=np.where(keen, 1, 9), store=range(2_000))
    errors = []
    for copies in (1, 3):
        rows = pd.concat([past] * copies)
        tables = tables_of(study_of(tmp_path, rows, weight="w", cluster="store", randomised=True))
        everyone = tables["policies"].set_index("policy").loc["treat everyone"]
        assert everyone["value"] == pytest.approx(-0.6, abs=0.15)
        errors.append([everyone["se"], *tables["summary"].query("metric == 'r_loss'")["se"]])
    assert errors[1] == pytest.approx(errors[0], rel=0.1)


def test_a_model_that_would_ignore_the_weights_is_refused(tmp_path):
    past = campaign(0, 1).assign(w=np.arange(2_000) % 3 + 1)
    own = f"{ROOT}/docs/examples/my_model.py:Polynomial"
    for kind in ("matching", own):
        with pytest.raises(BakeoffError, match="has a `weight`"):
            study_of(tmp_path, past, models={"m": {"kind": kind}}, weight="w")


def test_an_observational_file_gets_its_balance_sensitivity_and_effect_on_the_treated(tmp_path):
    past = campaign(0, 1, lambda x: 1 / (1 + np.exp(-0.8 * x)))
    tables = tables_of(study_of(tmp_path, past, models={"m": {"kind": "ipw", "estimand": "att"}}))
    balance = tables["balance"]
    assert len(balance) == 2 and (balance["before"] > 0.6).all()
    assert (balance["after"].abs() < 0.1).all()
    erasing = tables["sensitivity"].query("confounder == 'erases the estimate'")
    assert erasing["lower"].tolist() == pytest.approx([0, 0], abs=1e-9)
    assert "A hidden confounder would" in said(tables) and "effect on the treated" in said(tables)


def test_new_rows_in_a_region_that_was_always_treated_are_marked(tmp_path):
    study = study_of(tmp_path, campaign(0, 1, lambda x: np.where(x > 1.5, 1, 0.5)))
    assert "that lack overlap" in said(tables_of(study))
    case = study.cases[0]
    fits, overlap = case.references.nuisance.read(1, "fits"), case.selections()[1].overlap
    student = learn_lacking(fits, overlap, case.samples.rows(1).covariates, Context(1))
    lacking = Lookup([student]).scores({"x": np.array([-2, 0, 1.2, 1.7, 3])})[0] > 0
    assert lacking.tolist() == [False, False, False, True, True]


def test_lalonde_with_psid_names_its_poor_overlap(reference_data, tmp_path):
    nsw, psid = (
        pd.read_csv(reference_data / "lalonde" / name)
        for name in ("nsw_dw.csv", "psid_controls.csv")
    )
    pd.concat([nsw[nsw["treat"] == 1], psid]).to_csv(tmp_path / "t.csv", index=False)
    covariates = list(nsw.columns[2:-1])
    file = {"file": "t.csv", "treatment": "treat", "outcome": "re78", "covariates": covariates}
    study = compute({"scenarios": {"s": file}, "models": {"linear": {"kind": "linear"}}}, tmp_path)
    assert {"re74", "re75"} <= set(study.cases[0].entries[0].columns)
    verdict = tables_of(study)["verdict"].set_index("question")
    assert verdict["winner"]["decision"] == "none (poor overlap)"
