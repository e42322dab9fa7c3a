"""An odd machine gives a result or one clear line, and is left as it was found."""

import errno
import fcntl
import io
import json
import os
import pickle
import random
import resource
import signal
import subprocess
import sys
import tarfile

import numpy as np
import pytest

import bakeoff
from bakeoff.writing import locked
from project import wait_until
from small_study import EXACT, small_study

STUDY = small_study(seeds=2, models={"exact": EXACT})
OWN = """
import os, time
from bakeoff import Metric
from bakeoff.models.regression.linear import Linear

class Own(Linear):
    pass

class LeavesAnOrphan(Metric):
    question = "prediction"
    def score(self, answers, reference):
        if not os.fork():
            while os.path.exists("own.py"):
                time.sleep(0.1)
            os._exit(0)
        return 1
"""


def test_an_unwritable_home_is_named_and_bakeoff_home_cures_it(project, tmp_path):
    (tmp_path / "home").touch()
    env = {k: v for k, v in os.environ.items() if k not in ("BAKEOFF_HOME", "XDG_CACHE_HOME")}
    env |= {"HOME": str(tmp_path / "home"), "PYTHONIOENCODING": "ascii"}
    project.write(STUDY | {"report": True})
    (line,) = project.run(env=env, ok=False).stderr.splitlines()
    assert str(tmp_path / "home") in line and "Set BAKEOFF_HOME" in line
    assert "Report:" in project.run(env=env | {"BAKEOFF_HOME": str(tmp_path / "other")}).stdout


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK])
def test_a_disk_without_flock_is_named(code, tmp_path, monkeypatch):
    def refuse(*args):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(fcntl, "flock", refuse)
    with pytest.raises(bakeoff.BakeoffError, match="supports flock"), locked(tmp_path / "lock"):
        pass


@pytest.mark.parametrize("megabytes", [100, 150])
def test_a_tight_memory_cap_ends_the_run_and_is_not_remembered(megabytes, project):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (megabytes << 20,) * 2)

    project.write(STUDY | {"models": {"trees": "lightgbm"}, "report": True})
    assert "memory" in project.run(preexec_fn=cap, timeout=100, ok=False).stderr
    project.write(STUDY | {"models": {"trees": "lightgbm"}})
    project.run()
    assert project.table("failures").empty


def test_a_jobs_orphan_does_not_hold_up_the_run(project):
    (project.folder / "own.py").write_text(OWN)
    project.write(STUDY | {"metrics": ["own.py:LeavesAnOrphan"]})
    try:
        assert "Tables:" in project.run(timeout=100).stdout
    finally:
        (project.folder / "own.py").unlink()


def test_no_ending_leaves_a_temporary_file_for_good(project, tmp_path):
    temporary, cache = tmp_path / "temporary", tmp_path / "cache"
    temporary.mkdir()
    env = os.environ | {"TMPDIR": str(temporary), "XDG_CACHE_HOME": str(cache)}
    env.pop("BAKEOFF_HOME", None)
    project.write(STUDY)
    killed = project.start("bakeoff", "run", env=env)
    wait_until(project.blocks)
    os.killpg(killed.pid, signal.SIGKILL)
    killed.communicate()
    assert list(temporary.iterdir())
    project.run("--seeds", 3, env=env)
    project.run("--seeds", 3, env=env)
    project.run("--", "--config", "seeds=1", env=env, ok=False)
    assert [path.name for path in cache.iterdir()] == ["bakeoff"]
    project.snakemake("-n", "--config", "seeds=none", env=env, ok=False)
    assert list(temporary.iterdir()) == []


def test_installing_stan_downloads_into_bakeoff_home_alone(tmp_path):
    about = {"name": "tiny", "version": "1", "build": "0", "build_number": 0, "subdir": "noarch"}
    channel = tmp_path / "channel/noarch"
    channel.mkdir(parents=True)
    with tarfile.open(channel / "tiny-1-0.tar.bz2", "w:bz2") as package:
        for name, content in (("index", about), ("paths", {"paths": [], "paths_version": 1})):
            entry, text = tarfile.TarInfo(f"info/{name}.json"), json.dumps(content).encode()
            entry.size = len(text)
            package.addfile(entry, io.BytesIO(text))
    (channel / "repodata.json").write_text(json.dumps({"packages": {"tiny-1-0.tar.bz2": about}}))
    script = f"""
from bakeoff.models.stan import build
from bakeoff.models.stan import installation
cmdstan = installation.find_cmdstan()
build.specification = lambda: dict(channels=[{channel.parent.as_uri()!r}], dependencies=["tiny"])
build._install(cmdstan)
"""
    (home := tmp_path / "home").mkdir()
    env = {"HOME": str(home), "BAKEOFF_HOME": str(tmp_path / "bakeoff")}
    subprocess.run([sys.executable, "-c", script], env=env, check=True)
    assert list(tmp_path.glob("bakeoff/**/tiny-1-0*/info/index.json"))
    assert list(home.iterdir()) == []


def test_the_python_api_leaves_the_callers_state_alone(project, monkeypatch):
    def state():
        generators = pickle.dumps((np.random.get_state(), random.getstate()))
        imports = sys.path[:], sys.meta_path[:], sys.dont_write_bytecode, sys.modules["own"]
        return generators, imports, dict(os.environ), signal.getsignal(signal.SIGINT)

    (project.folder / "own.py").write_text(OWN)
    project.write(STUDY | {"models": {"own": "own.py:Own"}})
    monkeypatch.chdir(project.folder)
    monkeypatch.syspath_prepend(project.folder)
    monkeypatch.delitem(sys.modules, "own", raising=False)
    monkeypatch.setattr(sys, "meta_path", [f for f in sys.meta_path if "bakeoff" not in repr(f)])
    __import__("own")
    before = state()
    bakeoff.refit(model="own", seed=1)
    bakeoff.run(progress=False)
    assert state() == before
    del sys.modules["own"]
