"""What `bakeoff run` prints at the end."""

import pytest

from bakeoff.cli.results import print_results
from bakeoff.execution.stages.summarise import summarise
from bakeoff.summary.csv import csv_bytes
from harness import compute
from made_up import WORLD


@pytest.fixture
def printed(tmp_path, monkeypatch, capsys):
    def run(seeds, columns):
        models = {"right": {"kind": "linear", "formula": "x * z"}, "plain": "linear"}
        study = compute({"seeds": seeds, "scenarios": {"w": WORLD}, "models": models}, tmp_path)
        folder = tmp_path / "results" / study.name
        folder.mkdir(parents=True)
        tables, stars = summarise(study)
        for name, table in tables.items():
            (folder / f"{name}.csv").write_bytes(csv_bytes(table))
        monkeypatch.chdir(tmp_path)
        monkeypatch.setenv("COLUMNS", str(columns))
        print_results(study, stars)
        return capsys.readouterr().out

    return run


def test_one_seed_promises_no_standard_errors(printed):
    text = printed(seeds=1, columns=80)
    assert "effect_rmse" in text and "±" not in text


def test_a_table_too_wide_for_the_terminal_is_split_into_paragraphs(printed):
    text = printed(seeds=6, columns=45)
    assert sum("effect_rmse  " in paragraph for paragraph in text.split("\n\n")) == 2
    assert "Mean ± standard error. * Beats every rival in a paired test." in " ".join(text.split())
