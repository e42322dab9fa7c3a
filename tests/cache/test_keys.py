import os
import subprocess
import sys
import time

import pytest

from bakeoff import usercode
from bakeoff.cache.keys import Hasher
from bakeoff.cache.memo import DiskMemo
from bakeoff.errors import BakeoffError
from bakeoff.locations import ROOT
from bakeoff.models.base import Context
from bakeoff.parts import InputFolder
from harness import plan_of
from small_study import ADVI, small_study

OWN = """
from bakeoff import Fit, Metric, Model

class Mine(Model):
    def fit(self, rows, context):
        import helper, fake_library
        return Fit()

class Measure(Metric):
    question = "decision"
    def score(self, answers, reference):
        return 1
"""


@pytest.fixture
def keys(tmp_path, monkeypatch):
    site = tmp_path / "site-packages"
    (site / "fake_library-1.dist-info").mkdir(parents=True)
    (site / "fake_library.py").touch()
    (site / "fake_library-1.dist-info/METADATA").write_text("Name: fake-library\nVersion: 1\n")
    usercode.forget()  # or undoing the next line would bring an earlier test's folder back
    monkeypatch.syspath_prepend(site)
    (tmp_path / "own.py").write_text(OWN)
    (tmp_path / "helper.py").write_text("import deeper\nlazy import later")
    (tmp_path / "later.py").write_text("A = 1")
    (tmp_path / "deeper.py").write_text("A = 1")
    models = {"mine": {"kind": "own.py:Mine"}, "advi": ADVI}

    def keys():
        plan = plan_of(small_study(models=models, metrics=["own.py:Measure"]), tmp_path)
        mine, advi = plan.study.cases[0].entries
        found = {"mine": mine.fit_blocks, "advi": advi.fit_blocks, "measure": advi.score_blocks[1]}
        return {name: blocks.key for name, blocks in found.items()}

    return keys


@pytest.mark.parametrize(
    ("file", "old", "new", "changed"),
    [
        ("deeper.py", "1", "2", {"mine"}),
        ("later.py", "1", "2", {"mine"}),
        ("own.py", "return Fit()", "return (Fit(), 1)[0]", {"mine"}),
        ("own.py", "return 1", "return 2", {"measure"}),
        ("own.py", "class Mine", "# a remark\nclass Mine", set()),
        ("site-packages/fake_library-1.dist-info/METADATA", ": 1", ": 2", {"mine"}),
    ],
)
def test_an_edit_changes_just_the_keys_that_it_should(keys, tmp_path, file, old, new, changed):
    before = keys()
    (tmp_path / file).write_text((tmp_path / file).read_text().replace(old, new))
    assert {name for name, key in keys().items() if key != before[name]} == changed


def test_the_users_own_cmdstan_is_used_and_its_version_counts(keys, tmp_path, monkeypatch):
    before = keys()
    (tmp_path / "makefile").write_text("CMDSTAN_VERSION := 2.99.0")
    monkeypatch.setenv("CMDSTAN", str(tmp_path))
    assert {name for name, key in keys().items() if key != before[name]} == {"advi", "measure"}


def test_a_study_without_stan_never_looks_for_it(tmp_path, monkeypatch):
    monkeypatch.setenv("CMDSTAN", "nowhere")
    assert "compile" not in {job.rule for job in plan_of(small_study(), tmp_path).pending()}


def test_no_metric_or_report_code_is_in_a_fits_key(tmp_path):
    jobs = plan_of(small_study(), tmp_path).jobs
    folders = {
        p.path.parent.name
        for group, key in jobs.keys.items()
        if "/fit/" in group
        for p in key.files
    }
    assert "models" in folders
    assert not folders & {"metrics", "policy", "verdict", "summary", "report", "cli", "planning"}


def test_planning_a_known_study_imports_no_heavy_library(tmp_path):
    script = (
        "import sys, pathlib; from bakeoff.execution.planning.planner import make_plan;"
        f"make_plan(pathlib.Path({str(ROOT / 'config.yaml')!r})); print(*sys.modules)"
    )
    for _ in range(2):
        imported = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert not {"pandas", "scipy", "sklearn", "lightgbm", "matplotlib"} & set(imported.split())


calls = []


def costly(value, context):
    calls.append(value)
    return value * context.seed


def test_shared_work_is_done_once_for_each_argument_and_seed(tmp_path):
    asked = [(2, 5), (2, 5), (3, 5), (2, 6)]
    answers = [
        Context(seed, memo=DiskMemo(tmp_path)).shared(costly, value) for seed, value in asked
    ]
    assert answers == [10, 10, 15, 12]
    assert calls == [5, 5, 6]


def test_a_file_is_stamped_as_it_was_hashed(tmp_path):
    path = tmp_path / "rows.csv"
    path.write_text("1")
    (stamp,) = Hasher().key(path).files
    path.write_text("22")
    with pytest.raises(BakeoffError, match="changed during the run"):
        stamp.verify()


def test_a_planner_that_hashes_each_object_once_gives_the_plain_keys(tmp_path):
    world = small_study()["scenarios"]["world"] | {"vary": {"slope": [0, 1]}}
    jobs = plan_of(small_study(scenarios={"world": world}), tmp_path).jobs
    tasks = {group: task for group, task in jobs.tasks.items() if "summarise" not in group}
    assert len(tasks) == 12
    plain = Hasher(unchanging=type(None))
    for group, task in tasks.items():
        assert plain.key((task, None)) == jobs.keys[group]


def test_an_edit_is_seen_though_it_keeps_the_files_size_and_time(tmp_path):
    path = tmp_path / "part.csv"
    path.write_text("1")
    before, times = Hasher().key(InputFolder(tmp_path)), path.stat()
    time.sleep(0.02)
    path.write_text("2")
    os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert Hasher().key(InputFolder(tmp_path)).digest != before.digest
    with pytest.raises(BakeoffError, match="changed during the run"):
        next(iter(before.files)).verify()


def test_a_renamed_input_gets_new_notes_but_no_new_fit(tmp_path):
    cases = []
    for name in ("january.csv", "february.csv"):
        (tmp_path / name).write_text("x,y\n" + "".join(f"{i},{i % 3}\n" for i in range(20)))
        config = small_study(
            scenarios={"s": {"file": name, "outcome": "y"}}, models={"m": "linear"}
        )
        cases += plan_of(config, tmp_path).study.cases
        assert cases[-1].design.notes[0].startswith(name)
    assert cases[0].entries[0].fit_blocks == cases[1].entries[0].fit_blocks
