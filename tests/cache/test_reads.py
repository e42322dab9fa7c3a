"""A key covers whatever the user's code really read, however it got there."""

import py_compile

import pytest

from bakeoff.errors import BakeoffError
from harness import compute, plan_of
from small_study import small_study

OWN = """
import importlib, runpy, sys
from pathlib import Path
import numpy as np
from bakeoff import Fit, InputFile, Model, Predictions, Simulation
{top}

class Flat(Fit):
    def predict(self, covariates, treatment=None):
        return Predictions(effect=np.full(len(covariates), self.effect))

class Own(Model):
    {setting}
    def fit(self, rows, context):
        with open("fitted.txt", "a") as log:
            log.write("x")
        fit = Flat()
        fit.effect = float({effect})
        return fit

class World(Simulation):
    def simulate(self, n, rng):
        column = Path("column.txt").read_text()
        return {{column: rng.random(n), "y": rng.random(n)}}
"""
WAYS = {
    "by_name": {"effect": "importlib.import_module('amount').A"},
    "at_import": {"top": "A = __import__('amount').A", "effect": "A"},
    "not_type_checking": {"top": "TYPE_CHECKING = 0\nif not TYPE_CHECKING: import amount"},
    "as_a_script": {"effect": "runpy.run_path('amount.py')['A']"},
    "as_data": {"effect": "Path('amount.py').read_text()[-1]"},
    "as_a_default": {"setting": "t: InputFile = 'amount.py'", "effect": "self.t.read_text()[-1]"},
}
STUDY = small_study(seeds=1, models={"own": {"kind": "own.py:Own"}})


def write_own(folder, top="", setting="", effect="amount.A"):
    (folder / "own.py").write_text(OWN.format(top=top, setting=setting, effect=effect))


def effect(folder):
    predictions = compute(STUDY, folder).cases[0].entries[0].predictions(1)
    return predictions and predictions.effect[0]


def n_fits(folder):
    return len((folder / "fitted.txt").read_text())


@pytest.mark.parametrize("way", WAYS)
def test_an_edit_refits_and_undoing_it_does_not(way, tmp_path):
    write_own(tmp_path, **WAYS[way])
    for amount, fits_so_far in ((1, 1), (1, 1), (2, 2), (1, 2)):
        (tmp_path / "amount.py").write_text(f"A = {amount}")
        assert (effect(tmp_path), n_fits(tmp_path)) == (amount, fits_so_far)


def test_a_fit_that_missed_a_file_runs_again_once_it_is_there(tmp_path):
    write_own(tmp_path, **WAYS["as_data"])
    assert effect(tmp_path) is None
    (tmp_path / "amount.py").write_text("A = 3")
    assert effect(tmp_path) == 3


def test_a_file_that_the_model_keeps_for_itself_is_no_input(tmp_path):
    write_own(tmp_path, effect="len(Path('fitted.txt').read_text())")
    assert [effect(tmp_path), effect(tmp_path)] == [1, 1]


def test_bytecode_never_hides_an_edit(tmp_path):
    write_own(tmp_path, top="import amount")
    module = tmp_path / "amount.py"
    module.write_text("A = 1")
    py_compile.compile(module, invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH)
    module.write_text("A = 2")
    assert effect(tmp_path) == 2


def test_what_a_scenario_reads_while_it_is_checked_counts_too(tmp_path):
    write_own(tmp_path)
    world = {"kind": "own.py:World", "treatment": None}
    config = small_study(scenarios={"w": world}, models={"m": "linear"})
    for column in ("age", "income"):
        (tmp_path / "column.txt").write_text(column)
        assert plan_of(config, tmp_path).study.cases[0].design.covariates == (column,)


def test_a_missing_default_file_is_refused(tmp_path):
    write_own(tmp_path, **WAYS["as_a_default"])
    with pytest.raises(BakeoffError, match=r"can't find 'amount\.py'"):
        plan_of(STUDY, tmp_path)


def test_jobs_note_their_reads_too_and_cleaning_keeps_the_notes(project):
    write_own(project.folder, **WAYS["by_name"])
    project.write(STUDY)
    for amount in (1, 2):
        (project.folder / "amount.py").write_text(f"A = {amount}")
        project.run()
        assert project.table("estimates").estimate[0] == amount
        project.bakeoff("clean")
    assert "Everything is cached" in project.bakeoff("check").stdout
