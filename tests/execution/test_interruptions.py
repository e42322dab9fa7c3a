"""Whatever stops a run, the same command finishes it. BAKEOFF_KILLS=50 makes the longer run."""

import os
import random
import shutil
import signal
import subprocess
import time
from contextlib import suppress

import psutil
import pytest

from bakeoff.cache.records import is_final
from bakeoff.errors import DISK_FULL
from project import Project, wait_until
from small_study import EXACT, WORLD, small_study

STUDY = small_study(seeds=6, scenarios={"world": WORLD | {"n_train": 20_000}}, models={"m": EXACT})


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("undisturbed"))
    project.write(STUDY)
    started = time.monotonic()
    project.run()
    project.seconds = time.monotonic() - started
    return project


def finished_blocks(project):
    return {path: identity for path, identity in project.blocks().items() if is_final(path)}


def processes_in(folder):
    return [p for p in psutil.process_iter(["cwd"]) if p.info["cwd"] == str(folder)]


def assert_resumes(project, undisturbed, finished):
    project.run()
    assert project.tables() == undisturbed.tables()
    assert finished.items() <= project.blocks().items()


@pytest.mark.parametrize("seed", range(int(os.environ.get("BAKEOFF_KILLS", 3))))
def test_kill_9_at_a_random_moment(seed, project, undisturbed):
    project.write(STUDY)
    process = project.start("bakeoff", "run")
    time.sleep(random.Random(seed).uniform(0.05, 1) * undisturbed.seconds)
    # The whole group, as when the machine dies, or just the command that the user sees.
    with suppress(ProcessLookupError):
        (os.kill if seed % 2 else os.killpg)(process.pid, signal.SIGKILL)
    process.communicate()
    assert_resumes(project, undisturbed, finished_blocks(project))


def test_ctrl_c_stops_everything_quietly(project, undisturbed):
    project.write(STUDY)
    process = project.start("bakeoff", "run")
    finished = wait_until(lambda: project.blocks("fit"))
    os.killpg(process.pid, signal.SIGINT)
    output, _ = process.communicate(timeout=60)
    assert process.returncode == 130
    assert "Traceback" not in output
    wait_until(lambda: not processes_in(project.folder), seconds=10)
    assert_resumes(project, undisturbed, finished)


def test_a_full_disk_is_named_and_costs_nothing_finished(tmp_path, undisturbed):
    project = Project(tmp_path / "small disk")
    mount = ["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", project.folder]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("mounting a small disk needs root")
    try:
        project.write(STUDY)
        process = project.start("bakeoff", "run", "--cores", 1)
        finished = wait_until(project.blocks)
        with pytest.raises(OSError, match="No space left"):
            (project.folder / "ballast").write_bytes(bytes(20_000_000))
        output, _ = process.communicate(timeout=120)
        assert (process.returncode, output) == (1, f"error: {DISK_FULL}\n")
        (project.folder / "ballast").unlink()
        assert_resumes(project, undisturbed, finished)
    finally:
        subprocess.run(["umount", "--lazy", project.folder], check=True)


def test_a_second_run_is_refused_and_edits_leave_the_first_alone(project, undisturbed):
    project.write(STUDY)
    first = project.start("bakeoff", "run")
    wait_until(lambda: list(project.folder.glob(".bakeoff/runs/*/plan.rec")))
    os.killpg(first.pid, signal.SIGSTOP)
    assert "another Bakeoff run is using this folder" in project.run(ok=False).stderr
    assert "another Bakeoff run" in project.snakemake("--cores", 1, ok=False).stderr
    assert "another Bakeoff run" in project.bakeoff("clean", ok=False).stderr
    (project.folder / "config.yaml").write_text("models: [half an edit")
    os.killpg(first.pid, signal.SIGCONT)
    output, _ = first.communicate(timeout=120)
    assert first.returncode == 0, output
    assert project.tables() == undisturbed.tables()
