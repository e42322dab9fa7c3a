"""What `bakeoff decide` may write, and what it must leave alone."""

import resource
import shutil

import pytest

from project import Project

ROWS = "x,z,y\n" + "".join(f"{i % 7},{i % 2},{i % 5 + i % 2 * (i % 7)}\n" for i in range(300))
FILE = {"treatment": "z", "outcome": "y", "covariates": ["x"], "randomised": True}
STUDY = {
    "scenarios": {name: {"file": f"{name}.csv", **FILE} for name in "ab"},
    "models": {"line": {"kind": "linear", "formula": "x * z"}},
    "report": False,
}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("finished"))
    for name in ("a", "b", "new", "unrelated"):
        (project.folder / f"{name}.csv").write_text(ROWS)
    project.write(STUDY)
    project.run("--seeds", 2)
    return project


@pytest.fixture
def project(finished, tmp_path):
    return Project(shutil.copytree(finished.folder, tmp_path / "copy"))


def decide(project, output, **options):
    return project.bakeoff("decide", "new.csv", "--scenario", "a", "-o", output, **options)


@pytest.mark.parametrize("output", ["b.csv", "unrelated.csv", "results/test/summary.csv"])
def test_it_replaces_only_a_decision_list(project, output):
    before = (project.folder / output).read_bytes()
    assert output in decide(project, output, ok=False).stderr
    assert (project.folder / output).read_bytes() == before


def test_a_list_is_replaced_whole_and_the_results_and_their_cache_stay(project, finished):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    out = project.folder / "out.csv"
    decide(project, out)
    out.chmod(0o600)
    first = out.read_bytes()
    assert "can't write" in decide(project, out, preexec_fn=small_disk, ok=False).stderr
    assert out.read_bytes() == first
    decide(project, out)
    assert (out.read_bytes(), out.stat().st_mode & 0o777) == (first, 0o600)
    assert project.tables() == finished.tables()
    assert project.bakeoff("clean").stdout.startswith("Freed 0")


def test_a_librarys_refusal_of_a_new_row_is_one_message(project):
    line = {"kind": "linear", "formula": "bs(x, df=4, extrapolation='raise') * z"}
    project.write(STUDY | {"models": {"line": line}})
    (project.folder / "new.csv").write_text("x\n99\n")
    done = project.bakeoff("decide", "new.csv", "--scenario", "a", "--model", "line", ok=False)
    assert "can't predict these rows" in done.stderr
