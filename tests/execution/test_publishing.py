import json
import os
import sys
from pathlib import Path

import pytest

from bakeoff.cache.records import write_record
from bakeoff.errors import BakeoffError
from bakeoff.execution.stages.publish import MANIFEST, Publication

FOLDER = Path("results/study")


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def publication(files, config="a.yaml", inputs=()):
    write_record(Path("files.rec"), {"files": files})
    Path(config).touch()
    return Publication("study", Path(config), ("files.rec",), frozenset(inputs))


def contents():
    found = (path for path in FOLDER.rglob("*") if path.is_file() and path.name != MANIFEST)
    return {str(path.relative_to(FOLDER)): path.read_bytes() for path in found}


def test_an_earlier_runs_files_go_and_the_users_stay_where_they_are():
    publication({"summary.csv": b"1", "figures/wins.png": b"1"}).publish()
    with (FOLDER / "figures/mine.log").open("wb") as log:
        publication({"summary.csv": b"2"}).publish()
        log.write(b"mine")
    assert contents() == {"summary.csv": b"2", "figures/mine.log": b"mine"}


@pytest.mark.parametrize("was_published", [False, True])
def test_a_file_that_bakeoff_did_not_write_is_never_replaced(was_published):
    publication({"summary.csv" if was_published else "wins.csv": b"1"}).publish()
    (FOLDER / "summary.csv").write_bytes(b"mine")
    before, later = contents(), publication({"summary.csv": b"2"})
    uncached = Publication("study", Path("a.yaml"), ("absent.rec",))
    for attempt in (later.survey, later.publish, uncached.survey):
        with pytest.raises(BakeoffError, match="edited" if was_published else "isn't Bakeoff's"):
            attempt()
    assert contents() == before


def test_a_namesake_is_refused_but_a_renamed_config_is_not():
    publication({"summary.csv": b"1"}).publish()
    second = publication({"summary.csv": b"2"}, "b.yaml")
    with pytest.raises(BakeoffError, match=r"holds the results of a\.yaml"):
        second.publish()
    Path("a.yaml").unlink()
    second.publish()
    assert contents() == {"summary.csv": b"2"}


def test_a_table_that_the_study_reads_is_never_replaced():
    publication({"metrics.csv": b"1"}).publish()
    with pytest.raises(BakeoffError, match="which the study reads"):
        publication({"metrics.csv": b"2"}, inputs=[FOLDER.resolve() / "metrics.csv"]).publish()


def test_results_of_format_1_are_replaced_and_their_manifest_reaches_no_other_file():
    FOLDER.mkdir(parents=True)
    for name in ("summary.csv", "wins.csv", "../other.csv"):
        (FOLDER / name).write_bytes(b"old")
    (FOLDER / MANIFEST).write_text(json.dumps(["summary.csv", "wins.csv", "../other.csv"]))
    publication({"summary.csv": b"2"}).publish()
    assert contents() == {"summary.csv": b"2"}
    assert Path("results/other.csv").exists()


@pytest.mark.parametrize("steps", range(5))
def test_a_crash_at_any_step_never_mixes_two_runs_and_the_next_run_mends_it(steps):
    names = ("summary.csv", "wins.csv")
    publication(dict.fromkeys(names, b"1")).publish()
    second = publication(dict.fromkeys(names, b"2"))
    if not (child := os.fork()):
        left = iter(range(steps))

        def crash(event, args):
            is_step = event in ("os.remove", "os.rename") and Path(args[0]).exists()
            if is_step and next(left, None) is None:
                os._exit(0)

        try:
            sys.addaudithook(crash)
            second.publish()
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0
    assert len({content for name, content in contents().items() if name in names}) <= 1
    second.publish()
    assert contents() == dict.fromkeys(names, b"2")
    assert second.survey() == (list(names), True)


def test_single_rows_go_with_the_logs():
    publication({"summary.csv": b"1", "local/shapley_values.csv": b"rows"}).publish()
    assert contents() == {"summary.csv": b"1"}
    assert Path(".bakeoff/logs/tables/study/shapley_values.csv").read_bytes() == b"rows"
