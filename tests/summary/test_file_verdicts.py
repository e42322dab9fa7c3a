"""From a file to its verdict, through the workflow's own jobs."""

import lightgbm  # noqa: F401  Fits fork from this process, and so need not each import it.
import numpy as np
import pandas as pd
import pytest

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
