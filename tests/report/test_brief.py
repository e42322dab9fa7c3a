"""The answer that opens the report and the terminal's output."""

import html
import re

import numpy as np
import pandas as pd
import pytest

from bakeoff.cli.results import print_results
from bakeoff.execution.stages.summarise import summarise
from bakeoff.report.brief import render_brief
from bakeoff.summary.csv import csv_bytes
from bakeoff.verdict.wording import about, with_error, with_range
from harness import compute, tables_of
from made_up import doctored_config

IDLE = "<i>idle</i>"
FILE = {"file": "t.csv", "treatment": "z", "outcome": "buys", "covariates": [IDLE, "x"]}
FILE |= {"randomised": True, "folds": 3}
MONEY = {"value": 20, "cost": 2, "budget": 0.6, "population": 1_000_000}


def campaign(seed, lift):
    rng, n = np.random.default_rng(seed), 1_500
    idle, z = rng.integers(12, size=n), rng.integers(2, size=n)
    buys = rng.random(n) < 0.3 + z * np.where(idle >= 6, lift, -0.2)
    return pd.DataFrame({IDLE: idle, "x": rng.integers(3, size=n), "z": z, "buys": 1 * buys})


def text_of(page):
    return " ".join(html.unescape(re.sub(r"(?s)<style>.*?</style>|<[^>]*>", " ", page)).split())


@pytest.fixture(scope="module")
def targeted(tmp_path_factory):
    folder, past = tmp_path_factory.mktemp("brief"), campaign(0, 0.5)
    past.to_csv(folder / "t.csv", index=False)
    models = {"rule": {"kind": "policy_tree", "depth": 1}}
    study = compute({"scenarios": {"s": FILE}, "models": models, "decision": MONEY}, folder)
    return study, *summarise(study), past


def test_the_totals_are_those_of_the_rows_scaled_to_the_population(targeted):
    _, tables, _, past = targeted
    totals = tables["totals"].set_index("plan")
    plans = ["Targeted", "Treat 60% at random", "Treat everyone", "As in the file", "Treat no one"]
    assert totals.index.tolist() == plans and totals["recommended"]["Targeted"]
    assert totals.index[totals["over_limit"]].tolist() == ["Treat everyone"]
    shares = np.array([(past[IDLE] >= 6).mean(), 0.6, 1, past["z"].mean(), 0])
    assert totals["treated"].tolist() == pytest.approx(1e6 * shares, rel=1e-3)
    assert totals["cost"].tolist() == pytest.approx(2 * totals["treated"])
    assert totals["net_gain"].tolist() == pytest.approx(20 * totals["outcome"] - totals["cost"])
    truth = 1e6 * (
        20 * np.array([0.25, 0.09, 0.15, 0.075, 0]) - 2 * np.array([0.5, 0.6, 1, 0.5, 0])
    )
    assert ((totals["lower"] <= truth) & (truth <= totals["upper"])).all()


def test_a_rule_is_valued_by_its_own_actions(targeted):
    study, tables, *_ = targeted
    case = study.cases[0]
    value = np.mean(case.entry("rule").predictions(1).policy * case.reference(1).gain)
    assert tables["policies"].set_index("policy")["value"]["rule"] == pytest.approx(value)
    means = tables["summary"].set_index(["metric", "model"])["mean"]
    assert means["policy_value", "rule"] == pytest.approx(value)


def test_the_brief_is_plain_and_names_stay_text(targeted):
    study, tables, *_ = targeted
    assert ",".join(tables["segments"]) == "scenario,segment,arm,share,effect,lower,upper,net_gain"
    page = render_brief(study, tables)
    text = text_of(page)
    assert IDLE not in page and "<svg" in page
    assert re.search(r"Treat the \d\d% that the simple rule picks. Good evidence.", text)
    assert f"If {IDLE} is 6 or more Treat" in text and f"{IDLE} is under 6 Don't treat" in text
    assert f"more effect where {IDLE} is 6 or more" in text and "percentage points" in text
    assert "1,000,000" in text and "could make this wrong" not in text
    assert not re.search(rf"\de[-+]?\d|p-value|interval|\d{{4}}|{'|'.join(study.metrics)}", text)


def test_the_terminal_leads_with_the_same_answer(targeted, tmp_path, monkeypatch, capsys):
    study, tables, stars, _ = targeted
    (folder := tmp_path / "results" / study.name).mkdir(parents=True)
    for name, table in tables.items():
        (folder / f"{name}.csv").write_bytes(csv_bytes(table))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "200")
    print_results(study, stars)
    _, *lines = capsys.readouterr().out.strip().splitlines()
    page = text_of(render_brief(study, tables))
    assert lines[0].startswith("Treat the") and f"{lines[0]} {lines[1]}" in page
    assert " ".join(re.sub("Targeted|[()]", "", lines[5]).split()) in page


def test_a_change_and_few_events_are_named_and_the_final_rule_is_drawn(tmp_path):
    campaign(0, 0.5).to_csv(tmp_path / "t.csv", index=False)
    campaign(1, -0.2)[:600].to_csv(tmp_path / "later.csv", index=False)
    scenario = FILE | {"test_file": "later.csv"}
    study = compute({"scenarios": {"s": scenario}, "models": {"rule": "policy_tree"}}, tmp_path)
    text = text_of(render_brief(study, tables_of(study)))
    assert "Treat no one. Good evidence." in text and "(not recommended)" in text
    assert "Change over time." in text and "Few events." in text and "Hidden" not in text


def test_a_simulated_study_opens_with_its_winner(tmp_path):
    models = {"off": {"bias": 1}, "near": {"noise": 0.01}, "broken": {"fails_every": 1}}
    study = compute(doctored_config(tmp_path, models, seeds=8), tmp_path)
    text = text_of(render_brief(study, tables_of(study)))
    assert text.startswith("near wins every question.")
    assert re.findall(r"best|behind|failed", text) == ["behind"] * 4 + ["best"] * 4 + ["failed"] * 4


def test_numbers_are_round_and_never_scientific():
    assert with_error(2.89e9, 422_405_516) == "2.89 ± 0.42 billion"
    assert with_error(0.000124, 3.6e-05) == "0.000124 ± 0.000036"
    assert [about(-1.234e13), about(1.26e-7)] == ["−12,000,000,000,000", "0.00000013"]
    assert with_range(1217.3, -0.2, 2471) == ("1,200", "0 to 2,500")
    assert with_range(7.33, np.nan, np.nan) == ("7.3", "")
