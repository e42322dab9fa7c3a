import pytest

from bakeoff.cache.records import write_record
from bakeoff.stages.publish import Publication


@pytest.fixture
def publish(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def publish(files):
        write_record(tmp_path / "files.rec", {"files": files})
        Publication("study", ("files.rec",)).publish()
        folder = tmp_path / "results/study"
        found = (path for path in folder.rglob("[!.]*") if path.is_file())
        return {str(path.relative_to(folder)): path.read_bytes() for path in found}

    return publish


def test_an_earlier_runs_files_go_and_the_users_stay(publish, tmp_path):
    publish({"summary.csv": b"1", "figures/gone.png": b"1"})
    (tmp_path / "results/study/figures/mine.png").write_bytes(b"mine")
    assert publish({"summary.csv": b"2"}) == {"summary.csv": b"2", "figures/mine.png": b"mine"}


def test_a_swap_that_was_cut_short_loses_nothing(publish, tmp_path):
    publish({"summary.csv": b"1"})
    (tmp_path / "results/study/notes.txt").write_bytes(b"mine")
    (tmp_path / "results/study").rename(tmp_path / "results/.study.old")
    (tmp_path / "results/.study.new").mkdir()
    assert publish({"summary.csv": b"2"}) == {"summary.csv": b"2", "notes.txt": b"mine"}
    assert [path.name for path in (tmp_path / "results").iterdir()] == ["study"]
